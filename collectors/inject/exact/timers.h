/* Keeps a program's own timers true while its launches are measured one by one.
 *
 * A measured launch takes over a millisecond, so an autotuner that timed those would choose at
 * random. So from the recording of a timing event until a time is read, launches are spared once a
 * few of their shape have been measured. A time that still spans a measured launch is replaced by
 * the sum of the durations of the launches in it. */
#ifndef BANKWATCH_TIMERS_H
#define BANKWATCH_TIMERS_H

#include "hooks.h"

#define TIMERS_MEASURED_LAUNCHES 3

/* Of the launches so far. */
struct timer_mark {
    int64_t busy_ns;
    uint64_t slowed;  /* by being measured */
    uint64_t untimed; /* whose durations `busy_ns` lacks */
};

/* Zero-initialised is the start. Its user keeps `now` up to date. */
struct timers {
    struct timer_mark now;
    bool is_running;
    struct map marks; /* by timing event, as of its latest recording */
};

/* Whether the hook records a timing event, so that `now` must take in all launches first. */
bool timers_will_mark(const struct timers *timers, const struct hook *hook);

/* For HOOK_EVENT_MADE, HOOK_EVENT_RECORDING and HOOK_TIME_READ. */
void timers_follow(struct timers *timers, const struct hook *hook);

#endif
