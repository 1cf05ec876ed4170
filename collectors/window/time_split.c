#include "time_split.h"

#include <math.h>
#include <stdlib.h>

static double overlap_ns(const struct launch *launch, const struct sample *sample)
{
    int64_t from_ns = launch->start_ns > sample->start_ns ? launch->start_ns : sample->start_ns;
    int64_t until_ns = launch->end_ns < sample->end_ns ? launch->end_ns : sample->end_ns;
    return (double)(until_ns - from_ns);
}

/* The launches are sorted by start, so each one's first sample is no earlier than the last one's.
 */
static size_t first_sample(const struct sample *samples, size_t count, size_t from,
                           const struct launch *launch)
{
    while (from < count && samples[from].end_ns <= launch->start_ns)
        from++;
    return from;
}

static int64_t share_of(const struct launch *launch, const struct sample *samples,
                        const double *busy_ns, size_t count, int column)
{
    double total = 0;
    size_t i = 0;
    for (; i < count && samples[i].start_ns < launch->end_ns; i++) {
        if (samples[i].cells[column] == NOT_MEASURED)
            return NOT_MEASURED;
        total += (double)samples[i].cells[column] * overlap_ns(launch, &samples[i]) / busy_ns[i];
    }
    return i > 0 ? llround(total) : NOT_MEASURED;
}

bool time_split(const struct sample *samples, size_t sample_count, const struct trace *trace,
                uint32_t columns, struct batch_launch *rows)
{
    double *busy_ns = calloc(sample_count + 1, sizeof *busy_ns);
    if (!busy_ns)
        return false;
    for (size_t i = 0, first = 0; i < trace->launch_count; i++) {
        const struct launch *launch = &trace->launches[i];
        first = first_sample(samples, sample_count, first, launch);
        for (size_t j = first; j < sample_count && samples[j].start_ns < launch->end_ns; j++)
            busy_ns[j] += overlap_ns(launch, &samples[j]);
    }
    for (size_t i = 0, first = 0; i < trace->launch_count; i++) {
        first = first_sample(samples, sample_count, first, &trace->launches[i]);
        for (int column = 0; column < COLUMN_COUNT; column++)
            if (columns & COLUMN_BIT(column))
                rows[i].cells[column] = share_of(&trace->launches[i], samples + first,
                                                 busy_ns + first, sample_count - first, column);
    }
    free(busy_ns);
    return true;
}
