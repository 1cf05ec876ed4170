/* Source lines: each one's true wavefronts, and how many of them its addresses' conflicts added.
 *
 * Patched code runs far slower, so rows carry neither times nor counters. Results come by function
 * and not by launch. So they are fetched whenever a symbol returns as another function or with
 * another block, which keeps an autotuner's candidates apart. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "closed_kernels.h"
#include "cubins.h"
#include "line_set.h"
#include "probe.h"
#include "sass.h"
#include "times.h"
#include "trace.h"

/* What belongs to one of the trace's kernels. */
struct shape {
    struct line_set lines;
    CUfunction function; /* of its latest launch */
    bool is_unfetched;   /* it was launched since the last fetch */
};

struct lines {
    const struct probe_needs *needs;
    struct sass sass;
    struct cubins cubins;
    struct trace trace; /* the chosen launches that have not been sent */
    struct shape *shapes;
    size_t shape_count, shape_capacity;
    struct map last_shapes; /* of those that have: a struct batch_kernel for each symbol */
    int64_t time_ns;
    bool latest_is_chosen;
    bool has_skipped;    /* the counts so far may be those of skipped launches */
    char *without_table; /* the first symbol found to have conflicts and no lines */
};

static void *create(const struct probe_needs *needs)
{
    struct lines *lines = calloc(1, sizeof *lines);
    if (lines)
        *lines =
            (struct lines){.needs = needs,
                           .has_skipped = needs->choice->skip > 0,
                           .sass.vendor = needs->vendor,
                           .cubins = {.vendor = needs->vendor, .mutex = PTHREAD_MUTEX_INITIALIZER}};
    return lines;
}

static void forget_launches(struct lines *lines)
{
    while (lines->shape_count > 0)
        line_set_free(&lines->shapes[--lines->shape_count].lines);
    trace_free(&lines->trace);
}

static void destroy(void *state)
{
    struct lines *lines = state;
    forget_launches(lines);
    map_free(&lines->last_shapes);
    cubins_free(&lines->cubins);
    free(lines->shapes);
    free(lines->without_table);
    free(lines);
}

static void module_loaded(void *state, const void *cubin, size_t bytes)
{
    cubins_add(&((struct lines *)state)->cubins, cubin, bytes);
}

/* NULL without memory. */
static struct shape *add_launch(struct lines *lines, const struct batch_kernel *kernel)
{
    struct trace *trace = &lines->trace;
    if (!ARRAY_RESERVE(lines->shapes, lines->shape_capacity, trace->kernel_count + 1) ||
        !trace_add(trace, (struct launch){0}, kernel))
        return NULL;
    if (lines->shape_count < trace->kernel_count)
        lines->shapes[lines->shape_count++] = (struct shape){0};
    if (trace->launch_count == 1)
        lines->time_ns = time_now_ns();
    struct shape *shape = &lines->shapes[trace->launches[trace->launch_count - 1].kernel];
    shape->is_unfetched = true;
    return shape;
}

static struct shape *find_unfetched(struct lines *lines, const char *symbol)
{
    for (size_t i = 0; i < lines->shape_count; i++)
        if (lines->shapes[i].is_unfetched && strcmp(lines->trace.kernels[i].symbol, symbol) == 0)
            return &lines->shapes[i];
    return NULL;
}

static bool add_instruction(void *context, const struct sass_instruction *instruction)
{
    struct lines *lines = context;
    struct shape *shape = find_unfetched(lines, instruction->function);
    if (!shape && !choice_matches(lines->needs->choice, instruction->function))
        return true;
    /* It ran inside a graph, or was called by a kernel: at least once, and in the shape with which
     * it was captured or an unknown one. */
    const struct batch_kernel *last =
        map_find(&lines->last_shapes, MAP_TEXT(instruction->function));
    if (!shape && last)
        shape = add_launch(lines, last);
    if (!shape)
        shape = add_launch(
            lines, &(struct batch_kernel){.symbol = instruction->function,
                                          .grid = {NOT_MEASURED, NOT_MEASURED, NOT_MEASURED},
                                          .block = {NOT_MEASURED, NOT_MEASURED, NOT_MEASURED},
                                          .shared_bytes = NOT_MEASURED,
                                          .represents = NAN});
    int64_t excess = instruction->wavefronts - instruction->ideal_wavefronts;
    struct batch_line line = {.line = NOT_MEASURED,
                              .access = instruction->access,
                              .wavefronts = instruction->wavefronts,
                              .excess_wavefronts = excess > 0 ? excess : 0};
    char *file = cubins_locate(&lines->cubins, instruction->checksum, instruction->function,
                               instruction->offset, &line.line);
    line.file = file;
    line.offset = file ? NOT_MEASURED : (int64_t)instruction->offset;
    if (!file && excess > 0 && !lines->without_table && !kernel_is_closed(instruction->function))
        lines->without_table = strdup(instruction->function);
    bool is_added = shape && line_set_add(&shape->lines, &line);
    free(file);
    return is_added;
}

static bool discard_instruction(void *context, const struct sass_instruction *instruction)
{
    (void)context, (void)instruction;
    return true;
}

static bool fetch(void *state, struct problem *problem)
{
    struct lines *lines = state;
    sass_visitor *visit = lines->has_skipped ? discard_instruction : add_instruction;
    bool is_fetched = !lines->sass.context || sass_fetch(&lines->sass, visit, lines, problem);
    for (size_t i = 0; i < lines->shape_count; i++)
        lines->shapes[i].is_unfetched = false;
    return is_fetched;
}

static bool is_other_variant(struct lines *lines, const struct hook *launch)
{
    const struct shape *shape = find_unfetched(lines, launch->kernel.symbol);
    return shape && (shape->function != launch->function ||
                     memcmp(lines->trace.kernels[shape - lines->shapes].block, launch->kernel.block,
                            sizeof launch->kernel.block) != 0);
}

static bool context_made(void *state, struct problem *problem)
{
    struct lines *lines = state;
    return sass_start(&lines->sass, lines->needs->context, lines->needs->device, problem);
}

static bool launching(void *state, const struct hook *launch, bool is_chosen, bool may_wait,
                      struct problem *problem)
{
    struct lines *lines = state;
    lines->latest_is_chosen = is_chosen && launch;
    if (!lines->sass.context)
        return problem_set(problem, PROBLEM_LINES_MISSING, "its context was not the first");
    if (!is_chosen || !may_wait)
        return true;
    if (lines->has_skipped) {
        lines->has_skipped = false;
        return sass_fetch(&lines->sass, discard_instruction, NULL, problem);
    }
    return !launch || !is_other_variant(lines, launch) || fetch(lines, problem);
}

static bool launched(void *state, const struct hook *launch)
{
    struct lines *lines = state;
    if (!lines->latest_is_chosen || launch->event == HOOK_LAUNCH_FAILED)
        return true;
    struct shape *shape = add_launch(lines, &launch->kernel);
    if (shape)
        shape->function = launch->function;
    return shape != NULL;
}

static bool stop(void *state, struct problem *problem)
{
    struct lines *lines = state;
    bool is_fetched = fetch(lines, problem);
    sass_stop(&lines->sass);
    return is_fetched;
}

/* A kernel that was not patched must not pass for one without conflicts. */
static const char *find_without_lines(const struct lines *lines)
{
    for (size_t i = 0; i < lines->shape_count; i++) {
        const struct batch_kernel *kernel = &lines->trace.kernels[i];
        bool has_lines = kernel->shared_bytes <= 0;
        for (size_t other = 0; other < lines->shape_count && !has_lines; other++)
            has_lines = lines->shapes[other].lines.count > 0 &&
                        strcmp(lines->trace.kernels[other].symbol, kernel->symbol) == 0;
        if (!has_lines)
            return kernel->symbol;
    }
    return NULL;
}

static void send_launches(struct lines *lines)
{
    struct trace *trace = &lines->trace;
    struct batch_launch *rows = calloc(trace->launch_count + 1, sizeof *rows);
    for (size_t i = 0; rows && i < trace->launch_count; i++)
        rows[i].cells[COLUMN_KERNEL] = trace->launches[i].kernel;
    for (size_t i = 0; i < lines->shape_count; i++) {
        struct batch_kernel *last =
            map_add(&lines->last_shapes, MAP_TEXT(trace->kernels[i].symbol), sizeof *last, NULL);
        if (last) {
            *last = trace->kernels[i];
            last->symbol = map_key_of(last).text;
        }
        line_set_rank(&lines->shapes[i].lines);
        trace->kernels[i].lines = lines->shapes[i].lines.items;
        trace->kernels[i].line_count = lines->shapes[i].lines.count;
    }
    struct batch batch = {.time_ns = lines->time_ns,
                          .method = METHOD_EXACT,
                          .columns = COLUMN_BIT(COLUMN_KERNEL),
                          .kernels = trace->kernels,
                          .kernel_count = trace->kernel_count,
                          .launches = rows,
                          .launch_count = trace->launch_count};
    if (rows)
        reporter_send(lines->needs->reporter, lines->needs->device, &batch);
    free(rows);
}

static void send(void *state, bool last)
{
    struct lines *lines = state;
    struct problem problem;
    if (lines->trace.launch_count > 0)
        send_launches(lines);
    const char *without_lines = find_without_lines(lines);
    if (without_lines) {
        problem_set(&problem, PROBLEM_LINES_MISSING, without_lines);
        reporter_send_problem(lines->needs->reporter, lines->needs->device, &problem);
    }
    forget_launches(lines);
    if (last && lines->without_table) {
        problem_set(&problem, PROBLEM_NO_LINEINFO, lines->without_table);
        reporter_send_problem(lines->needs->reporter, lines->needs->device, &problem);
    }
}

const struct probe lines_probe = {
    .create = create,
    .module_loaded = module_loaded,
    .context_made = context_made,
    .launching = launching,
    .launched = launched,
    .fetch = fetch,
    .stop = stop,
    .send = send,
    .destroy = destroy,
};
