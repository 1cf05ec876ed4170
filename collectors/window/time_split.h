/* Divides the counters that columns.def splits by time among a window's launches.
 *
 * Each sample goes to the launches that ran during it, in proportion to how long they did. */
#ifndef BANKWATCH_TIME_SPLIT_H
#define BANKWATCH_TIME_SPLIT_H

#include "trace.h"

/* Sets those `columns` of rows[i], for trace->launches[i], and leaves the rest as they are. A
 * launch outside the samples gets NOT_MEASURED, as does one in a sample without that counter.
 * False without memory. */
bool time_split(const struct sample *samples, size_t sample_count, const struct trace *trace,
                uint32_t columns, struct batch_launch *rows);

#endif
