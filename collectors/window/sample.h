/* What the hardware counted, on the whole GPU, over one sampling interval. */
#ifndef BANKWATCH_SAMPLE_H
#define BANKWATCH_SAMPLE_H

#include <stddef.h>
#include <stdint.h>

#include "columns.h"

enum counter {
    LOAD_CONFLICTS,
    STORE_CONFLICTS,
    LOAD_WAVEFRONTS,
    STORE_WAVEFRONTS,
    COUNTER_COUNT
};

enum counted {
    COUNTED_LOADS_AND_STORES,
    COUNTED_ALL_TRAFFIC, /* in the places of the load counters; the store counters stay 0 */
    COUNTED_NOTHING,
};

/* The cycle counts are 0 on a chip that does not give them. */
struct sample {
    int64_t start_ns; /* on the wall clock, as launches are */
    int64_t end_ns;
    int64_t counts[COUNTER_COUNT];
    int64_t cycles;              /* of the multiprocessors' clock */
    int64_t switch_cycles;       /* spent changing from one context to another */
    int64_t idle_cycles;         /* in which even the busiest multiprocessor ran nothing */
    int64_t cells[COLUMN_COUNT]; /* of the columns that are split by time */
};

/* A window's samples, as the hardware gave them. */
struct samples {
    struct sample *items;
    size_t count;
    enum counted counted;
    uint32_t columns_by_time;                /* those of `cells` that were read */
    int64_t interval_ns, finest_interval_ns; /* theirs and the chip's; 0 if not known */
};

#endif
