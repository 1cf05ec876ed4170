/* Spreads windows evenly over a job's step.
 *
 * Windows that each see a third of a step, at random, can all miss a kernel for a minute. So each
 * begins where the last of its length ended, counted from the job's waits for the GPU. The first
 * begins at a random point, which keeps every part of the step as likely. */
#ifndef BANKWATCH_SWEEP_H
#define BANKWATCH_SWEEP_H

#include <stddef.h>
#include <stdint.h>

#include "interval.h"

/* For windows of one sort of counters. Zero-initialised is the start. */
struct sweep {
    double next_phases[INTERVAL_STEPS]; /* where the next window belongs, as a share of the step */
};

/* What is known as a window is ready to begin. */
struct sweep_moment {
    int64_t interval_ns;
    int64_t step_ns;  /* 0 if unknown */
    int64_t since_ns; /* since its last wait ended; a wrong value biases nothing */
    uint64_t random;
};

/* A job's undisturbed step, from the ends of its waits, in order. `known_ns` is what the last trace
 * showed, or 0. It counts as one more step, and as the only one if the waits are too few. */
int64_t sweep_step_ns(const int64_t *wait_ends_ns, size_t count, int64_t known_ns);

/* How long to put the window off: less than a step, and 0 where that would not help. */
int64_t sweep_delay_ns(struct sweep *sweep, const struct sweep_moment *moment);

#endif
