/* Whether a GPU can be measured, as its batches tell.
 *
 * A collector names a problem once an hour at most, and goes on sending durations or nothing. So a
 * GPU stays blocked, and keeps that problem, until a batch has counters again. */
#ifndef BANKWATCH_GPU_STATE_H
#define BANKWATCH_GPU_STATE_H

#include "arrivals.h"

/* Sets the arrival's `problem`, which stays the batch's, and `is_blocked`. */
void gpu_state_choose_problem(struct arrival *arrival, const struct batch *batch, bool is_measured);

/* `figures` are the arrival's, and `seen_ns` is when it counts as made. */
void gpu_state_update(struct database *writer, const struct arrival *arrival,
                      const struct figures *figures, int64_t seen_ns);

#endif
