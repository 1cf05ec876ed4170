#include "time_split.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_OWN_SHARE 0.5 /* of a launch's time */

struct part {
    size_t first, end; /* the samples that the launch touches */
    double own_ns, covered_ns;
    double rate; /* of the column at hand, in its own samples */
};

struct work {
    const struct sample *samples;
    size_t sample_count;
    const struct trace *trace;
    struct part *parts; /* one a launch */
    struct {
        size_t launches;
        double busy_ns, claimed;
    } * crowds; /* one a sample */
};

static double overlap_ns(const struct launch *launch, const struct sample *sample)
{
    int64_t from_ns = launch->start_ns > sample->start_ns ? launch->start_ns : sample->start_ns;
    int64_t until_ns = launch->end_ns < sample->end_ns ? launch->end_ns : sample->end_ns;
    return (double)(until_ns - from_ns);
}

/* The launches are sorted by start, so none's first sample is before that of the one before. */
static void find_samples(struct work *work)
{
    for (size_t i = 0, first = 0; i < work->trace->launch_count; i++) {
        const struct launch *launch = &work->trace->launches[i];
        while (first < work->sample_count && work->samples[first].end_ns <= launch->start_ns)
            first++;
        size_t end = first;
        for (; end < work->sample_count && work->samples[end].start_ns < launch->end_ns; end++) {
            work->crowds[end].launches++;
            work->crowds[end].busy_ns += overlap_ns(launch, &work->samples[end]);
        }
        work->parts[i] = (struct part){.first = first, .end = end};
    }
}

static void learn_rate(struct work *work, size_t index, int column)
{
    struct part *part = &work->parts[index];
    double own = 0;
    part->own_ns = part->covered_ns = 0;
    for (size_t i = part->first; i < part->end; i++) {
        const struct sample *sample = &work->samples[i];
        double ns = overlap_ns(&work->trace->launches[index], sample);
        bool is_own = work->crowds[i].launches == 1;
        part->covered_ns += sample->cells[column] == NOT_MEASURED ? INFINITY : ns;
        part->own_ns += is_own ? ns : 0;
        own += is_own ? (double)sample->cells[column] : 0;
    }
    part->rate = own / part->own_ns;
}

/* A launch with no sample of its own is taken to go at the sample's mean rate. */
static double claim_on(const struct work *work, size_t index, size_t sample, int column)
{
    const struct part *part = &work->parts[index];
    double mean = (double)work->samples[sample].cells[column] / work->crowds[sample].busy_ns;
    double rate = part->own_ns > 0 ? part->rate : mean;
    /* Where all claim nothing, the count goes by time. */
    return (fmax(rate, 0) + 1e-9) *
           overlap_ns(&work->trace->launches[index], &work->samples[sample]);
}

static void split_column(struct work *work, int column, struct batch_launch *rows)
{
    for (size_t i = 0; i < work->sample_count; i++)
        work->crowds[i].claimed = 0;
    for (size_t index = 0; index < work->trace->launch_count; index++) {
        learn_rate(work, index, column);
        for (size_t i = work->parts[index].first; i < work->parts[index].end; i++)
            work->crowds[i].claimed += claim_on(work, index, i, column);
    }
    for (size_t index = 0; index < work->trace->launch_count; index++) {
        const struct part *part = &work->parts[index];
        double total = 0;
        for (size_t i = part->first; i < part->end; i++)
            total += (double)work->samples[i].cells[column] * claim_on(work, index, i, column) /
                     work->crowds[i].claimed;
        bool is_known = part->own_ns > 0 && part->own_ns >= LEAST_OWN_SHARE * part->covered_ns;
        rows[index].cells[column] = is_known ? column_round(llround(total)) : NOT_MEASURED;
    }
}

bool time_split(const struct sample *samples, size_t sample_count, const struct trace *trace,
                uint32_t columns, struct batch_launch *rows)
{
    struct work work = {samples, sample_count, trace,
                        calloc(trace->launch_count + 1, sizeof *work.parts),
                        calloc(sample_count + 1, sizeof *work.crowds)};
    bool has_memory = work.parts && work.crowds;
    if (has_memory && columns)
        find_samples(&work);
    for (int column = 0; has_memory && column < COLUMN_COUNT; column++)
        if (columns & COLUMN_BIT(column))
            split_column(&work, column, rows);
    free(work.parts);
    free(work.crowds);
    return has_memory;
}
