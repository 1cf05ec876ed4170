#include "occupancy.h"

/* The units in which a multiprocessor hands its resources out, from Ampere on. */
#define SHARED_UNIT_BYTES 128
#define REGISTER_UNIT 256 /* to a warp */
#define PARTITIONS 4      /* each has a share of the registers, for whole warps */

static int64_t round_up(int64_t number, int64_t unit)
{
    return (number + unit - 1) / unit * unit;
}

int64_t occupancy_blocks(const struct sm_limits *limits, const struct batch_kernel *kernel,
                         int64_t added_bytes)
{
    if (kernel->block[0] <= 0 || kernel->registers <= 0 || kernel->shared_bytes <= 0 ||
        !limits->threads || !limits->blocks || !limits->registers || !limits->shared_bytes)
        return NOT_MEASURED;
    int64_t threads = round_up(kernel->block[0] * kernel->block[1] * kernel->block[2], WARP_LANES);
    int64_t warp_registers = round_up(kernel->registers * WARP_LANES, REGISTER_UNIT);
    int64_t bytes = kernel->shared_bytes + added_bytes + limits->reserved_bytes;
    const int64_t fits[] = {
        limits->threads / threads,
        limits->registers / PARTITIONS / warp_registers * PARTITIONS * WARP_LANES / threads,
        limits->shared_bytes / round_up(bytes, SHARED_UNIT_BYTES),
    };
    int64_t blocks = limits->blocks;
    for (size_t i = 0; i < COUNT_OF(fits); i++)
        blocks = fits[i] < blocks ? fits[i] : blocks;
    return blocks;
}
