/* When a run really began, although one of its nodes may have had the wrong date. */
#ifndef BANKWATCH_DETECT_RUN_START_H
#define BANKWATCH_DETECT_RUN_START_H

#include <stddef.h>
#include <stdint.h>

/* An hour in which a run has batches. */
struct run_hour {
    int64_t first_ns;
    int64_t batches; /* those whose time is known */
};

/* The index of the first hour that is not a stray. The hours are in order, and there is one at
 * least. `heard_ns` is when the run's first batch arrived. */
size_t run_start_among(const struct run_hour *hours, size_t count, int64_t heard_ns);

#endif
