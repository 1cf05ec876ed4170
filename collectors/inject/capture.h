/* One window of a job, from its opening to its batch. The counters are read either here, or by the
 * node's sampler while the job only traces. */
#ifndef BANKWATCH_CAPTURE_H
#define BANKWATCH_CAPTURE_H

#include "interval.h"
#include "joining.h"
#include "options.h"
#include "pm_sampling.h"
#include "reporter.h"
#include "sampler_link.h"
#include "stretch_plan.h"
#include "tracing.h"

struct capture_needs {
    const struct options *options;
    const struct vendor *vendor;
    struct reporter *reporter;
    struct stop_signal *stop;
    void (*cupti_grew)(void); /* called after steps in which CUPTI may register exit handlers */
};

/* What carries over from one of a GPU's windows to the next. Zero-initialised is the start. */
struct capture_gpu {
    struct interval_history history;
    struct stretch_plan stretches;
    /* By the sort of counters. A sampler does not tell the sort, so its windows share the first. */
    struct sweep sweeps[COUNTED_NOTHING];
    struct counter_rotation *rotation; /* owned; NULL until the job has read the counters itself */
    int64_t accounted_until_ns; /* earlier windows stand for the time up to here; monotonic */
    unsigned last_window;
    unsigned turns_declined; /* by the sampler, in a row */
    bool is_owed_window;     /* its last turn went to a stretch alone */
    bool was_untraced;       /* for joining_stays_untraced */
};

/* The caller fills in the first group and zeroes the rest. */
struct capture {
    const struct capture_needs *needs;
    struct tracing *tracing;
    struct pm_sampling *counters;
    struct capture_gpu *gpu;
    int device;
    unsigned number;
    int64_t gap_ns; /* expected until the GPU's next window, unless visits are rarer */

    int64_t reach_ns; /* the window can stand for the time up to here; monotonic */
    int64_t end_ns;   /* of sampling, on the wall clock */
    int64_t stretch_from_ns, stretch_until_ns; /* likewise; the second is 0 without a stretch */
    struct trace trace;                        /* the caller frees it */
    struct window_news news;
    struct problem problem;
};

enum capture_result {
    CAPTURE_DONE,     /* see the news */
    CAPTURE_DECLINED, /* it is another's turn, or the job exits */
    CAPTURE_FAILED,   /* see the problem */
    CAPTURE_UNSENT,   /* the spool failed, which the reporter remembers */
};

/* Replaces the capture's trace with the records that have arrived since, on its GPU. Returns
 * whether it lacks none. */
bool capture_take_trace(struct capture *capture);

/* Tracing may be on before, and is off after. */
enum capture_result capture_alone(struct capture *capture);
/* For where no counters can be read: launches and their durations only. */
enum capture_result capture_durations(struct capture *capture);
enum capture_result capture_served(struct capture *capture, struct sampler_link *link);

#endif
