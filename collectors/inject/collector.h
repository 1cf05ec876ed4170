/* The collector's life in a job: the first launches one by one, if that is asked for, and then
 * window after window, on schedule, until it is stopped. */
#ifndef BANKWATCH_COLLECTOR_H
#define BANKWATCH_COLLECTOR_H

#include "options.h"
#include "vendor.h"

struct collector;

/* Call before the job has a context: attaching to CUPTI later would block its launches.
 * `vendor` has the driver's functions, and `problem` is NULL if it has CUPTI's too, or says
 * why not. `options` and `vendor` must outlive the result. `cupti_grew` is called after steps in
 * which CUPTI may register exit handlers. NULL without memory. */
struct collector *collector_create(const struct options *options, struct vendor *vendor,
                                   const struct problem *problem, void (*cupti_grew)(void));

/* Measures until collector_stop, or until that proves pointless. Call it once, on a thread of its
 * own. */
void collector_run(struct collector *collector);

/* Makes collector_run finish its window at once and return. Any thread may call it. */
void collector_stop(struct collector *collector);

/* In the place of collector_run, where it cannot be called. */
void collector_abandon(struct collector *collector);

#endif
