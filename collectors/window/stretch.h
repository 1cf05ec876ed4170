/* Sums up a stretch of a trace by shape, with the time in which the GPU stood idle.
 *
 * A window sees only a part of one step, so launch counts scaled up from windows are far off. A
 * stretch holds many steps, and is cut to whole ones where it can be. */
#ifndef BANKWATCH_STRETCH_H
#define BANKWATCH_STRETCH_H

#include "pace.h"
#include "trace.h"

/* What tracing adds to each launch even of a job whose host is far ahead of its GPU. */
#define TRACING_NS_A_LAUNCH 1000

/* Owns `sums.kernels`. The symbols stay the trace's. */
struct stretch {
    struct batch_stretch sums; /* its `span_ns` is 0 if no launch began in it */
    int64_t start_ns;          /* on the wall clock */
    size_t launches, calls;    /* a call makes one launch, or a graph's */
};

/* Of the launches between the two times. `trace` has been through trace_select. False without
 * memory. Either way the caller calls stretch_free. */
bool stretch_make(struct stretch *stretch, const struct trace *trace, int64_t from_ns,
                  int64_t until_ns);

/* Tracing slows the host's calls, and where the GPU waits for those, it adds idle time. This gives
 * the stretch the idle time that it would have had at the job's untraced pace, if that is known
 * well enough and the job seems to have been doing the same. If not, it adds to the uncertainty. */
void stretch_set_pace(struct stretch *stretch, const struct pace *pace);

/* The time in its kernels, spread over a few buckets by their symbols. */
#define STRETCH_MIX_BUCKETS 64
struct stretch_mix {
    double shares[STRETCH_MIX_BUCKETS];
};
struct stretch_mix stretch_mix_of(const struct stretch *stretch);

/* From 0 for two that spend their time alike, to 1 for two with nothing in common. */
double stretch_mix_distance(const struct stretch_mix *a, const struct stretch_mix *b);

void stretch_free(struct stretch *stretch);

#endif
