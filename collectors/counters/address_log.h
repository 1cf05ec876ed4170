/* Where a patched kernel notes its requests to shared memory. C on the host and CUDA on the GPU
 * both read this. A log is all zero before a launch, but for `blocks`. */
#ifndef BANKWATCH_ADDRESS_LOG_H
#define BANKWATCH_ADDRESS_LOG_H

#include <stdint.h>

#ifndef ON_GPU
#define ON_GPU
#endif

#define LOG_BLOCKS 3
#define LOG_WARPS (LOG_BLOCKS * 32)
#define LOG_COUNTERS 4096 /* of a warp; instructions 64 KiB apart share one */
#define LOG_CAPACITY 131072
#define LOG_INSTRUCTION_BYTES 16
#define LOG_STRATUM_BITS 4

/* The first two are the Sanitizer API's flags, and both together an atomic. */
enum {
    LOGGED_READ = 1,
    LOGGED_WRITE = 2,
    LOGGED_MATRIX = 256,
    LOGGED_COPY = 512,
    LOGGED_PER_MATRIX = 4096,
};

struct logged_request {
    uint64_t pc;
    uint32_t kind, bytes, lanes;
    uint32_t warp; /* among those of the sampled blocks, of which each has 32 */
    uint32_t barriers, weight, value, values_differ;
    uint32_t addresses[32];
    uint8_t sources[32]; /* as in struct bank_request */
};

/* Its requests follow it. */
struct address_log {
    uint64_t blocks[LOG_BLOCKS]; /* which are sampled, counted along x, then y, then z */
    uint64_t used;               /* may be past the capacity */
    uint32_t barriers[LOG_WARPS];
    uint32_t executions[LOG_WARPS][LOG_COUNTERS];
};

static inline ON_GPU uint32_t log_counter_of(uint64_t pc)
{
    return (uint32_t)(pc / LOG_INSTRUCTION_BYTES % LOG_COUNTERS);
}

/* For how many executions a warp's `number`th of an instruction stands, or 0 if it is not logged.
 * The first 32 are, and then 16 for each doubling, at places that fall in with no loop. A log that
 * is filling up keeps its room for instructions that have yet to run. */
static inline ON_GPU uint32_t log_weight_of(uint32_t number, uint32_t warp, uint64_t used)
{
    uint32_t weight = 1;
    if (used >= LOG_CAPACITY / 4 * 3)
        return number == 0;
    while (number / weight >> (LOG_STRATUM_BITS + 1))
        weight *= 2;
    uint32_t place = (number / weight * 31 + warp + weight) * 2654435761U >> 8;
    return number % weight == place % weight ? weight : 0;
}

#endif
