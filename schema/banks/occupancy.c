#include "occupancy.h"

#include <math.h>

/* The units in which a multiprocessor hands its resources out, from Ampere on. */
#define SHARED_UNIT_BYTES 128
#define REGISTER_UNIT 256 /* to a warp */
#define MOST_OF_ANY (1 << 24)
#define PARTITIONS 4 /* each has a share of the registers, for whole warps */

static int64_t round_up(int64_t number, int64_t unit)
{
    return (number + unit - 1) / unit * unit;
}

static double threads_of(const struct batch_kernel *kernel)
{
    return (double)kernel->block[0] * (double)kernel->block[1] * (double)kernel->block[2];
}

int64_t occupancy_blocks(const struct sm_limits *limits, const struct batch_kernel *kernel,
                         int64_t added_bytes)
{
    if (threads_of(kernel) < 1 || kernel->registers <= 0 || kernel->shared_bytes < 0 ||
        threads_of(kernel) > MOST_OF_ANY || kernel->registers > MOST_OF_ANY ||
        kernel->shared_bytes > MOST_OF_ANY || !limits->threads || !limits->blocks ||
        !limits->registers || !limits->shared_bytes)
        return NOT_MEASURED;
    int64_t threads = round_up((int64_t)threads_of(kernel), WARP_LANES);
    int64_t warp_registers = round_up(kernel->registers * WARP_LANES, REGISTER_UNIT);
    int64_t bytes = kernel->shared_bytes + added_bytes + limits->reserved_bytes;
    const int64_t fits[] = {
        limits->threads / threads,
        limits->registers / PARTITIONS / warp_registers * PARTITIONS * WARP_LANES / threads,
        limits->shared_bytes / round_up(bytes > 0 ? bytes : 1, SHARED_UNIT_BYTES),
    };
    int64_t blocks = limits->blocks;
    for (size_t i = 0; i < COUNT_OF(fits); i++)
        blocks = fits[i] < blocks ? fits[i] : blocks;
    return blocks;
}

double occupancy_of(const struct sm_limits *limits, const struct batch_kernel *kernel)
{
    int64_t blocks = occupancy_blocks(limits, kernel, 0);
    return blocks > 0 ? (double)(blocks * round_up((int64_t)threads_of(kernel), WARP_LANES)) /
                            (double)limits->threads
                      : NAN;
}
