/* The collector's life in a job: the first launches one by one, if that is asked for, and then
 * window after window, on schedule, until it is stopped. */
#ifndef BANKWATCH_COLLECTOR_H
#define BANKWATCH_COLLECTOR_H

#include "options.h"
#include "vendor.h"

struct collector;

struct collector_hooks {
    void (*cupti_grew)(void);      /* after steps in which CUPTI may register exit handlers */
    void (*profiler_starts)(void); /* on a thread of the job's; it must call collector_make_way */
    void (*condition_comes)(void); /* likewise, for collector_withdraw */
};

/* Call inside the job's cuInit: attaching to CUPTI later would block its launches. `vendor` has the
 * driver's functions, and `problem` is NULL if it has CUPTI's too, or says why not. `options` and
 * `vendor` must outlive the result. NULL without memory. */
struct collector *collector_create(const struct options *options, struct vendor *vendor,
                                   const struct problem *problem,
                                   const struct collector_hooks *hooks);

/* Measures until collector_stop, or until that proves pointless. Call it once, on a thread of its
 * own. */
void collector_run(struct collector *collector);

/* Makes collector_run finish its window at once and return. Any thread may call it. */
void collector_stop(struct collector *collector);

/* Stops it, and waits until it has let go of CUPTI, for the sake of the job's own profiler. */
void collector_make_way(struct collector *collector);

/* Ends the windows, and waits for that, since the job is about to build a conditional graph. */
void collector_withdraw(struct collector *collector);

/* In the place of collector_run, where it cannot be called. */
void collector_abandon(struct collector *collector);

#endif
