#include "counter_rotation.h"

#include <math.h>
#include <stdlib.h>

#include "hash.h"

/* Unexplained conflicts matter from this share of the launches' time on. */
#define MATTERING_SHARE 0.01

/* A window sees only a part of a job's step, so one that shows nothing proves little. */
#define TURNS_REMEMBERED 8

enum counted rotation_next(const struct counter_rotation *rotation)
{
    unsigned cycle = rotation->other_traffic_turns > 0 ? 2 : 4;
    return (rotation->windows + 2) % cycle == 0 ? COUNTED_ALL_TRAFFIC : COUNTED_LOADS_AND_STORES;
}

bool rotation_stands_for_gap(const struct counter_rotation *rotation, enum counted counted)
{
    return counted == COUNTED_ALL_TRAFFIC || rotation->other_traffic_turns == 0;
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
    rotation->windows++;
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
