/* A trace as a batch without counters, which is how it goes from a job to its node's sampler. */
#ifndef BANKWATCH_TRACE_BATCH_H
#define BANKWATCH_TRACE_BATCH_H

#include "trace.h"

/* Gives `batch` the time, kernels and rows of the launches that bear on a window between the two
 * times. `trace` has been through trace_select and keeps the symbols; the rest is for
 * trace_batch_free, also on failure. False without memory. */
bool trace_batch_make(struct batch *batch, const struct trace *trace, int64_t start_ns,
                      int64_t end_ns);
void trace_batch_free(struct batch *batch);

/* The other way, into an empty trace, as launches on device 0. `batch` has passed batch_read. False
 * without memory, or for a row without its times. */
bool trace_batch_read(struct trace *trace, const struct batch *batch);

#endif
