#include "interval.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLES_PER_LAUNCH 8
#define FADING 0.5

/* The share of the time, or of the launches, that may need a finer interval than the one chosen. */
#define NEGLECTED_SHARE 0.05

/* A kernel that holds this share of a trace's time is a part of the job's step. */
#define MATTERING_SHARE 0.01

/* Keeps batches small where a job makes many launches that need no fine interval. */
#define WANTED_LAUNCHES 4000

int interval_step_at_most(double interval_ns)
{
    int step = 0;
    while (step + 1 < INTERVAL_STEPS && (FINEST_INTERVAL_NS << (step + 1)) <= interval_ns)
        step++;
    return step;
}

/* However short, a launch is alone in its samples if an interval fits on either side. */
static void tally_steps(const struct trace *trace, bool only_shared, double busy_ns[INTERVAL_STEPS],
                        double launches[INTERVAL_STEPS])
{
    const struct launch *launch = trace->launches, *end = launch + trace->launch_count, *next;
    for (double before_ns = INFINITY; launch < end; launch = next) {
        for (next = launch + 1; next < end && only_shared && !next->uses_shared;)
            next++;
        if (only_shared && !launch->uses_shared)
            continue;
        double duration_ns = (double)(launch->end_ns - launch->start_ns);
        double after_ns = next < end ? (double)(next->start_ns - launch->end_ns) : INFINITY;
        int step = interval_step_at_most(
            fmax(duration_ns / SAMPLES_PER_LAUNCH, fmin(before_ns, after_ns)));
        busy_ns[step] += duration_ns;
        launches[step]++;
        before_ns = after_ns;
    }
}

/* How often the seldomest kernel that matters was launched. INFINITY without one, or memory. */
static double fewest_launches(const struct trace *trace, double span_ns)
{
    double fewest = INFINITY;
    struct {
        double launches, busy_ns;
    } *kernels = calloc(trace->kernel_count + 1, sizeof *kernels);
    for (size_t i = 0; kernels && i < trace->launch_count; i++) {
        const struct launch *launch = &trace->launches[i];
        kernels[launch->kernel].launches++;
        if (launch->uses_shared)
            kernels[launch->kernel].busy_ns += (double)(launch->end_ns - launch->start_ns);
    }
    for (size_t i = 0; kernels && i < trace->kernel_count; i++)
        if (kernels[i].busy_ns > MATTERING_SHARE * span_ns)
            fewest = fmin(fewest, kernels[i].launches);
    free(kernels);
    return fewest;
}

void interval_learn(struct interval_history *history, const struct trace *trace)
{
    if (trace->launch_count == 0)
        return;
    for (int step = 0; step < INTERVAL_STEPS; step++) {
        history->busy_ns[step] *= FADING;
        history->launches[step] *= FADING;
        history->any_busy_ns[step] *= FADING;
    }
    tally_steps(trace, true, history->busy_ns, history->launches);
    tally_steps(trace, false, history->any_busy_ns, (double[INTERVAL_STEPS]){0});
    int64_t span_ns = trace->launches[trace->launch_count - 1].end_ns - trace->launches[0].start_ns;
    history->launches_per_ns = (double)(trace->launch_count - 1) / (double)(span_ns + 1);
    history->step_ns =
        fmax(FADING * history->step_ns, (double)span_ns / fewest_launches(trace, (double)span_ns));
}

static int first_needed_step(const double weights[INTERVAL_STEPS], double neglected_share,
                             int if_none)
{
    double total = 0, finer = 0;
    for (int step = 0; step < INTERVAL_STEPS; step++)
        total += weights[step];
    for (int step = 0; step < INTERVAL_STEPS; step++) {
        finer += weights[step];
        if (finer > neglected_share * total)
            return step;
    }
    return if_none;
}

/* Half the samples to a launch blur more launches. That is worth it only to see more of a job's
 * step, and not where launches are too short as it is. */
static int step_by_time(const struct interval_history *history, int if_none, int coarsest)
{
    int step = first_needed_step(history->busy_ns, NEGLECTED_SHARE, if_none);
    step = step < coarsest ? step : coarsest;
    if (step == 0 || step >= INTERVAL_STEPS - 1)
        return step;
    bool sees_part = history->step_ns > (double)WINDOW_SAMPLES * (FINEST_INTERVAL_NS << step);
    return sees_part ? step + 1 : step;
}

int64_t interval_choose(struct interval_history *history)
{
    int of_most = first_needed_step(history->any_busy_ns, 0.5, 0);
    int of_units = interval_step_at_most(UNITS_INTERVAL_NS),
        coarsest = of_most > 0 ? of_most : of_units;
    unsigned turn = ++history->windows % 3;
    int step = turn == 0 ? first_needed_step(history->launches, NEGLECTED_SHARE, of_most)
                         : step_by_time(history, of_most, coarsest);
    if (turn == 0 && step > coarsest)
        step = coarsest;
    if (turn == 2 && step < of_units && of_most >= of_units)
        step = of_units;
    if (history->launches_per_ns > 0) {
        int most =
            interval_step_at_most(WANTED_LAUNCHES / history->launches_per_ns / WINDOW_SAMPLES);
        step = step < most ? step : most;
    }
    return (int64_t)FINEST_INTERVAL_NS << step;
}

size_t interval_fitting_samples(const struct samples *samples, const struct trace *trace)
{
    struct interval_history seen = {0};
    interval_learn(&seen, trace);
    int64_t right_ns = FINEST_INTERVAL_NS
                       << step_by_time(&seen, INTERVAL_STEPS - 1, INTERVAL_STEPS - 1);
    if (right_ns < samples->finest_interval_ns)
        right_ns = samples->finest_interval_ns;
    if (samples->interval_ns <= 2 * right_ns)
        return samples->count;
    size_t fitting = (size_t)(WINDOW_SAMPLES * right_ns / samples->interval_ns);
    return fitting < samples->count ? fitting : samples->count;
}
