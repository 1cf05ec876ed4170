/* How fast a job launches while nothing traces it, from readings of its count of launch calls.
 *
 * Calls come in bursts, one to a step. A line fitted through many readings is hardly moved by
 * where in a step they begin and end, as the difference of two would be. */
#ifndef BANKWATCH_PACE_H
#define BANKWATCH_PACE_H

#include <stddef.h>
#include <stdint.h>

struct pace_reading {
    int64_t time_ns;
    uint64_t calls;
};

/* Zero-initialised is unknown. */
struct pace {
    double calls_per_ns;
    double uncertainty; /* as a share of that */
    int64_t span_ns;    /* of the readings */
};

/* The readings are in the order of their times. */
struct pace pace_of(const struct pace_reading *readings, size_t count);

#endif
