/* What a visit cost the job.
 *
 * The estimate from a trace (attach_cost.h) is too low on a busy host, where each traced call takes
 * longer. So the job's launches during the visit are compared with its pace since the last one. */
#ifndef BANKWATCH_VISIT_COST_H
#define BANKWATCH_VISIT_COST_H

#include "pace.h"

/* A job may slow down for reasons of its own, and must not lose its visits to that. */
#define VISIT_COST_MOST_FACTOR 3

/* Zero-initialised is the start. The caller sets `at_return` as CUPTI comes back. Readings are
 * taken with the GPU idle, so that every launch so far has run. Their time is monotonic. */
struct visit_cost {
    struct pace_reading at_leaving, at_return;
    double credit_ns; /* a visit that seemed cheap by chance offsets one that seems costly */
};

/* Call it as CUPTI leaves. Returns from 1 to VISIT_COST_MOST_FACTOR times the estimate. */
int64_t visit_cost_ns(struct visit_cost *cost, struct pace_reading now, int64_t estimate_ns);

#endif
