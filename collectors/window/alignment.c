#include "alignment.h"

#include <math.h>

#define STEP_NS 250
#define HARMLESS_NS 750
#define FARTHEST_NS 16000

/* With less of the traffic outside launches, no neighbour gets enough of it to matter. */
#define HARMLESS_SHARE 0.002

static double wavefronts_of(const struct sample *sample)
{
    return (double)sample->counts[LOAD_WAVEFRONTS] + (double)sample->counts[STORE_WAVEFRONTS];
}

/* Takes each sample's traffic to be even over its time. `*index` only moves on, so calls must come
 * in the order of their times. */
static double wavefronts_between(const struct samples *samples, size_t *index, int64_t start_ns,
                                 int64_t end_ns)
{
    double wavefronts = 0;
    while (*index < samples->count && samples->items[*index].end_ns <= start_ns)
        ++*index;
    for (size_t i = *index; i < samples->count && samples->items[i].start_ns < end_ns; i++) {
        const struct sample *sample = &samples->items[i];
        int64_t from_ns = sample->start_ns > start_ns ? sample->start_ns : start_ns;
        int64_t until_ns = sample->end_ns < end_ns ? sample->end_ns : end_ns;
        if (until_ns > from_ns)
            wavefronts += wavefronts_of(sample) * (double)(until_ns - from_ns) /
                          (double)(sample->end_ns - sample->start_ns);
    }
    return wavefronts;
}

static double wavefronts_in_gaps(const struct samples *samples, const struct trace *trace,
                                 int64_t shift_ns)
{
    double wavefronts = 0;
    size_t index = 1; /* the first sample is never used */
    int64_t busy_until_ns = trace->launches[0].end_ns;
    for (size_t i = 1; i < trace->launch_count; i++) {
        const struct launch *launch = &trace->launches[i];
        if (!launch->uses_shared)
            continue;
        if (launch->start_ns > busy_until_ns)
            wavefronts += wavefronts_between(samples, &index, busy_until_ns + shift_ns,
                                             launch->start_ns + shift_ns);
        if (launch->end_ns > busy_until_ns)
            busy_until_ns = launch->end_ns;
    }
    return wavefronts;
}

bool alignment_holds(const struct samples *samples, const struct trace *trace)
{
    double total = 0, near = INFINITY, far = INFINITY;
    if (trace->launch_count < 2)
        return true;
    for (size_t i = 1; i < samples->count; i++)
        total += wavefronts_of(&samples->items[i]);
    for (int64_t shift_ns = -FARTHEST_NS; shift_ns <= FARTHEST_NS; shift_ns += STEP_NS) {
        double *least = shift_ns < -HARMLESS_NS || shift_ns > HARMLESS_NS ? &far : &near;
        *least = fmin(*least, wavefronts_in_gaps(samples, trace, shift_ns));
    }
    return near <= HARMLESS_SHARE * total || near <= 2 * far;
}
