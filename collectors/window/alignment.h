/* Whether samples and launches are on one clock.
 *
 * A job and its node's sampler each turn the GPU's time into the host's by themselves. If they
 * disagree, launches get their neighbours' counts. That shows in the gaps between launches with
 * shared memory, which are then not where the traffic dips. It cannot be put right from the window
 * alone: in a loop, a shift by a whole launch fits just as well. */
#ifndef BANKWATCH_ALIGNMENT_H
#define BANKWATCH_ALIGNMENT_H

#include "trace.h"

/* False if the launches fit the traffic far better once shifted by more than a microsecond. The
 * trace has been through trace_select. */
bool alignment_holds(const struct samples *samples, const struct trace *trace);

#endif
