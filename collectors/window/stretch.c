#include "stretch.h"

#include <math.h>
#include <stdlib.h>

#include "hash.h"
#include "steps.h"

/* The most that tracing is taken to add to a launch. Paces further apart are of different work. */
#define MOST_ADDED_NS_A_LAUNCH 10000
#define FEWEST_STEPS_OF_PACE 8

/* A launch's start, or its end. */
struct edge {
    int64_t time_ns;
    uint32_t kernel;
    int32_t change; /* of the number of kernels that run */
};

static int compare_edges(const void *left, const void *right)
{
    return ORDER_OF(((const struct edge *)left)->time_ns, ((const struct edge *)right)->time_ns);
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : value > most ? most : value;
}

/* `fair_ns` is a clock that runs at 1/n while n kernels do, so a launch's part of the time is what
 * that clock gains between its edges. */
static bool add_busy_times(const struct trace *trace, int64_t from_ns, int64_t until_ns,
                           double *busy_ns)
{
    struct edge *edges = calloc(2 * trace->launch_count + 1, sizeof *edges);
    if (!edges)
        return false;
    for (size_t i = 0; i < trace->launch_count; i++) {
        const struct launch *each = &trace->launches[i];
        edges[2 * i] = (struct edge){clamp(each->start_ns, from_ns, until_ns), each->kernel, 1};
        edges[2 * i + 1] = (struct edge){clamp(each->end_ns, from_ns, until_ns), each->kernel, -1};
    }
    qsort(edges, 2 * trace->launch_count, sizeof *edges, compare_edges);
    double fair_ns = 0;
    int64_t running = 0;
    for (const struct edge *edge = edges; edge < edges + 2 * trace->launch_count; edge++) {
        if (running > 0)
            fair_ns += (double)(edge->time_ns - edge[-1].time_ns) / (double)running;
        running += edge->change;
        busy_ns[edge->kernel] -= edge->change * fair_ns;
    }
    free(edges);
    return true;
}

/* A view of the launches that began between the two times. */
static struct trace launches_between(struct trace trace, int64_t from_ns, int64_t until_ns)
{
    for (; trace.launch_count > 0 && trace.launches->start_ns < from_ns; trace.launches++)
        trace.launch_count--;
    while (trace.launch_count > 0 && trace.launches[trace.launch_count - 1].start_ns >= until_ns)
        trace.launch_count--;
    return trace;
}

/* A kernel that reaches in from before has its time counted, but no launch. If it has no other, it
 * is given one, since its time must not pass for idle. */
static bool sum_up(struct stretch *stretch, const struct trace *trace, int64_t from_ns,
                   int64_t until_ns)
{
    struct trace inside = launches_between(*trace, from_ns, until_ns);
    struct stretch_kernel *kernels = calloc(trace->kernel_count + 1, sizeof *kernels);
    double *busy_ns = calloc(trace->kernel_count + 1, sizeof *busy_ns);
    *stretch = (struct stretch){.sums = {.kernels = kernels}, from_ns, inside.launch_count, 0};
    bool has_memory = kernels && busy_ns && add_busy_times(trace, from_ns, until_ns, busy_ns);
    for (size_t i = 0; has_memory && i < inside.launch_count; i++) {
        kernels[inside.launches[i].kernel].launches++;
        stretch->calls += !inside.launches[i].follows_in_graph;
    }
    stretch->sums.span_ns = stretch->sums.idle_ns = until_ns - from_ns;
    for (size_t i = 0; has_memory && i < trace->kernel_count; i++) {
        struct stretch_kernel sums = {trace->kernels[i], kernels[i].launches,
                                      clamp(llround(busy_ns[i]), 0, stretch->sums.idle_ns)};
        sums.launches += sums.launches == 0 && sums.busy_ns > 0;
        stretch->sums.idle_ns -= sums.busy_ns;
        if (sums.launches > 0)
            kernels[stretch->sums.kernel_count++] = sums;
    }
    free(busy_ns);
    return has_memory;
}

/* Without steps, the two halves show how much depends on where the stretch was cut. */
static bool compare_halves(struct stretch *stretch, const struct trace *trace)
{
    struct stretch early = {0}, late = {0};
    int64_t span_ns = stretch->sums.span_ns, middle_ns = stretch->start_ns + span_ns / 2;
    bool has_memory = sum_up(&early, trace, stretch->start_ns, middle_ns) &&
                      sum_up(&late, trace, middle_ns, stretch->start_ns + span_ns);
    if (has_memory) {
        struct stretch_mix before = stretch_mix_of(&early), after = stretch_mix_of(&late);
        double of_busy = fabs((double)(early.sums.idle_ns - late.sums.idle_ns)) /
                         fmax(1, (double)(span_ns - stretch->sums.idle_ns));
        double of_mix = stretch_mix_distance(&before, &after) / 2;
        stretch->sums.uncertainty =
            fmin(1, hypot(hypot(of_busy, of_mix), 1 / (double)stretch->launches));
    }
    stretch_free(&early);
    stretch_free(&late);
    return has_memory;
}

bool stretch_make(struct stretch *stretch, const struct trace *trace, int64_t from_ns,
                  int64_t until_ns)
{
    *stretch = (struct stretch){0};
    struct trace inside = launches_between(*trace, from_ns, until_ns);
    if (inside.launch_count == 0)
        return true;
    struct steps steps = steps_find(&inside, until_ns - from_ns);
    if (steps.count == 0) {
        /* Until the first traced launch, the GPU may have been working off earlier ones. */
        from_ns = clamp(trace->launches->start_ns, from_ns, until_ns);
        return sum_up(stretch, trace, from_ns, until_ns) && compare_halves(stretch, trace);
    }
    if (!sum_up(stretch, trace, inside.launches[steps.first].start_ns,
                inside.launches[steps.end].start_ns))
        return false;
    stretch->sums.steps = (int64_t)steps.count;
    stretch->sums.uncertainty = fmin(1, steps.uncertainty);
    return true;
}

void stretch_set_pace(struct stretch *stretch, const struct pace *pace)
{
    struct batch_stretch *sums = &stretch->sums;
    double launches = (double)stretch->launches, span_ns = (double)sums->span_ns;
    double added_ns = span_ns - (double)stretch->calls / pace->calls_per_ns;
    if (sums->steps == 0 || sums->span_ns / sums->steps * FEWEST_STEPS_OF_PACE >= pace->span_ns ||
        stretch->calls == 0 || fabs(added_ns) > MOST_ADDED_NS_A_LAUNCH * launches) {
        double doubt_ns = fmin((double)sums->idle_ns, TRACING_NS_A_LAUNCH * launches);
        sums->uncertainty = fmin(1, hypot(sums->uncertainty, doubt_ns / span_ns));
        return;
    }
    int64_t taken_ns = clamp(llround(added_ns), INT64_MIN, sums->idle_ns);
    sums->idle_ns -= taken_ns;
    sums->span_ns -= taken_ns;
    sums->uncertainty = fmin(1, fmax(sums->uncertainty, pace->uncertainty));
}

struct stretch_mix stretch_mix_of(const struct stretch *stretch)
{
    struct stretch_mix mix = {0};
    const struct batch_stretch *sums = &stretch->sums;
    for (const struct stretch_kernel *each = sums->kernels;
         each < sums->kernels + sums->kernel_count; each++)
        mix.shares[hash_mix(hash_text(HASH_START, each->kernel.symbol)) % STRETCH_MIX_BUCKETS] +=
            (double)each->busy_ns / fmax(1, (double)(sums->span_ns - sums->idle_ns));
    return mix;
}

double stretch_mix_distance(const struct stretch_mix *a, const struct stretch_mix *b)
{
    double common = 0;
    for (size_t i = 0; i < STRETCH_MIX_BUCKETS; i++)
        common += fmin(a->shares[i], b->shares[i]);
    return fmax(0, 1 - common);
}

void stretch_free(struct stretch *stretch)
{
    free((void *)stretch->sums.kernels);
    *stretch = (struct stretch){0};
}
