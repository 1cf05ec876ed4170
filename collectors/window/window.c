#include "window.h"

#include <math.h>
#include <stdlib.h>

#include "interval.h"
#include "split.h"
#include "time_split.h"

/* Where each counter goes in a row. */
#define NO_COLUMN COLUMN_COUNT
static const enum batch_column counter_columns[][COUNTER_COUNT] = {
    [COUNTED_LOADS_AND_STORES] = {COLUMN_LOAD_CONFLICTS, COLUMN_STORE_CONFLICTS,
                                  COLUMN_LOAD_WAVEFRONTS, COLUMN_STORE_WAVEFRONTS},
    [COUNTED_ALL_TRAFFIC] = {COLUMN_ALL_CONFLICTS, NO_COLUMN, COLUMN_ALL_WAVEFRONTS, NO_COLUMN},
    [COUNTED_NOTHING] = {NO_COLUMN, NO_COLUMN, NO_COLUMN, NO_COLUMN},
};

enum counter window_counter_of(enum counted counted, enum batch_column column)
{
    int counter = 0;
    while (counter + 1 < COUNTER_COUNT && counter_columns[counted][counter] != column)
        counter++;
    return (enum counter)counter;
}

static void set_counts(struct batch_launch *row, enum counted counted,
                       const int64_t counts[COUNTER_COUNT])
{
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        if (counter_columns[counted][counter] != NO_COLUMN)
            row->cells[counter_columns[counted][counter]] = counts[counter];
}

static uint32_t count_columns(enum counted counted)
{
    uint32_t columns = 0;
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        if (counter_columns[counted][counter] != NO_COLUMN)
            columns |= COLUMN_BIT(counter_columns[counted][counter]);
    return columns;
}

static bool is_usable(const struct sample *sample)
{
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        if (sample->counts[counter] < 0)
            return false;
    return sample->start_ns > 0 && sample->end_ns > sample->start_ns;
}

/* How many samples, from the first, follow each other without a hole. Now and then a whole window
 * comes back with zeros for timestamps and counts; that must not read as "no conflicts". */
static size_t count_usable(const struct sample *samples, size_t sample_count)
{
    size_t count = 0;
    while (count < sample_count && is_usable(&samples[count]) &&
           (count == 0 || samples[count].start_ns == samples[count - 1].end_ns))
        count++;
    return count;
}

static size_t count_within_limit(const struct sample *samples, size_t count,
                                 const struct trace *trace)
{
    size_t launches = 0;
    for (size_t i = 0; count > 0 && i < trace->launch_count; i++) {
        if (trace->launches[i].end_ns > samples[0].start_ns && ++launches > WINDOW_MAX_LAUNCHES) {
            while (count > 0 && samples[count - 1].end_ns > trace->launches[i].start_ns)
                count--;
            break;
        }
    }
    return count;
}

/* Traffic before the first traced launch means that the GPU was still working off launches queued
 * earlier. That time must not count as idle, so all but its last samples are dropped; those stay,
 * for attribution to see what may reach into the first launch. Returns how many to drop. */
static size_t count_untraced(const struct sample *samples, size_t count, const struct trace *trace)
{
    const size_t kept = 3; /* two, and one that the clocks' slack may give to the launch */
    int64_t first_ns = trace->launch_count > 0 ? trace->launches[0].start_ns : INT64_MAX;
    size_t before = 0;
    while (before < count && samples[before].end_ns <= first_ns)
        before++;
    for (size_t i = 0; i + kept < before; i++)
        if (samples[i].counts[LOAD_WAVEFRONTS] + samples[i].counts[STORE_WAVEFRONTS] > 0)
            return before - kept;
    return 0;
}

static void describe_samples(struct window *window, const struct sample *samples, size_t count)
{
    double cycles = 0;
    window->start_ns = window->origin_ns = samples[0].start_ns;
    window->end_ns = samples[count - 1].end_ns;
    for (size_t i = 0; i < count; i++)
        cycles += (double)samples[i].cycles;
    window->clock_mhz =
        cycles > 0 ? round(1e3 * cycles / (double)(window->end_ns - window->start_ns)) : NAN;
}

/* A view of the launches that can touch the window. A trace may be many times as long. */
static struct trace launches_near(const struct window *window, struct trace trace)
{
    for (; trace.launch_count > 0 && trace.launches->end_ns <= window->start_ns; trace.launches++)
        trace.launch_count--;
    while (trace.launch_count > 0 &&
           trace.launches[trace.launch_count - 1].start_ns >= window->end_ns + CLOCK_SLACK_NS)
        trace.launch_count--;
    return trace;
}

static void add_row(struct window *window, size_t kernel, const struct launch *launch,
                    const struct attribution *result, struct batch_launch row)
{
    /* The launches are sorted, so only the first row can move the origin. */
    if (launch->start_ns < window->origin_ns)
        window->origin_ns = launch->start_ns;
    row.cells[COLUMN_KERNEL] = (int64_t)kernel;
    row.cells[COLUMN_START_NS] = launch->start_ns - window->origin_ns;
    row.cells[COLUMN_DURATION_NS] = launch->end_ns - launch->start_ns;
    row.cells[COLUMN_MEASURED_NS] = result->covered_ns;
    set_counts(&row, window->counted, result->counts);
    window->rows[window->row_count++] = row;
}

/* `entries` has a zero for each of the trace's kernels, and gets its place in the window's plus 1.
 * A cut launch counts for the part of it that was seen, which keeps long kernels unbiased. */
static void add_rows(struct window *window, const struct trace *trace,
                     const struct attribution *results, const struct batch_launch *by_time,
                     size_t *entries, int64_t stands_for_ns)
{
    double scale = fmax((double)stands_for_ns / (double)(window->end_ns - window->start_ns), 1);
    for (size_t i = 0; i < trace->launch_count; i++) {
        const struct launch *launch = &trace->launches[i];
        window->outcomes[results[i].outcome]++;
        if (results[i].outcome == OUTCOME_OUTSIDE)
            continue;
        if (entries[launch->kernel] == 0) {
            window->kernels[window->kernel_count] = trace->kernels[launch->kernel];
            window->kernels[window->kernel_count].represents = 0;
            entries[launch->kernel] = ++window->kernel_count;
        }
        size_t entry = entries[launch->kernel] - 1;
        window->kernels[entry].represents +=
            scale * (double)results[i].covered_ns / (double)(launch->end_ns - launch->start_ns);
        add_row(window, entry, launch, &results[i],
                results[i].outcome == OUTCOME_PREEMPTED ? batch_launch_unmeasured() : by_time[i]);
    }
}

static enum window_status fill(struct window *window, const struct sample *samples,
                               size_t sample_count, const struct trace *trace,
                               int64_t stands_for_ns)
{
    struct trace near = launches_near(window, *trace);
    size_t most_rows =
        near.launch_count < WINDOW_MAX_LAUNCHES ? near.launch_count : WINDOW_MAX_LAUNCHES;
    struct attribution *results = calloc(near.launch_count + 1, sizeof *results);
    struct batch_launch *by_time = calloc(near.launch_count + 1, sizeof *by_time);
    for (size_t i = 0; by_time && i < near.launch_count; i++)
        by_time[i] = batch_launch_unmeasured();
    size_t *entries = calloc(near.kernel_count + 1, sizeof *entries);
    window->kernels = calloc(near.kernel_count + 1, sizeof *window->kernels);
    window->rows = calloc(most_rows + 1, sizeof *window->rows);
    bool joined = results && by_time && entries && window->kernels && window->rows &&
                  attribute_samples(samples, sample_count, &near, results) &&
                  time_split(samples, sample_count, &near, window->columns_by_time, by_time);
    if (joined)
        add_rows(window, &near, results, by_time, entries, stands_for_ns);
    else
        window_free(window);
    free(results);
    free(by_time);
    free(entries);
    return joined ? WINDOW_OK : WINDOW_NO_MEMORY;
}

enum window_status window_join(struct window *window, const struct samples *raw,
                               const struct trace *trace, int64_t stands_for_ns)
{
    *window = (struct window){.counted = raw->counted, .columns_by_time = raw->columns_by_time};
    if (raw->count < 2)
        return WINDOW_BAD_SAMPLES;
    /* The first spans everything since the counters were configured. */
    const struct sample *samples = raw->items + 1;
    size_t sample_count = count_usable(samples, interval_fitting_samples(raw, trace) - 1);
    sample_count = count_within_limit(samples, sample_count, trace);
    if (sample_count == 0)
        return WINDOW_BAD_SAMPLES;
    size_t untraced = count_untraced(samples, sample_count, trace);
    window->began_untraced = untraced > 0;
    samples += untraced;
    sample_count -= untraced;
    describe_samples(window, samples, sample_count);
    return fill(window, samples, sample_count, trace, stands_for_ns);
}

enum window_status window_of_durations(struct window *window, const struct trace *trace,
                                       int64_t start_ns, int64_t end_ns, int64_t stands_for_ns)
{
    *window = (struct window){.counted = COUNTED_NOTHING};
    /* Until the first traced launch, the GPU may have been working off earlier ones. */
    if (trace->launch_count > 0 && trace->launches[0].start_ns > start_ns) {
        start_ns = trace->launches[0].start_ns;
        window->began_untraced = start_ns >= end_ns;
    }
    if (start_ns >= end_ns)
        return WINDOW_OK;
    /* One sample in which nothing was counted gives each launch the time that it spent inside. */
    struct sample whole = {.start_ns = start_ns, .end_ns = end_ns};
    struct trace near =
        launches_near(&(struct window){.start_ns = start_ns, .end_ns = end_ns}, *trace);
    if (near.launch_count > WINDOW_MAX_LAUNCHES)
        whole.end_ns = near.launches[WINDOW_MAX_LAUNCHES].start_ns;
    if (whole.end_ns <= whole.start_ns)
        return WINDOW_BAD_SAMPLES;
    describe_samples(window, &whole, 1);
    return fill(window, &whole, 1, trace, stands_for_ns);
}

void window_fill_batch(const struct window *window, struct batch *batch)
{
    batch->columns = COLUMN_BIT(COLUMN_KERNEL) | COLUMN_BIT(COLUMN_START_NS) |
                     COLUMN_BIT(COLUMN_DURATION_NS) | COLUMN_BIT(COLUMN_MEASURED_NS) |
                     count_columns(window->counted) | window->columns_by_time;
    batch->source.clock_mhz = window->clock_mhz;
    batch->kernels = window->kernels;
    batch->kernel_count = window->kernel_count;
    batch->launches = window->rows;
    batch->launch_count = window->row_count;
}

void window_free(struct window *window)
{
    free(window->kernels);
    free(window->rows);
    *window = (struct window){0};
}
