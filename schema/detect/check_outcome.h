/* Whether a check passes. It does only if nothing regressed and enough was compared. */
#ifndef BANKWATCH_DETECT_CHECK_OUTCOME_H
#define BANKWATCH_DETECT_CHECK_OUTCOME_H

#include "comparison.h"
#include "kernel_change.h"

/* One side's kernels, by enum kernel_cover. Those of a base that the head lacks count as new. */
struct covered {
    double kernels[COVER_COUNT], gpu_ns[COVER_COUNT];
};

/* Sets the result, outcome, reason and fix of a comparison that has all else. */
void check_outcome_decide(const struct compared_runs *runs, const struct covered *head,
                          const struct covered *base, struct comparison *comparison);

#endif
