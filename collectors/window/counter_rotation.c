#include "counter_rotation.h"

#include <math.h>
#include <stdlib.h>

#include "hash.h"

/* Unexplained conflicts matter from this share of the launches' time on. */
#define MATTERING_SHARE 0.01

/* A window sees only a part of a job's step, so one that shows nothing proves little. */
#define TURNS_REMEMBERED 8

/* Of the time in kernels with shared memory. */
#define STRANGERS_SHARE 0.5

enum counted rotation_next(const struct counter_rotation *rotation)
{
    unsigned cycle = rotation->other_traffic_turns > 0 ? 2 : 4;
    return rotation->has_strangers || rotation->windows + 1 >= cycle ? COUNTED_ALL_TRAFFIC
                                                                     : COUNTED_LOADS_AND_STORES;
}

static bool has_strangers(const struct counter_rotation *rotation, const struct trace *trace)
{
    double busy_ns = 0, strange_ns = 0;
    double *kernel_ns = calloc(trace->kernel_count + 1, sizeof *kernel_ns);
    for (const struct launch *each = trace->launches;
         kernel_ns && each < trace->launches + trace->launch_count; each++)
        kernel_ns[each->kernel] += each->uses_shared ? (double)(each->end_ns - each->start_ns) : 0;
    for (size_t i = 0; kernel_ns && i < trace->kernel_count; i++) {
        uint64_t hash = hash_text(HASH_START, trace->kernels[i].symbol);
        busy_ns += kernel_ns[i];
        if (rotation->checked[hash_mix(hash) % ROTATION_KERNELS] != hash)
            strange_ns += kernel_ns[i];
    }
    free(kernel_ns);
    return strange_ns > STRANGERS_SHARE * busy_ns;
}

bool rotation_open(struct counter_rotation *rotation, enum counted counted,
                   const struct trace *trace)
{
    bool is_all = counted == COUNTED_ALL_TRAFFIC;
    rotation->windows = is_all ? 0 : rotation->windows + 1;
    rotation->has_strangers = !is_all && has_strangers(rotation, trace);
    for (size_t i = 0; is_all && i < trace->kernel_count; i++) {
        uint64_t hash = hash_text(HASH_START, trace->kernels[i].symbol);
        rotation->checked[hash_mix(hash) % ROTATION_KERNELS] = hash;
    }
    return is_all || (rotation->other_traffic_turns == 0 && !rotation->has_strangers);
}

static void learn_loads_and_stores(struct counter_rotation *rotation, uint64_t hash,
                                   const int64_t *cells)
{
    size_t slot = hash_mix(hash) % ROTATION_KERNELS;
    if (cells[COLUMN_LOAD_CONFLICTS] == NOT_MEASURED)
        return;
    if (rotation->kernels[slot].hash != hash)
        rotation->kernels[slot].conflicts = rotation->kernels[slot].measured_ns = 0;
    rotation->kernels[slot].hash = hash;
    rotation->kernels[slot].conflicts +=
        (double)cells[COLUMN_LOAD_CONFLICTS] + (double)cells[COLUMN_STORE_CONFLICTS];
    rotation->kernels[slot].measured_ns += (double)cells[COLUMN_MEASURED_NS];
}

/* 0 for a kernel whose loads and stores are not known. */
static double unexplained_conflicts(const struct counter_rotation *rotation, uint64_t hash,
                                    const int64_t *cells)
{
    size_t slot = hash_mix(hash) % ROTATION_KERNELS;
    if (cells[COLUMN_ALL_CONFLICTS] == NOT_MEASURED || rotation->kernels[slot].hash != hash ||
        !(rotation->kernels[slot].measured_ns > 0))
        return 0;
    double per_ns = rotation->kernels[slot].conflicts / rotation->kernels[slot].measured_ns;
    return (double)cells[COLUMN_ALL_CONFLICTS] - per_ns * (double)cells[COLUMN_MEASURED_NS];
}

void rotation_learn(struct counter_rotation *rotation, const struct window *window, int64_t sms)
{
    uint64_t *hashes = calloc(window->kernel_count + 1, sizeof *hashes);
    if (!hashes)
        return;
    for (size_t i = 0; i < window->kernel_count; i++)
        hashes[i] = hash_text(HASH_START, window->kernels[i].symbol);
    double cycles = 0, busy_ns = 0;
    for (size_t i = 0; i < window->row_count; i++) {
        const int64_t *cells = window->rows[i].cells;
        const int64_t *grid = window->kernels[cells[COLUMN_KERNEL]].grid;
        uint64_t hash = hashes[cells[COLUMN_KERNEL]];
        double blocks = (double)grid[0] * (double)grid[1] * (double)grid[2];
        learn_loads_and_stores(rotation, hash, cells);
        cycles += unexplained_conflicts(rotation, hash, cells) / fmax(fmin((double)sms, blocks), 1);
        busy_ns += (double)cells[COLUMN_MEASURED_NS];
    }
    free(hashes);
    if (window->counted != COUNTED_ALL_TRAFFIC)
        return;
    if (cycles > MATTERING_SHARE * busy_ns * window->clock_mhz / 1e3)
        rotation->other_traffic_turns = TURNS_REMEMBERED;
    else if (rotation->other_traffic_turns > 0)
        rotation->other_traffic_turns--;
}
