#include "diff_side.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "json_writer.h"
#include "kernel_name.h"
#include "occupancy.h"
#include "tally.h"

int64_t diff_lane_of(const struct batch_source *source)
{
    uint64_t hash =
        source->rank >= 0 ? (uint64_t)source->rank : hash_text(HASH_START, source->gpu_uuid);
    return (int64_t)(hash_mix(hash) >> 1);
}

static int64_t hash_of_run(const struct batch_run *run)
{
    return (int64_t)hash_text(hash_text(HASH_START, run->workload), run->id);
}

static void *remember(struct diff_side *side, struct map *map, struct map_key key, size_t bytes,
                      bool *is_new)
{
    void *value = side->failed ? NULL : map_add(map, key, bytes, is_new);
    side->failed = !value;
    return value;
}

struct side_shape *diff_side_shape(struct diff_side *side, const char *key, const char *name,
                                   const struct batch_kernel *launch)
{
    bool is_new = false;
    struct side_kernel *kernel =
        remember(side, &side->kernels, MAP_TEXT(key), sizeof *kernel, &is_new);
    if (kernel && is_new) {
        *kernel = (struct side_kernel){map_key_of(kernel).text, strdup(name), NOT_MEASURED,
                                       kernel_stem_of(name), false};
        side->failed = !kernel->name;
    }
    const int64_t *grid = launch->grid, *block = launch->block;
    int64_t place[] = {(intptr_t)kernel, grid[0],  grid[1],  grid[2],
                       block[0],         block[1], block[2], launch->shared_bytes};
    struct side_shape *shape =
        remember(side, &side->shapes, MAP_BYTES(place), sizeof *shape, &is_new);
    if (shape && is_new) {
        *shape = (struct side_shape){kernel, .occupancy = NAN, .figures = figures_empty(),
                                     .index = side->shapes.count - 1};
        memcpy(shape->launch.grid, grid, sizeof launch->grid);
        memcpy(shape->launch.block, block, sizeof launch->block);
        shape->launch.shared_bytes = launch->shared_bytes;
    }
    return shape;
}

static struct side_shape *shape_of(struct diff_side *side, const struct batch *batch,
                                   const struct batch_kernel *launch)
{
    char *key = kernel_name_key(launch->symbol);
    bool is_known = key && map_find(&side->kernels, MAP_TEXT(key));
    char *name = key && !is_known ? kernel_name_demangle(launch->symbol) : NULL;
    struct side_shape *shape =
        is_known || name ? diff_side_shape(side, key, name ? name : "", launch) : NULL;
    free(key);
    free(name);
    side->failed |= !shape;
    if (shape && launch->has_local_bytes) {
        shape->launch.has_local_bytes = true;
        shape->launch.local_bytes = launch->local_bytes;
    }
    if (shape) {
        shape->launch.registers = launch->registers;
        shape->occupancy = occupancy_of(&batch->source.sm_limits, launch);
        shape->is_timed_alone = tally_may_be_timed(batch, launch);
    }
    return shape;
}

/* An exact run's batches on one GPU all go into one. */
static struct side_stretch *open_stretch(struct diff_side *side, const struct batch *batch)
{
    size_t fresh = 0, *place = &fresh; /* 1 more than its index */
    struct side_stretch stretch = {diff_lane_of(&batch->source), hash_of_run(&batch->run),
                                   batch->method == METHOD_EXACT, batch->time_ns, .is_cut = true};
    int64_t key[] = {stretch.run, stretch.lane};
    if (stretch.is_exact)
        place = remember(side, &side->exact_places, MAP_BYTES(key), sizeof *place, NULL);
    remember(side, &side->gpu_models, MAP_TEXT(batch->source.gpu_model), 1, NULL);
    side->failed |=
        !ARRAY_RESERVE(side->stretches, side->stretch_capacity, side->stretch_count + 1);
    if (side->failed || !place)
        return NULL;
    if (*place == 0) {
        side->stretches[side->stretch_count] = stretch;
        *place = ++side->stretch_count;
    }
    return &side->stretches[*place - 1];
}

static void add_stretch(struct diff_side *side, const struct batch *batch,
                        const struct batch_stretch *sums)
{
    struct side_stretch *stretch = sums->span_ns > 0 ? open_stretch(side, batch) : NULL;
    if (!stretch)
        return;
    stretch->idle_ns = (double)sums->idle_ns;
    stretch->uncertainty = sums->uncertainty;
    stretch->is_cut = stretch->is_exact || sums->steps > 0;
    side->failed |=
        !ARRAY_RESERVE(stretch->counts, stretch->capacity, stretch->count + sums->kernel_count + 1);
    for (const struct stretch_kernel *each = sums->kernels;
         !side->failed && each < sums->kernels + sums->kernel_count; each++) {
        struct side_shape *shape = shape_of(side, batch, &each->kernel);
        if (shape)
            stretch->counts[stretch->count++] =
                (struct side_count){shape, (double)each->launches, (double)each->busy_ns};
    }
}

bool diff_stretch_of_rows(const struct batch *batch, struct batch_stretch *stretch)
{
    const double most = 0x1p62 / BATCH_MAX_KERNELS;
    struct stretch_kernel *kernels = calloc(batch->kernel_count + 1, sizeof *kernels);
    *stretch = (struct batch_stretch){.kernels = kernels};
    for (size_t i = 0; kernels && batch->method == METHOD_EXACT && i < batch->launch_count; i++) {
        const int64_t *cells = batch->launches[i].cells;
        struct stretch_kernel *sums = &kernels[cells[COLUMN_KERNEL]];
        sums->launches += cells[COLUMN_DURATION_NS] > 0;
        sums->busy_ns =
            (int64_t)fmin((double)sums->busy_ns + fmax((double)cells[COLUMN_DURATION_NS], 0), most);
    }
    for (size_t i = 0; kernels && i < batch->kernel_count; i++) {
        double rows = (double)kernels[i].launches,
               launches = fmin(fmax(batch->kernels[i].represents, rows), most);
        if (rows == 0)
            continue;
        struct stretch_kernel sums = {
            batch->kernels[i], llround(launches),
            llround(fmin((double)kernels[i].busy_ns * launches / rows, most))};
        kernels[stretch->kernel_count++] = sums;
        stretch->span_ns += sums.busy_ns;
    }
    return kernels != NULL;
}

bool diff_batch_is_partial(const struct batch *batch)
{
    bool is_partial = false;
    for (size_t i = 0; i < batch->problem_count; i++)
        is_partial |= strcmp(batch->problems[i].code, "exact_ended") == 0 ||
                      strcmp(batch->problems[i].code, DIFF_PARTIAL_CODE) == 0;
    for (size_t i = 0; batch->method == METHOD_EXACT && i < batch->launch_count; i++)
        is_partial |= batch->launches[i].cells[COLUMN_DURATION_NS] == NOT_MEASURED;
    return is_partial && batch->method == METHOD_EXACT;
}

static void add_rows(struct diff_side *side, const struct batch *batch)
{
    struct tally tally;
    struct batch_stretch sums = {0};
    side->failed |= !tally_batch(&tally, batch) || !diff_stretch_of_rows(batch, &sums);
    for (size_t i = 0; !side->failed && i < tally.line_count; i++) {
        struct side_shape *shape = shape_of(side, batch, &batch->kernels[tally.lines[i].entry]);
        if (shape)
            figures_add(&shape->figures, &tally.lines[i].figures);
    }
    add_stretch(side, batch, &sums);
    side->clock_count += batch->source.clock_mhz > 0;
    side->clock_sum_mhz += fmax(batch->source.clock_mhz, 0);
    free((void *)sums.kernels);
    tally_free(&tally);
}

void diff_side_add_batch(struct diff_side *side, const struct batch *batch)
{
    if (diff_batch_is_partial(batch))
        remember(side, &side->partial_runs, MAP_BYTES((int64_t){hash_of_run(&batch->run)}), 1,
                 NULL);
    add_stretch(side, batch, &batch->stretch);
    if (batch->launch_count > 0)
        add_rows(side, batch);
}

bool diff_sides_have_one_model(const struct diff_side *base, const struct diff_side *head)
{
    const void *model;
    MAP_FOR_EACH (model, &head->gpu_models)
        if (!map_find(&base->gpu_models, map_key_of(model)))
            return false;
    return base->gpu_models.count <= 1;
}

double diff_side_clock_mhz(const struct diff_side *side)
{
    return side->clock_sum_mhz / side->clock_count;
}

double side_shape_duration_ns(const struct side_shape *shape)
{
    const struct figures *figures = &shape->figures;
    double timed = (double)figures->launches - fmax((double)figures->sums[SUM_UNTIMED_LAUNCHES], 0);
    return shape->rate > 0 ? shape->share / shape->rate
           : timed > 0     ? (double)figures->sums[SUM_DURATION_NS] / timed
                           : NAN;
}

void side_shape_write_resources(struct buffer *json, const struct side_shape *shape)
{
    const struct batch_kernel *launch = shape ? &shape->launch : &(struct batch_kernel){0};
    json_count(json, "registers", launch->registers > 0 ? launch->registers : NOT_MEASURED);
    json_count(json, "local_bytes", launch->has_local_bytes ? launch->local_bytes : NOT_MEASURED);
    json_number(json, "occupancy", shape ? shape->occupancy : NAN);
}

void diff_side_free(struct diff_side *side)
{
    struct side_kernel *kernel;
    MAP_FOR_EACH (kernel, &side->kernels)
        free(kernel->name);
    for (size_t i = 0; i < side->stretch_count; i++)
        free(side->stretches[i].counts);
    free(side->stretches);
    map_free(&side->kernels);
    map_free(&side->shapes);
    map_free(&side->exact_places);
    map_free(&side->gpu_models);
    map_free(&side->partial_runs);
    *side = (struct diff_side){0};
}
