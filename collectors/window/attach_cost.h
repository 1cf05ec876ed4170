/* Estimates from a trace what an attached CUPTI costs a job.
 *
 * CUPTI slows the host's calls, not the kernels. That delays the job only where the GPU then waits
 * for the host. So each gap between launches is charged for the launches that the host has made
 * since the last gap, or since it last waited for the GPU, which took away whatever delay it had
 * gathered. No gap is charged more than its length. */
#ifndef BANKWATCH_ATTACH_COST_H
#define BANKWATCH_ATTACH_COST_H

#include "trace.h"

/* What CUPTI adds to a launch and the calls around it, on the slowest host seen. */
#define ATTACH_COST_NS_A_LAUNCH 3000

/* Zero-initialised knows nothing, and reads as no cost. Earlier traces fade. */
struct attach_cost {
    double delay_ns, traced_ns;
};

/* Takes in the launches of `trace`, which is sorted by start, that began from `from_ns` on.
 * `wait_ends_ns` are the times, in order, at which the host's waits for the GPU ended. */
void attach_cost_learn(struct attach_cost *cost, const struct trace *trace, int64_t from_ns,
                       const int64_t *wait_ends_ns, size_t wait_count);

/* The share of the job's time, from 0 to 1. It errs on the high side. */
double attach_cost_share(const struct attach_cost *cost);

#endif
