/* Chooses a window's sampling interval from the launches seen so far.
 *
 * A window has a fixed number of samples, so a fine interval makes it short. Most windows take the
 * coarsest interval that still tells apart nearly all of the time spent in kernels with shared
 * memory, or the next where that would see only a part of the job's step. Every third goes by the
 * number of launches instead, so that short kernels beside long ones get their turn.
 *
 * The other units' counters concern all launches. So no window is too coarse for those that hold
 * most of the time, and every third is coarse enough to count them, if they are that long. */
#ifndef BANKWATCH_INTERVAL_H
#define BANKWATCH_INTERVAL_H

#include <stdint.h>

#include "trace.h"

/* More would pass the limit on the job's memory: CUPTI can decode them only all at once. */
#define WINDOW_SAMPLES 2250

/* The intervals are FINEST_INTERVAL_NS times a power of two: 1 to 256 microseconds. */
#define FINEST_INTERVAL_NS 1000
#define INTERVAL_STEPS 9

/* From this one on, DRAM, L2 and the tensor cores are counted too. */
#define UNITS_INTERVAL_NS 2000

/* Zero-initialised knows nothing, and chooses the finest interval. */
struct interval_history {
    double busy_ns[INTERVAL_STEPS];     /* of launches, by the coarsest interval that suits them */
    double launches[INTERVAL_STEPS];    /* their number */
    double any_busy_ns[INTERVAL_STEPS]; /* the first, with launches that use no shared memory */
    double launches_per_ns;             /* of every kind, lately */
    double step_ns; /* in which each kernel that matters is launched once at least */
    unsigned windows;
};

/* The place among the intervals of the coarsest that is no longer than this, or else 0. */
int interval_step_at_most(double interval_ns);

/* Takes in a trace that has been through trace_select. What was known before fades. */
void interval_learn(struct interval_history *history, const struct trace *trace);

/* The next window's interval, in nanoseconds. */
int64_t interval_choose(struct interval_history *history);

/* How many of a window's samples to use, given its trace, which has been through trace_select.
 *
 * A job may change its pace, as when it begins to train. A window that proves far too coarse tells
 * only long launches apart, and by its length would let those outweigh a kernel's others. So it
 * lasts no longer than it would have at the right interval. */
size_t interval_fitting_samples(const struct samples *samples, const struct trace *trace);

#endif
