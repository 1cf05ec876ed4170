/* How long to trace before and after a window.
 *
 * The host runs ahead of the GPU, and a launch queued before tracing began leaves no record. So
 * tracing starts a lead before sampling, learnt from how far behind the GPU has been, and goes on
 * until the GPU has passed the window's end. It is no longer than that, since no other profiler can
 * start meanwhile. Every wait has a limit, ends when the job exits, and never holds the job up. */
#ifndef BANKWATCH_TRACING_H
#define BANKWATCH_TRACING_H

#include "stop_signal.h"
#include "tracer.h"

enum tracing_state {
    TRACING_OFF,
    TRACING_ON,
    TRACING_DRAINING, /* stopped, with records still to come */
};

struct tracing {
    const struct vendor *vendor;
    struct stop_signal *stop;
    enum tracing_state state;
    int64_t since_ns; /* when it was turned on; monotonic */
    int64_t lead_ns;
};

/* Both must outlive the result. */
struct tracing tracing_make(const struct vendor *vendor, struct stop_signal *stop);

/* Does nothing if it is on already. */
bool tracing_begin(struct tracing *tracing, struct problem *problem);

/* Waits up to `patience_ns` for a launch, and then a little for its record. Returns whether there
 * was one. */
bool tracing_await_launch(struct tracing *tracing, int64_t patience_ns);

/* Sleeps until the lead is over, but for `spare_ns`. */
void tracing_await_lead(struct tracing *tracing, int64_t spare_ns);

/* For when a window showed that the lead was too short. */
void tracing_lengthen_lead(struct tracing *tracing);

/* Ends tracing once the launches up to `until_ns`, on CUPTI's clock, have left their records. The
 * first gives up after a moment, to be followed by the second, which always ends it. The records
 * are then the tracer's to hand over. */
void tracing_end_if_quick(struct tracing *tracing, int64_t until_ns);
void tracing_end(struct tracing *tracing, int64_t until_ns);

#endif
