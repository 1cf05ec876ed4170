/* Counts the runs that could not be measured.
 *
 * Such a run has no launches, so its GPU time is unknown. What is known is in which hours it
 * reported, on which GPUs. So each GPU-hour of a run counts once as heard, and once more as
 * recorded if it has launches. Both sums only grow, in whatever order batches come, and their
 * difference is what went unmeasured. */
#ifndef BANKWATCH_COVERAGE_H
#define BANKWATCH_COVERAGE_H

#include "figures.h"

/* Sets both sums in the total of a batch's rows, as if the batch were the first of its GPU-hour. */
void coverage_count_batch(struct figures *total, const struct batch *batch);

/* Takes out of a batch's total what its GPU-hour has counted already. */
void coverage_count_once(struct figures *total, const struct figures *gpu_hour);

/* Gives figures of some kernels the hours of the runs that they were chosen from. */
void coverage_copy(struct figures *of_kernels, const struct figures *of_runs);

#endif
