/* A way of measuring launch by launch. There are two: counters (counting.c) and source lines
 * (lines.c). The session calls one function at a time, with the probe's context current. */
#ifndef BANKWATCH_PROBE_H
#define BANKWATCH_PROBE_H

#include "choice.h"
#include "hooks.h"
#include "reporter.h"
#include "timers.h"

struct probe_needs {
    const struct vendor *vendor;
    struct reporter *reporter; /* only for `send` */
    struct choice *choice;
    struct timers *timers; /* a probe that serialises keeps their `now` */
    CUcontext context; /* this and the device are set before `launching`, and change after `stop` */
    int device;
};

struct probe {
    /* It runs launches one at a time, and can neither bear a capture nor see into a graph. */
    bool serialises;

    /* `needs` outlives the result. NULL without memory. */
    void *(*create)(const struct probe_needs *needs);

    /* May be NULL. Unlike the others, it can come at any time, even inside one of them. */
    void (*module_loaded)(void *state, const void *cubin, size_t bytes);

    /* May be NULL. Comes ahead of `launching`, if the context is seen being made. A failure is as
     * of that. */
    bool (*context_made)(void *state, struct problem *problem);

    /* May be NULL. Whether enough of this shape's launches are measured, where timers run. */
    bool (*spares)(void *state, const struct hook *launch);

    /* `launch` is NULL ahead of a capture or a graph. With `may_wait` false, a capture is under
     * way. After a failure only `stop`, `send` and `destroy` follow. */
    bool (*launching)(void *state, const struct hook *launch, bool is_chosen, bool may_wait,
                      struct problem *problem);

    /* Follows each launch that `launching` took, also one that failed. False without memory. */
    bool (*launched)(void *state, const struct hook *launch);

    /* Each fetches the results so far, waiting for the GPU. The second lets go of the context. */
    bool (*fetch)(void *state, struct problem *problem);
    bool (*stop)(void *state, struct problem *problem);

    /* Whether so much is held that it should be sent now. May be NULL. */
    bool (*is_full)(const void *state);

    /* Sends what has been fetched. After the `last` time nothing more is measured. */
    void (*send)(void *state, bool last);

    void (*destroy)(void *state);
};

extern const struct probe counting_probe, lines_probe;

#endif
