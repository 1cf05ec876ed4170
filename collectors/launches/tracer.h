/* Records which launch ran when, through CUPTI's activity records.
 *
 * CUPTI has room for one tool in a process, so its subscriber slot is held only from tracer_start
 * to tracer_release. Its callbacks carry no context, so there is one tracer, and one thread at a
 * time may call these. */
#ifndef BANKWATCH_TRACER_H
#define BANKWATCH_TRACER_H

#include "trace.h"
#include "vendor.h"

#define TRACER_MAX_DEVICES 64

struct tracer_progress {
    bool launched;           /* the job has made a launch since tracer_start */
    bool pending;            /* some launch's record has not arrived yet */
    bool flooded;            /* launches come too fast to be fetched before tracer_stop */
    bool lost;               /* records were dropped, so the trace has holes */
    int64_t latest_start_ns; /* of the records that have arrived; 0 if none has */
    int64_t lag_ns;          /* how long the GPU went on with traced launches after tracer_stop */
    uint64_t devices;        /* a bit for each GPU with a record */
};

/* Launches made from now on leave a record. `vendor` must stay valid. */
bool tracer_start(const struct vendor *vendor, struct problem *problem);

/* Whether tracer_start would get the slot now. Taking it for the first time in a process waits for
 * running kernels and blocks new ones, so call this once before there is a context. */
bool tracer_is_free(const struct vendor *vendor, struct problem *problem);

/* CUPTI's clock. */
int64_t tracer_now_ns(void);

/* Fetches the records of finished launches, unless they flood in. Never waits for the GPU. */
struct tracer_progress tracer_poll(void);

/* Hands over the records that have arrived. The caller frees them. */
struct trace tracer_take(void);

/* Later launches leave no record. Earlier ones can still be polled for. */
void tracer_stop(void);

/* Fetches what is left, dropping unfinished launches, and frees CUPTI for other tools. */
void tracer_release(void);

#endif
