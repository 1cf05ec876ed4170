/* Measuring launch by launch, from the job's start until something ends it: enough launches, a
 * graph, a second GPU, a failure or the job's exit.
 *
 * The probe works on the job's own threads, inside their launches, which take turns. Batches are
 * written only by the collector's thread. */
#ifndef BANKWATCH_SESSION_H
#define BANKWATCH_SESSION_H

#include "options.h"
#include "reporter.h"
#include "stop_signal.h"

struct session;

/* Call before the job has a context. The arguments must stay for good, as the session does: there
 * is one to a process. NULL, with the problem, if it cannot begin. */
struct session *session_begin(const struct options *options, const struct vendor *vendor,
                              struct reporter *reporter, struct problem *problem);

struct session_outcome {
    bool has_handed_over;   /* for a graph or a second GPU, which has been reported */
    bool left_launches_out; /* only for their number, which has not been reported */
    struct problem left_out;
};

/* Returns once it has ended, or `stop` is raised, with CUPTI free for sampling. */
struct session_outcome session_run(struct session *session, struct stop_signal *stop);

#endif
