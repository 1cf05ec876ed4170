/* The figures of some batches, kernel by kernel, as the daemon would give them but without it. */
#ifndef BANKWATCH_SUMMARY_H
#define BANKWATCH_SUMMARY_H

#include "batch.h"
#include "figures.h"

struct summary;

/* NULL without memory. */
struct summary *summary_create(void);
void summary_destroy(struct summary *summary);

/* From now on, leaves out kernels unless this extended regular expression is found in their symbol
 * or their name. Call it once at most. False if it is not one. */
bool summary_keep_only(struct summary *summary, const char *pattern);

/* Keeps no pointer into `batch`. False without memory, when it may be counted in part. */
bool summary_add(struct summary *summary, const struct batch *batch);

/* Counts a problem that came in no batch. False without memory. */
bool summary_add_problem(struct summary *summary, const struct batch_problem *problem);

bool summary_has_batches(const struct summary *summary);

/* Whether it has neither a kernel nor a problem. */
bool summary_is_unexplained(const struct summary *summary);

/* Appends these members to an open JSON object:
 *   batches   how many were added
 *   windows   how many of them have sampled launches
 *   runs      id, workload
 *   problems  code, message, count
 *   total     the figures of all launches
 *   items     name, workload, gpu_model and figures of each kernel, costliest first
 *   shapes    the same for each shape of each, with grid, block, shared_bytes, registers,
 *             local_bytes, occupancy, advice and lines, and where its addresses were recorded
 *             fixes, obstacles and races */
void summary_write(struct buffer *json, struct summary *summary);

#endif
