/* Divides the counters that columns.def splits by time among a window's launches.
 *
 * A sample in which one launch ran is that launch's. One in which several did is divided by how
 * long each ran, at the rates that their own samples show. A launch that spent most of its time in
 * such samples, being short or concurrent, gets no count. */
#ifndef BANKWATCH_TIME_SPLIT_H
#define BANKWATCH_TIME_SPLIT_H

#include "trace.h"

/* Sets those `columns` of rows[i], for trace->launches[i], and leaves the rest as they are. A
 * launch outside the samples gets NOT_MEASURED, as does one in a sample without that counter.
 * False without memory. */
bool time_split(const struct sample *samples, size_t sample_count, const struct trace *trace,
                uint32_t columns, struct batch_launch *rows);

#endif
