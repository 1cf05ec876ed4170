/* Records which launch ran when, through CUPTI's activity records.
 *
 * CUPTI has room for one tool in a process, so its subscriber slot is held only from tracer_start
 * to the trace's end. Its callbacks carry no context, so there is one tracer, and one thread at a
 * time may call these. */
#ifndef BANKWATCH_TRACER_H
#define BANKWATCH_TRACER_H

#include "attach_cost.h"
#include "trace.h"
#include "vendor.h"

struct tracer_progress {
    bool launched;           /* the job has made a launch since tracer_start */
    bool pending;            /* some launch's record has not arrived yet */
    bool flooded;            /* launches come too fast to be fetched before tracer_stop */
    bool lost;               /* records were dropped, so the trace has holes */
    int64_t latest_start_ns; /* of the records that have arrived; 0 if none has */
    int64_t lag_ns;          /* how long the GPU went on with traced launches after tracer_stop */
    uint64_t devices;        /* a bit for each GPU with a record */
};

/* Attaches CUPTI, without tracing. Call it before the job has a context, when that is safe. */
bool tracer_attach(const struct vendor *vendor, struct problem *problem);

/* Launches made from now on leave a record, with times on the wall clock. `vendor` must stay valid.
 * After tracer_detach this attaches CUPTI again, which needs a standstill. */
bool tracer_start(const struct vendor *vendor, struct problem *problem);

/* Fetches the records of finished launches, unless they flood in. Never waits for the GPU. */
struct tracer_progress tracer_poll(void);

/* Hands over the records that have arrived. The caller frees them. */
struct trace tracer_take(void);

/* attach_cost_learn, on the records that have arrived. */
void tracer_learn_cost(struct attach_cost *cost, int64_t from_ns, const int64_t *wait_ends_ns,
                       size_t wait_count);

/* A trace ends in one of two ways. To stay attached: tracer_stop, after which launches leave no
 * record but earlier ones can be polled for; then tracer_release, which fetches what is left, drops
 * unfinished launches and frees the slot. */
void tracer_stop(void);
void tracer_release(void);

/* To leave: tracer_cut_off, which turns down the records of new launches so that few are left to
 * fetch; then, at a standstill, tracer_detach. Tracing stays on in between, as a graph
 * that is replayed without it crashes the job after the detach. If CUPTI does not detach, the first
 * way is still open. */
void tracer_cut_off(void);
bool tracer_detach(void);

#endif
