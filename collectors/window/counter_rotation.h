/* Which sort of counters a GPU's next window reads.
 *
 * Loads and stores fill the hardware's one pass, and miss atomics and cp.async. So every fourth
 * window counts all traffic instead. Once that shows conflicts which loads and stores do not
 * explain, the two sorts alternate, and only all traffic stands for the time between windows, or
 * the totals would understate the loss. For the same reason, kernels that no count of all traffic
 * has seen yet get one next. */
#ifndef BANKWATCH_COUNTER_ROTATION_H
#define BANKWATCH_COUNTER_ROTATION_H

#include "window.h"

#define ROTATION_KERNELS 256

/* Zero-initialised is a job's start. */
struct counter_rotation {
    unsigned windows;             /* since the last of all traffic */
    unsigned other_traffic_turns; /* all-traffic windows for which the two sorts still alternate */
    bool has_strangers; /* the last window's loads and stores were mostly of such kernels */
    struct {
        uint64_t hash;                 /* of a symbol; a later one may take its place */
        double conflicts, measured_ns; /* what loads and stores showed */
    } kernels[ROTATION_KERNELS];
    uint64_t
        checked[ROTATION_KERNELS]; /* such hashes, of those traced while all traffic was counted */
};

enum counted rotation_next(const struct counter_rotation *rotation);

/* Call it ahead of each window's join. Returns whether the window stands for the time since the
 * last one that did. If not, it stands for itself. */
bool rotation_open(struct counter_rotation *rotation, enum counted counted,
                   const struct trace *trace);

void rotation_learn(struct counter_rotation *rotation, const struct window *window, int64_t sms);

#endif
