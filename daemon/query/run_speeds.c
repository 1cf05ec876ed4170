#include "run_speeds.h"

#include <math.h>
#include <stdlib.h>

#include "hash.h"
#include "stored_batch.h"
#include "times.h"

#define BATCHES_PER_GPU 8

/* How far back a run's batches are looked through for GPUs that have reported less than others. */
#define ROWS_AT_LEAST 1024
#define ROWS_PER_GPU (4 * BATCHES_PER_GPU)

struct sampled_gpu {
    int64_t id, rank;
    struct {
        int64_t position, length, method;
    } batches[BATCHES_PER_GPU]; /* newest first */
    size_t batch_count;
    const struct gpu_pace *as_peer; /* NULL unless it is one */
};

static void find_batches(struct run_speeds *speeds, const struct selection *selection,
                         int64_t run_id)
{
    struct statement sql = {0};
    statement_add(&sql,
                  "SELECT gpu_id, rank, position, length, method FROM launches"
                  " WHERE run_id = ? AND time_ns >= ?",
                  VALUES(run_id, selection->first_hour * HOUR_NS));
    if (selection->end_hour <= INT64_MAX / HOUR_NS)
        statement_add(&sql, " AND time_ns < ?", VALUES(selection->end_hour * HOUR_NS));
    if (selection->method != ANY)
        statement_add(&sql, " AND method = ?", VALUES(selection->method));
    statement_add(&sql, " ORDER BY time_ns DESC, position DESC", NULL);
    struct rows *rows = statement_walk(speeds->reader, &sql);
    for (size_t read = 0;
         read < ROWS_AT_LEAST + speeds->gpus.count * ROWS_PER_GPU && rows_next(rows); read++) {
        int64_t id = column_integer(rows, 0);
        struct sampled_gpu *gpu = map_add(&speeds->gpus, MAP_BYTES(id), sizeof *gpu, NULL);
        if (!database_require_memory(speeds->reader, gpu) || gpu->batch_count == BATCHES_PER_GPU)
            continue;
        gpu->id = id;
        gpu->rank = column_integer(rows, 1);
        gpu->batches[gpu->batch_count].position = column_integer(rows, 2);
        gpu->batches[gpu->batch_count].length = column_integer(rows, 3);
        gpu->batches[gpu->batch_count++].method = column_integer(rows, 4);
    }
    rows_end(rows);
}

/* NCCL's kernels last until the slowest rank arrives, so they are longest on the fastest. */
static void find_collectives(struct run_speeds *speeds, int64_t run_id)
{
    struct rows *rows =
        database_query(speeds->reader,
                       "SELECT number FROM kernel_runs CROSS JOIN kernels WHERE run_id = ?1"
                       " AND kernels.id = kernel_id AND holds_text(name, 'nccl')",
                       VALUES(run_id));
    while (rows_next(rows)) {
        int64_t number = column_integer(rows, 0);
        database_require_memory(speeds->reader,
                                map_add(&speeds->collectives, MAP_BYTES(number), 1, NULL));
    }
}

static void add_batch(const struct run_speeds *speeds, const struct stored_batch *batch,
                      enum batch_method method, struct gpu_pace *pace)
{
    size_t count = 0;
    struct batch_launch *launches = stored_batch_launches(speeds->reader, batch, &count);
    struct pace_entry *entries = calloc(batch->entry_count + 1, sizeof *entries);
    for (size_t i = 0; entries && i < batch->entry_count; i++) {
        int64_t number = batch->entries[i].kernel_number;
        entries[i] = (struct pace_entry){number, batch->entries[i].shape_id,
                                         map_find(&speeds->collectives, MAP_BYTES(number)) != NULL};
    }
    if (launches)
        database_require_memory(speeds->reader,
                                entries && gpu_pace_add(pace, method, entries, launches, count));
    free(entries);
    free(launches);
}

static void read_pace(const struct run_speeds *speeds, const struct sampled_gpu *gpu,
                      struct gpu_pace *pace)
{
    struct stored_batch batch = {0};
    for (size_t i = 0; i < gpu->batch_count && pace->count < SLOWDOWN_MAX_LAUNCHES; i++)
        if (stored_batch_read(speeds->reader, &batch, gpu->batches[i].position,
                              gpu->batches[i].length))
            add_batch(speeds, &batch, (enum batch_method)gpu->batches[i].method, pace);
    stored_batch_free(&batch);
    gpu_pace_settle(pace);
}

struct candidate {
    uint64_t lot;
    struct sampled_gpu *gpu;
};

static int compare_lots(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->lot != b->lot)
        return a->lot < b->lot ? -1 : 1;
    return (a->gpu->id > b->gpu->id) - (a->gpu->id < b->gpu->id);
}

/* By lot, as every Nth rank may be of one stage of a pipeline. */
static void choose_peers(struct run_speeds *speeds)
{
    struct candidate *candidates = malloc(speeds->gpus.count * sizeof *candidates);
    database_require_memory(speeds->reader, candidates);
    if (!candidates)
        return;
    size_t count = 0;
    struct sampled_gpu *gpu;
    MAP_FOR_EACH (gpu, &speeds->gpus)
        candidates[count++] =
            (struct candidate){hash_mix((uint64_t)(gpu->rank < 0 ? gpu->id : gpu->rank)), gpu};
    qsort(candidates, count, sizeof *candidates, compare_lots);
    for (size_t i = 0; i < count && i < SLOWDOWN_MAX_PEERS; i++) {
        candidates[i].gpu->as_peer = &speeds->peers[i];
        read_pace(speeds, candidates[i].gpu, &speeds->peers[speeds->peer_count++]);
    }
    free(candidates);
}

void run_speeds_open(struct run_speeds *speeds, const struct selection *selection, int64_t run_id)
{
    *speeds = (struct run_speeds){.reader = selection->reader};
    find_batches(speeds, selection, run_id);
    if (speeds->gpus.count < 2)
        return;
    find_collectives(speeds, run_id);
    choose_peers(speeds);
    database_require_memory(speeds->reader, slowdown_of_peers(speeds->peers, speeds->peer_count));
}

double run_speeds_slowdown(struct run_speeds *speeds, int64_t gpu_id)
{
    const struct sampled_gpu *gpu = map_find(&speeds->gpus, MAP_BYTES(gpu_id));
    if (!gpu || speeds->peer_count == 0)
        return NAN;
    if (gpu->as_peer)
        return gpu->as_peer->slowdown;
    struct gpu_pace pace = {0};
    read_pace(speeds, gpu, &pace);
    database_require_memory(speeds->reader,
                            slowdown_against(&pace, speeds->peers, speeds->peer_count));
    double slowdown = pace.slowdown;
    gpu_pace_free(&pace);
    return slowdown;
}

void run_speeds_visit(struct run_speeds *speeds, slowdown_visitor *visit, void *context)
{
    const struct sampled_gpu *gpu;
    MAP_FOR_EACH (gpu, &speeds->gpus) {
        double slowdown = run_speeds_slowdown(speeds, gpu->id);
        if (!isnan(slowdown))
            visit(context, gpu->id, slowdown);
    }
}

void run_speeds_close(struct run_speeds *speeds)
{
    for (size_t i = 0; i < speeds->peer_count; i++)
        gpu_pace_free(&speeds->peers[i]);
    map_free(&speeds->gpus);
    map_free(&speeds->collectives);
    *speeds = (struct run_speeds){0};
}
