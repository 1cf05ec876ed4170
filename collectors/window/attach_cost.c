#include "attach_cost.h"

#include <math.h>

#include "times.h"

/* The GPU takes up to this long from one queued kernel to the next. */
#define QUEUED_GAP_NS 3000

/* A few launches say little about a rate. */
#define SHORTEST_SPAN_NS (10 * MILLISECOND_NS)
#define REMEMBERED_NS (200 * MILLISECOND_NS)

/* How long one GPU's launches were delayed. */
static double delay_ns_on(unsigned device, const struct launch *launch, const struct launch *end,
                          const int64_t *wait_ns, const int64_t *waits_end)
{
    double delay_ns = 0, gathered_ns = 0;
    int64_t busy_until_ns = 0;
    for (; launch < end; launch++) {
        if (launch->device != device)
            continue;
        for (; wait_ns < waits_end && *wait_ns <= launch->start_ns; wait_ns++)
            gathered_ns = 0;
        gathered_ns += ATTACH_COST_NS_A_LAUNCH;
        int64_t gap_ns = busy_until_ns ? launch->start_ns - busy_until_ns : 0;
        if (gap_ns > QUEUED_GAP_NS) {
            /* A graph's launch is slowed by all its kernels, before the first one starts. */
            delay_ns += launch->in_graph ? (double)gap_ns : fmin((double)gap_ns, gathered_ns);
            gathered_ns = 0;
        }
        if (launch->end_ns > busy_until_ns)
            busy_until_ns = launch->end_ns;
    }
    return delay_ns;
}

void attach_cost_learn(struct attach_cost *cost, const struct trace *trace, int64_t from_ns,
                       const int64_t *wait_ends_ns, size_t wait_count)
{
    size_t skipped = 0;
    while (skipped < trace->launch_count && trace->launches[skipped].start_ns < from_ns)
        skipped++;
    if (skipped == trace->launch_count)
        return;
    const struct launch *first = trace->launches + skipped;
    const struct launch *end = trace->launches + trace->launch_count;
    unsigned devices = 0;
    double delay_ns = 0, span_ns = SHORTEST_SPAN_NS;
    for (const struct launch *launch = first; launch < end; launch++) {
        devices = launch->device < devices ? devices : launch->device + 1U;
        span_ns = fmax(span_ns, (double)(launch->end_ns - first->start_ns));
    }
    for (unsigned device = 0; device < devices; device++)
        delay_ns = fmax(delay_ns,
                        delay_ns_on(device, first, end, wait_ends_ns, wait_ends_ns + wait_count));
    double kept = fmax(0, 1 - span_ns / REMEMBERED_NS);
    cost->delay_ns = kept * cost->delay_ns + delay_ns;
    cost->traced_ns = kept * cost->traced_ns + span_ns;
}

double attach_cost_share(const struct attach_cost *cost)
{
    return cost->traced_ns > 0 ? cost->delay_ns / cost->traced_ns : 0;
}
