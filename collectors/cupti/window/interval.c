#include "interval.h"

#include <math.h>

/* The fewest samples to a launch, in windows that go by time and by number. */
#define SAMPLES_BY_TIME 4
#define SAMPLES_BY_NUMBER 8

#define FADING 0.5

/* The share of the time, or of the launches, that may need a finer interval than the one chosen. */
#define NEGLECTED_SHARE 0.05

/* Keeps batches small where a job makes many launches that need no fine interval. */
#define WANTED_LAUNCHES 4000

static int step_at_most(double interval_ns)
{
    int step = 0;
    while (step + 1 < INTERVAL_STEPS && (FINEST_INTERVAL_NS << (step + 1)) <= interval_ns)
        step++;
    return step;
}

static double idle_ns_after(const struct trace *trace, size_t index)
{
    for (size_t i = index + 1; i < trace->launch_count; i++)
        if (trace->launches[i].uses_shared)
            return (double)(trace->launches[i].start_ns - trace->launches[index].end_ns);
    return INFINITY;
}

void interval_learn(struct interval_history *history, const struct trace *trace)
{
    if (trace->launch_count == 0)
        return;
    for (int step = 0; step < INTERVAL_STEPS; step++) {
        history->busy_ns[step] *= FADING;
        history->launches[step] *= FADING;
    }
    double before_ns = INFINITY;
    for (size_t i = 0; i < trace->launch_count; i++) {
        const struct launch *launch = &trace->launches[i];
        if (!launch->uses_shared)
            continue;
        /* However short, a launch is alone in its samples if an interval fits on either side. */
        double duration_ns = (double)(launch->end_ns - launch->start_ns);
        double after_ns = idle_ns_after(trace, i);
        double apart_ns = fmin(before_ns, after_ns);
        history->busy_ns[step_at_most(fmax(duration_ns / SAMPLES_BY_TIME, apart_ns))] +=
            duration_ns;
        history->launches[step_at_most(fmax(duration_ns / SAMPLES_BY_NUMBER, apart_ns))]++;
        before_ns = after_ns;
    }
    int64_t span_ns = trace->launches[trace->launch_count - 1].end_ns - trace->launches[0].start_ns;
    history->launches_per_ns = (double)(trace->launch_count - 1) / (double)(span_ns + 1);
}

static int first_needed_step(const double weights[INTERVAL_STEPS], int if_none)
{
    double total = 0, finer = 0;
    for (int step = 0; step < INTERVAL_STEPS; step++)
        total += weights[step];
    for (int step = 0; step < INTERVAL_STEPS; step++) {
        finer += weights[step];
        if (finer > NEGLECTED_SHARE * total)
            return step;
    }
    return if_none;
}

int64_t interval_choose(struct interval_history *history)
{
    bool by_number = ++history->windows % 3 == 0;
    int step = first_needed_step(by_number ? history->launches : history->busy_ns, 0);
    if (history->launches_per_ns > 0) {
        int most = step_at_most(WANTED_LAUNCHES / history->launches_per_ns / WINDOW_SAMPLES);
        step = step < most ? step : most;
    }
    return (int64_t)FINEST_INTERVAL_NS << step;
}

size_t interval_fitting_samples(const struct samples *samples, const struct trace *trace)
{
    struct interval_history seen = {0};
    interval_learn(&seen, trace);
    int64_t right_ns = FINEST_INTERVAL_NS << first_needed_step(seen.busy_ns, INTERVAL_STEPS - 1);
    if (right_ns < samples->finest_interval_ns)
        right_ns = samples->finest_interval_ns;
    if (samples->interval_ns <= 2 * right_ns)
        return samples->count;
    size_t fitting = (size_t)(WINDOW_SAMPLES * right_ns / samples->interval_ns);
    return fitting < samples->count ? fitting : samples->count;
}
