/* The stretches that are kept of a run. Each is stored as a batch that has nothing else, and an
 * exact batch's launches as one more. docs/storage.md has the limits. */
#ifndef BANKWATCH_STRETCHES_H
#define BANKWATCH_STRETCHES_H

#include "database.h"

#define STRETCH_OPENING_NS (2 * HOUR_NS) /* from a run's first stretch; it is what is judged */
#define STRETCH_MOST_EXACT 256           /* batches; a run with more is not compared */

/* The row of changed_kernels that stands for the stretches of a run's opening. */
#define CHANGED_STRETCHES "0, 1"

/* The caller frees it. It has no bytes if the batch has nothing to keep. */
struct buffer stretches_pack(const struct batch *batch);

void stretches_add(struct database *writer, const struct batch *batch, int64_t run_id,
                   int64_t model_id, const struct buffer *packed);

#endif
