#include "fold.h"

#include <stdlib.h>
#include <string.h>

#include "arrivals.h"
#include "gpu_state.h"
#include "held_evidence.h"
#include "launch_log.h"
#include "rollups.h"
#include "run_start.h"
#include "runs.h"

#define EVIDENCE_HOLD_NS MINUTE_NS

/* What has grown this far is written before more is added. */
#define MAX_PENDING_ITEMS 8192
#define MAX_PENDING_BYTES ((size_t)1024 * 1024)

/* The sum of neighbouring arrivals that go into the same rollup. */
struct pending {
    bool is_used;
    struct rollup_key key;
    struct total total;
    struct kernel_lines lines;
};

struct fold {
    struct database *writer;
    const struct fold_rules *rules;
    struct fold_result *result;
    struct pending pending[SUBJECT_COUNT];
    struct launch_appender launches;
    int64_t least_arrival_ns;
    struct kernel_lines lines; /* of the arrival at hand */
    struct evidence_list evidence_at_hand;

    /* These go with pending[OF_RUN]. */
    int64_t run_ns, held_launches, evidence_due_ns;
    int64_t seen_ns; /* the latest batch's time, but no later than its arrival */
    struct evidence_list evidence;
    struct run_hour true_hour; /* of the evidence, as are the next two */
    int64_t clock_count, clock_sum_mhz;
};

static void note_kernel(void *context, int64_t kernel_id)
{
    const struct fold *fold = context;
    database_send_row(fold->writer,
                      "INSERT INTO kernel_runs VALUES (?1, ?2, ?3, 0) ON CONFLICT DO NOTHING",
                      VALUES(fold->pending[OF_RUN].key.owner, kernel_id, fold->run_ns));
}

static void write_evidence(struct fold *fold, int64_t run_id)
{
    int64_t hour = fold->true_hour.first_ns / HOUR_NS;
    if (fold->evidence.count > 0)
        database_send(
            fold->writer,
            "INSERT INTO run_hours AS h VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (run_id, hour)"
            " DO UPDATE SET first_ns = least(h.first_ns, ?3), batches = h.batches + ?4,"
            " clock_count = h.clock_count + ?5, clock_sum_mhz = h.clock_sum_mhz + ?6",
            VALUES(run_id, hour, fold->true_hour.first_ns, fold->true_hour.batches,
                   fold->clock_count, fold->clock_sum_mhz));
    if (fold->evidence.count > 0)
        fold->result->damaged +=
            !held_evidence_add(fold->writer, run_id, hour, &fold->evidence, fold->evidence_due_ns);
}

static void add_evidence(struct fold *fold, const struct arrival *arrival)
{
    int64_t time_ns = arrival->true_ns != 0 ? arrival->true_ns : arrival->time_ns;
    if (fold->evidence_at_hand.count == 0)
        return;
    if (time_ns / HOUR_NS != fold->true_hour.first_ns / HOUR_NS)
        write_evidence(fold, arrival->run_id);
    if (fold->evidence.count == 0) {
        fold->true_hour = (struct run_hour){time_ns, 0};
        fold->clock_count = fold->clock_sum_mhz = 0;
    }
    fold->clock_count += arrival->clock_mhz > 0;
    fold->clock_sum_mhz += arrival->clock_mhz;
    if (time_ns < fold->true_hour.first_ns)
        fold->true_hour.first_ns = time_ns;
    fold->true_hour.batches += arrival->true_ns != arrival->received_ns;
    held_evidence_append(fold->writer, &fold->evidence, &fold->evidence_at_hand);
}

static void write_pending(struct fold *fold, struct pending *pending)
{
    struct database *writer = fold->writer;
    const struct rollup_key *key = &pending->key;
    if (!pending->is_used)
        return;
    database_require_memory(writer, !pending->lines.lacks_memory);
    kernel_lines_sort(&pending->lines);
    rollups_add(writer, *key, &pending->total, &pending->lines,
                (struct kernel_note){key->subject == OF_RUN ? note_kernel : NULL, fold});
    pending->is_used = false;
    pending->lines.count = 0;
    if (key->subject != OF_RUN)
        return;
    write_evidence(fold, key->owner);
    database_send(writer, "UPDATE hosts SET last_ns = ?1 WHERE id = ?2 AND last_ns < ?1",
                  VALUES(fold->seen_ns, key->host_id));
    database_send(
        writer, "UPDATE runs SET last_ns = greatest(last_ns, ?1), held_launches = ?2 WHERE id = ?3",
        VALUES(pending->total.last_ns, fold->held_launches, key->owner));
}

/* Writes what is pending for the subject, unless `key` may be added to it. */
static struct pending *pending_for(struct fold *fold, struct rollup_key key)
{
    struct pending *pending = &fold->pending[key.subject];
    key = rollup_key_at(key, LEVEL_FRESH);
    if (memcmp(&key, &pending->key, sizeof key) != 0 || pending->lines.count > MAX_PENDING_ITEMS)
        write_pending(fold, pending);
    if (!pending->is_used) {
        pending->key = key;
        pending->total = total_empty();
    }
    return pending;
}

/* False if the run has been deleted. */
static bool load_run(struct fold *fold, const struct arrival *arrival)
{
    struct rows *run = database_row(
        fold->writer, "SELECT first_ns, held_launches, created_ns FROM runs WHERE id = ?1",
        VALUES(arrival->run_id));
    if (!run)
        return false;
    fold->run_ns = column_integer(run, 0);
    fold->held_launches = column_integer(run, 1);
    fold->seen_ns = 0;
    /* A young run's evidence is overdue, and so goes before any other that waits. */
    bool is_young = arrival->received_ns - column_integer(run, 2) < YOUNG_RUN_NS;
    fold->evidence_due_ns = !fold->rules->holds_evidence
                                ? 0
                                : arrival->received_ns + (is_young ? -1 : 1) * EVIDENCE_HOLD_NS;
    rows_end(run);
    return true;
}

static void add_to_rollups(struct fold *fold, struct rollup_key key,
                           const struct catalog_source *source, const struct total *total)
{
    const int64_t owners[SUBJECT_COUNT] = {[OF_RUN] = key.owner,
                                           [OF_WORKLOAD] = source->workload_id,
                                           [OF_HOST] = source->host_id,
                                           [OF_GPU] = source->gpu_id};
    for (key.subject = 0; key.subject < SUBJECT_COUNT; key.subject++) {
        key.owner = owners[key.subject];
        struct pending *pending = pending_for(fold, key);
        pending->is_used = true;
        total_add(&pending->total, total);
        for (size_t i = 0; key.subject <= OF_WORKLOAD && i < fold->lines.count; i++) {
            struct kernel_line line = fold->lines.items[i];
            line.shape_id = key.subject == OF_RUN ? line.shape_id : NO_SHAPE;
            kernel_lines_add(&pending->lines, &line);
        }
    }
}

static void update_gpu(struct fold *fold, const struct arrival *arrival,
                       const struct figures *figures)
{
    /* A batch from the future must not keep a dead node alive until then. */
    int64_t seen_ns =
        arrival->time_ns < arrival->received_ns ? arrival->time_ns : arrival->received_ns;
    if (seen_ns > fold->seen_ns)
        fold->seen_ns = seen_ns;
    gpu_state_update(fold->writer, arrival, figures, seen_ns);
}

static void note_past_quota(struct fold *fold, int64_t run_id, int64_t count)
{
    fold->result->launches_past_quota += count;
    database_send(fold->writer,
                  "UPDATE runs SET launches_past_quota = launches_past_quota + ?2 WHERE id = ?1",
                  VALUES(run_id, count));
    for (size_t i = 0; i < fold->lines.count; i++)
        database_send(fold->writer,
                      "INSERT INTO kernel_runs AS seen VALUES (?1, ?2, ?3, ?4)"
                      " ON CONFLICT (run_id, kernel_id) DO UPDATE SET launches_past_quota ="
                      " seen.launches_past_quota + ?4",
                      VALUES(run_id, fold->lines.items[i].kernel.id, fold->run_ns,
                             fold->lines.items[i].total.figures.launches));
}

static void add_launches(struct fold *fold, const struct arrival *arrival, int64_t count)
{
    if (count > fold->rules->run_quota - fold->held_launches) {
        note_past_quota(fold, arrival->run_id, count);
        return;
    }
    fold->held_launches += count;
    int64_t position = launch_log_append(fold->writer, &fold->launches, arrival->launches);
    int64_t arrival_ns = arrival->received_ns > fold->least_arrival_ns ? arrival->received_ns
                                                                       : fold->least_arrival_ns;
    database_send(fold->writer,
                  "INSERT INTO launches VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
                  VALUES(position, arrival->launches.left, count, arrival_ns / SECOND_NS,
                         arrival->run_id, arrival->time_ns, arrival->method,
                         arrival->source.host_id, arrival->source.gpu_id, arrival->rank));
    if (fold->launches.bytes.length > MAX_PENDING_BYTES)
        launch_log_flush(fold->writer, &fold->launches);
}

/* False if it is damaged. */
static bool unpack(struct fold *fold, const struct arrival *arrival, struct total *total)
{
    fold->lines.count = fold->evidence_at_hand.count = 0;
    total->last_ns = arrival->time_ns;
    bool is_sound = arrival->method >= 0 && arrival->method < METHOD_COUNT &&
                    arrival->time_ns >= 0 && unpack_figures(arrival->figures, &total->figures) &&
                    kernel_lines_unpack(&fold->lines, arrival->kernel_lines) &&
                    held_evidence_unpack(fold->writer, &fold->evidence_at_hand, arrival->evidence);
    database_require_memory(fold->writer, !fold->lines.lacks_memory);
    return is_sound;
}

static void fold_one(struct fold *fold, const struct arrival *arrival)
{
    const struct catalog_source *source = &arrival->source;
    struct total total;
    if (!unpack(fold, arrival, &total)) {
        runs_keep_damaged(fold->writer,
                          VALUES(arrival->run_id, arrival->time_ns, arrival->figures,
                                 arrival->kernel_lines, arrival->evidence, arrival->launches));
        fold->result->damaged++;
        return;
    }
    struct rollup_key key = {
        OF_RUN,           LEVEL_FRESH,     arrival->run_id, arrival->time_ns / HOUR_NS,
        source->model_id, arrival->method, source->host_id, arrival->driver_id};
    if (arrival->driver && key.driver_id == 0)
        key.driver_id = database_find_or_add(
            fold->writer, "SELECT id FROM drivers WHERE driver = ?1",
            "INSERT INTO drivers (driver) VALUES (?1)", VALUES(arrival->driver));
    if (!pending_for(fold, key)->is_used && !load_run(fold, arrival))
        return;
    gpu_hours_count_once(fold->writer, key, source->gpu_id, arrival->rank, &total.figures);
    add_to_rollups(fold, key, source, &total);
    gpu_hours_add(fold->writer, key, source->gpu_id, arrival->rank, &total);
    add_evidence(fold, arrival);
    update_gpu(fold, arrival, &total.figures);
    if (arrival->launches.left > 0)
        add_launches(fold, arrival, total.figures.launches);
}

void fold_arrivals(struct database *writer, const int64_t *ids, size_t count,
                   const struct fold_rules *rules, struct fold_result *result)
{
    struct fold fold = {.writer = writer,
                        .rules = rules,
                        .result = result,
                        .least_arrival_ns = runs_arrival_ns(writer, 0)};
    struct arrival arrival;
    for (struct rows *rows = arrivals_select(writer, ids, count); arrivals_next(rows, &arrival);)
        fold_one(&fold, &arrival);
    result->batches += arrivals_mark_folded(writer, ids, count);
    for (int subject = 0; subject < SUBJECT_COUNT; subject++) {
        write_pending(&fold, &fold.pending[subject]);
        free(fold.pending[subject].lines.items);
    }
    launch_log_flush(writer, &fold.launches);
    free(fold.lines.items);
    free(fold.evidence.items);
    free(fold.evidence_at_hand.items);
}
