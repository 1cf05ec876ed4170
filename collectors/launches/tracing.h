/* Which kernel ran when: all that the rest of the library needs of CUPTI's tracing.
 *
 * Its users begin a trace and end it. Whether CUPTI must first attach, and whether it detaches
 * afterwards, is settled in here (visits.h).
 *
 * The host runs ahead of the GPU, and a launch queued before tracing began leaves no record. So a
 * trace starts a lead before sampling, learnt from how far behind the GPU has been, and goes on
 * until the GPU has passed the window's end. Every wait has a limit, and ends at `stop`. */
#ifndef BANKWATCH_TRACING_H
#define BANKWATCH_TRACING_H

#include "presence.h"
#include "stop_signal.h"
#include "sweep.h"
#include "trace.h"
#include "vendor.h"

struct tracing;

/* Attaches CUPTI. Call it inside the job's cuInit, when that is safe. `sees_profilers` says that
 * `stop` is raised before the job starts a profiler of its own; without that CUPTI never detaches.
 * `condition_comes` is called on a thread of the job's that is about to build a conditional graph
 * node. Tracing one can crash the job, so by its return the last trace must have ended.
 * There is one to a process, which `vendor` and `stop` must outlive. NULL without memory. */
struct tracing *tracing_create(const struct vendor *vendor, struct stop_signal *stop,
                               enum presence_setting setting, bool sees_profilers,
                               void (*condition_comes)(void));
void tracing_destroy(struct tracing *tracing);

/* Does nothing if it is on already. */
bool tracing_begin(struct tracing *tracing, struct problem *problem);

/* Whether it is on, or likely to need longer than `duration_ns` to begin and for its lead. */
bool tracing_should_begin_before(const struct tracing *tracing, int64_t duration_ns);

/* Waits up to `patience_ns` for a launch, and then a little for its record. Returns whether there
 * was one. */
bool tracing_await_launch(struct tracing *tracing, int64_t patience_ns);

/* Sleeps until the lead is over, but for `spare_ns`. */
void tracing_await_lead(struct tracing *tracing, int64_t spare_ns);

/* Sleeps until the job is at the part of its step where the sweep's next window belongs. */
void tracing_await_sweep(struct tracing *tracing, struct sweep *sweep, int64_t interval_ns);

/* For when a window showed that the lead was too short. */
void tracing_lengthen_lead(struct tracing *tracing);

/* Ends the trace once the launches up to `until_ns`, on the wall clock, have left their records.
 * The first does what it can in a moment and never detaches. The second must follow it. */
void tracing_ease_off(struct tracing *tracing, int64_t until_ns);
void tracing_end(struct tracing *tracing, int64_t until_ns);

/* Of the trace under way, or else the last one. */
struct tracing_news {
    bool has_launches;
    bool has_holes;   /* records were dropped */
    uint64_t devices; /* a bit for each GPU with a record */
};
struct tracing_news tracing_news(struct tracing *tracing);

/* Hands over the records that have arrived. The caller frees them. */
struct trace tracing_take(struct tracing *tracing);

/* Call it between windows, about once a second. If the job has begun to launch faster while CUPTI
 * stays attached, this takes a short trace to see whether it should leave. */
void tracing_review(struct tracing *tracing);

/* Detaches for good if that can be done, as no window will follow. */
void tracing_give_up(struct tracing *tracing);

/* The same after `stop`, and in haste, as the job waits. It ends at `ended` instead. */
void tracing_withdraw(struct tracing *tracing, struct stop_signal *ended);

/* Attaches CUPTI again, if it is away, for a profiler that the job is starting: not all of its
 * functions do that by themselves. Any thread may call it, once the last trace has ended. */
void tracing_hand_over(struct tracing *tracing);

bool tracing_is_away(const struct tracing *tracing);

/* Whether CUPTI is away and the job has done nothing lately, so that a visit would be wasted. */
bool tracing_can_skip(struct tracing *tracing);

/* How many calls to launch a kernel or a graph the job has made; 0 if that cannot be followed. */
uint64_t tracing_calls(const struct tracing *tracing);

/* How long until a trace may begin, since visits grow rarer. */
int64_t tracing_wait_ns(const struct tracing *tracing);

/* Also gives what staying attached costs, as a share of the job's time. */
enum presence tracing_presence(const struct tracing *tracing, double *cost_share);

#endif
