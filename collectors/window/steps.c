#include "steps.h"

#include <math.h>
#include <stdlib.h>

#define FEWEST_STEPS 2
#define MOST_MARKERS 16       /* shapes that are tried */
#define MOST_MARKS_A_STEP 256 /* launches of the marker */

/* Streams that run side by side move a few launches across a mark, and some steps also log. */
#define SLACK_LAUNCHES 2
#define SLACK_SHARE 0.02
#define REGULAR_SHARE 0.75

struct shape {
    uint32_t kernel;
    size_t launches;
    int64_t first_ns, last_ns;
};

static int compare_launches(const void *left, const void *right)
{
    const struct shape *a = left, *b = right;
    return a->launches != b->launches ? ORDER_OF(a->launches, b->launches)
                                      : ORDER_OF(a->first_ns, b->first_ns);
}

/* Whether as many launches follow each mark as follow the one `period` marks on. */
static bool repeats_after(const size_t *marks, size_t count, size_t period)
{
    size_t compared = count - 1 - period, alike = 0;
    for (size_t i = 0; i < compared; i++) {
        double before = (double)(marks[i + 1] - marks[i]);
        double after = (double)(marks[i + period + 1] - marks[i + period]);
        alike += fabs(after - before) <= fmin(SLACK_LAUNCHES, before / 8) + SLACK_SHARE * before;
    }
    return (double)alike >= REGULAR_SHARE * (double)compared;
}

static struct steps steps_between(const struct launch *launches, const size_t *marks, size_t count,
                                  size_t period)
{
    struct steps steps = {(count - 1) / period, marks[0], marks[(count - 1) / period * period], 0};
    double number = (double)steps.count, squares = 0;
    double mean_ns = (double)(launches[steps.end].start_ns - launches[marks[0]].start_ns) / number;
    for (const size_t *mark = marks; *mark < steps.end; mark += period)
        squares +=
            pow((double)(launches[mark[period]].start_ns - launches[*mark].start_ns) - mean_ns, 2);
    steps.uncertainty = sqrt(squares / (number - 1) / number) / mean_ns;
    return steps;
}

static struct steps steps_marked_by(const struct trace *trace, uint32_t kernel, size_t *marks)
{
    size_t count = 0;
    for (size_t i = 0; i < trace->launch_count; i++)
        if (trace->launches[i].kernel == kernel)
            marks[count++] = i;
    for (size_t period = 1; period <= MOST_MARKS_A_STEP && period * FEWEST_STEPS < count; period++)
        if (repeats_after(marks, count, period))
            return steps_between(trace->launches, marks, count, period);
    return (struct steps){0};
}

static struct steps try_markers(const struct trace *trace, const struct shape *shapes,
                                size_t *marks, int64_t half_ns)
{
    const struct launch *launches = trace->launches;
    for (size_t i = 0, tried = 0; i < trace->kernel_count && tried < MOST_MARKERS; i++) {
        if (shapes[i].launches <= FEWEST_STEPS || shapes[i].last_ns - shapes[i].first_ns <= half_ns)
            continue;
        tried++;
        struct steps steps = steps_marked_by(trace, shapes[i].kernel, marks);
        if (launches[steps.end].start_ns - launches[steps.first].start_ns > half_ns)
            return steps;
    }
    return (struct steps){0};
}

struct steps steps_find(const struct trace *trace, int64_t span_ns)
{
    struct steps steps = {0};
    struct shape *shapes = calloc(trace->kernel_count + 1, sizeof *shapes);
    size_t *marks = calloc(trace->launch_count + 1, sizeof *marks);
    if (shapes && marks) {
        for (size_t i = 0; i < trace->launch_count; i++) {
            const struct launch *launch = &trace->launches[i];
            struct shape *shape = &shapes[launch->kernel];
            *shape = (struct shape){launch->kernel, shape->launches + 1,
                                    shape->launches ? shape->first_ns : launch->start_ns,
                                    launch->start_ns};
        }
        qsort(shapes, trace->kernel_count, sizeof *shapes, compare_launches);
        steps = try_markers(trace, shapes, marks, span_ns / 2);
    }
    free(shapes);
    free(marks);
    return steps;
}
