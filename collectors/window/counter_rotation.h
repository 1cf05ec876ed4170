/* Which sort of counters a GPU's next window reads.
 *
 * Loads and stores fill the hardware's one pass, and miss atomics and cp.async. So every fourth
 * window counts all traffic instead. Once that shows conflicts which loads and stores do not
 * explain, the two sorts alternate, and only all traffic stands for the time between windows, or
 * the totals would understate the loss. */
#ifndef BANKWATCH_COUNTER_ROTATION_H
#define BANKWATCH_COUNTER_ROTATION_H

#include "window.h"

#define ROTATION_KERNELS 256

/* Zero-initialised is a job's start. */
struct counter_rotation {
    unsigned windows;
    unsigned other_traffic_turns; /* all-traffic windows for which the two sorts still alternate */
    struct {
        uint64_t hash; /* of a symbol; a later one may take its place */
        double conflicts, measured_ns;
    } kernels[ROTATION_KERNELS]; /* what loads and stores showed */
};

enum counted rotation_next(const struct counter_rotation *rotation);

/* Whether a window of that sort would now stand for the time since the last one that did. If not,
 * it stands for itself. */
bool rotation_stands_for_gap(const struct counter_rotation *rotation, enum counted counted);

void rotation_learn(struct counter_rotation *rotation, const struct window *window, int64_t sms);

#endif
