/* Finds a job's steps in a trace, without markers.
 *
 * A shape that is launched seldom, and with the same number of other launches in between each time,
 * marks the same place in every step. */
#ifndef BANKWATCH_STEPS_H
#define BANKWATCH_STEPS_H

#include "trace.h"

/* Zero-initialised is none. */
struct steps {
    size_t count;
    size_t first, end;  /* the launch that begins the first, and the one that follows the last */
    double uncertainty; /* the standard error of their mean length, as a share of that */
};

/* The launches are sorted by start. Steps count only if there are two or more, and they fill half
 * of `span_ns`. Without memory there are none. */
struct steps steps_find(const struct trace *trace, int64_t span_ns);

#endif
