/* Works out each launch's counts from a window's samples, or that it cannot be done.
 *
 * A sample that only one launch with shared memory touches is that launch's own. A sample that
 * several touch is split (split.h), and the doubt that leaves is summed per launch. A launch whose
 * degree or counts could be off by more than a few percent gets none. */
#ifndef BANKWATCH_ATTRIBUTION_H
#define BANKWATCH_ATTRIBUTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sample.h"
#include "trace.h"

enum outcome {
    OUTCOME_MEASURED,
    OUTCOME_OUTSIDE,   /* it did not run during the window */
    OUTCOME_BLURRED,   /* too short for the interval, or concurrent with other shared traffic */
    OUTCOME_PREEMPTED, /* the GPU changed context while it ran */
    OUTCOME_COUNT
};

struct attribution {
    enum outcome outcome;
    int64_t covered_ns;            /* of the launch, inside the window */
    int64_t counts[COUNTER_COUNT]; /* over covered_ns; NOT_MEASURED unless OUTCOME_MEASURED */
};

/* Fills results[i] for trace->launches[i], all of one GPU. `samples` is not empty, and each starts
 * where the one before ends. Everything stays the caller's. False without memory. */
bool attribute_samples(const struct sample *samples, size_t sample_count, const struct trace *trace,
                       struct attribution *results);

#endif
