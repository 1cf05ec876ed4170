/* The exact method: each chosen launch's counters.
 *
 * One pass counts either loads and stores or all traffic. A kernel's first launch gets the first,
 * which also shows whether it has atomics or cp.async. If so, its later launches get the second.
 * One whose code has those begins with the second, as it may be launched only once.
 * Results come only with a stop, which takes 12 ms, so stops and changes of sort are rationed. */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "closed_kernels.h"
#include "cubin_facts.h"
#include "log.h"
#include "probe.h"
#include "ranges.h"
#include "times.h"
#include "trace.h"

#define MOST_EARLY_STOPS 32
#define UNCHOSEN_BEFORE_STOP 12 /* which by then would have been cheaper */
#define ROWS_A_BATCH 5000
#define NO_ROW SIZE_MAX

/* What is known of one of the trace's kernels. */
struct shape {
    bool is_waiting;  /* for the results of its first launch */
    bool has_counted; /* ... which have come */
    bool has_other_traffic, has_all_traffic;
    bool begins_with_all_traffic; /* and has not begun yet */
    int64_t duration_ns;          /* of its latest measured launch; 0 if there is none */
    size_t rows, spared_rows;     /* since the last batch; the second are launches without one */
};

struct counting {
    const struct probe_needs *needs;
    struct ranges ranges;
    struct trace trace; /* only for its kernels */
    struct shape *shapes;
    size_t shape_count, shape_capacity;
    struct batch_launch *rows; /* not yet sent; those of ranges under way have no counters yet */
    size_t row_count, row_capacity;
    int64_t time_ns; /* of the first */
    size_t range_rows[RANGES_MOST], range_count;
    bool latest_has_range;
    unsigned unchosen, early_stops;
    unsigned plain_launches;       /* in a row, of kernels without other traffic */
    pthread_mutex_t mutex;         /* for the next */
    struct map with_other_traffic; /* the symbols of kernels whose code has some */
};

static void *create(const struct probe_needs *needs)
{
    struct counting *counting = calloc(1, sizeof *counting);
    if (counting) {
        counting->needs = needs;
        counting->ranges.vendor = needs->vendor;
        pthread_mutex_init(&counting->mutex, NULL);
    }
    return counting;
}

static void destroy(void *state)
{
    struct counting *counting = state;
    ranges_free(&counting->ranges);
    trace_free(&counting->trace);
    free(counting->shapes);
    free(counting->rows);
    map_free(&counting->with_other_traffic);
    free(counting);
}

static void module_loaded(void *state, const void *cubin, size_t bytes)
{
    struct counting *counting = state;
    pthread_mutex_lock(&counting->mutex);
    cubin_list_other_traffic((struct cubin){(void *)cubin, bytes}, &counting->with_other_traffic);
    pthread_mutex_unlock(&counting->mutex);
}

/* A change of sort is slow, and nobody could change a closed kernel for what it would show. */
static bool has_other_code(struct counting *counting, const char *symbol)
{
    pthread_mutex_lock(&counting->mutex);
    bool is_listed = map_find(&counting->with_other_traffic, MAP_TEXT(symbol));
    pthread_mutex_unlock(&counting->mutex);
    return is_listed && !kernel_is_closed(symbol);
}

/* A launch takes time, so one that took none was not counted. */
static bool is_believable(const struct range *range, bool is_all_traffic)
{
    const int64_t *cells = range->row.cells;
    unsigned pass = is_all_traffic ? PASS_EXACT_ALL_TRAFFIC : PASS_EXACT_LOADS_AND_STORES;
    for (int column = 0; column < COLUMN_COUNT; column++)
        if ((batch_columns[column].passes & pass) &&
            batch_columns[column].split == SPLIT_BY_TRAFFIC && cells[column] == NOT_MEASURED)
            return false;
    return cells[COLUMN_DURATION_NS] > 0 && columns_find_impossible(cells) == 0;
}

static void fill_row(struct counting *counting, struct batch_launch *row, const struct range *range)
{
    struct shape *shape = &counting->shapes[row->cells[COLUMN_KERNEL]];
    bool is_all_traffic = counting->ranges.counted == COUNTED_ALL_TRAFFIC;
    shape->is_waiting = false;
    if (!is_believable(range, is_all_traffic))
        return;
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (range->row.cells[column] != NOT_MEASURED)
            row->cells[column] = range->row.cells[column];
    shape->duration_ns = row->cells[COLUMN_DURATION_NS];
    counting->needs->timers->now.busy_ns += shape->duration_ns;
    counting->needs->timers->now.untimed--;
    shape->has_counted |= !is_all_traffic;
    shape->has_all_traffic |= is_all_traffic;
    shape->has_other_traffic |= range->atomics > 0 || range->async_copies > 0;
}

static bool fetch(void *state, struct problem *problem)
{
    struct counting *counting = state;
    size_t count = 0, launches = counting->range_count;
    counting->range_count = 0;
    if (!counting->ranges.is_running)
        return true;
    if (!ranges_stop(&counting->ranges, &count, problem))
        return false;
    log_line("%zu ranges for %zu launches", count, launches);
    if (count != launches)
        return problem_set(problem, PROBLEM_LAUNCHES_LOST, NULL);
    for (size_t i = 0; i < count; i++) {
        struct range range;
        if (counting->range_rows[i] == NO_ROW)
            continue;
        if (!ranges_read(&counting->ranges, i, &range, problem))
            return false;
        fill_row(counting, &counting->rows[counting->range_rows[i]], &range);
    }
    return true;
}

/* NULL without memory. */
static struct shape *find_shape(struct counting *counting, const struct batch_kernel *kernel)
{
    struct trace *trace = &counting->trace;
    trace->launch_count = 0;
    if (!ARRAY_RESERVE(counting->shapes, counting->shape_capacity, trace->kernel_count + 1) ||
        !trace_add(trace, (struct launch){0}, kernel))
        return NULL;
    if (counting->shape_count < trace->kernel_count)
        counting->shapes[counting->shape_count++] =
            (struct shape){.begins_with_all_traffic = has_other_code(counting, kernel->symbol)};
    return &counting->shapes[trace->launches[0].kernel];
}

/* Once all traffic is being counted, a kernel that could do with either sort does not change it
 * back, unless those that need it have stayed away for long. */
static enum counted choose_sort(struct counting *counting, const struct shape *shape)
{
    counting->plain_launches = shape->has_other_traffic ? 0 : counting->plain_launches + 1;
    if (shape->has_other_traffic || shape->begins_with_all_traffic)
        return COUNTED_ALL_TRAFFIC;
    if (!shape->has_counted || counting->plain_launches > RANGES_MOST)
        return COUNTED_LOADS_AND_STORES;
    return counting->ranges.counted;
}

static bool prepare_for(struct counting *counting, const struct shape *shape,
                        struct problem *problem)
{
    const struct probe_needs *needs = counting->needs;
    bool asks_early = shape->is_waiting && counting->early_stops < MOST_EARLY_STOPS;
    counting->early_stops += asks_early;
    if ((asks_early || counting->range_count == RANGES_MOST) && !fetch(counting, problem))
        return false;
    enum counted counted = choose_sort(counting, shape);
    if (counted != counting->ranges.counted && !fetch(counting, problem))
        return false;
    return counting->ranges.is_running ||
           ranges_start(&counting->ranges, needs->context, needs->device, counted, problem);
}

static void add_range(struct counting *counting, size_t row)
{
    counting->range_rows[counting->range_count++] = row;
    counting->latest_has_range = true;
    counting->needs->timers->now.slowed++;
    counting->needs->timers->now.untimed++; /* until its row is filled */
}

static bool spares(void *state, const struct hook *launch)
{
    const struct shape *shape = find_shape(state, &launch->kernel);
    return shape && shape->rows >= TIMERS_MEASURED_LAUNCHES;
}

static bool let_run_freely(struct counting *counting, const struct hook *launch,
                           struct problem *problem)
{
    struct timer_mark *now = &counting->needs->timers->now;
    struct shape *shape = find_shape(counting, &launch->kernel);
    if (!fetch(counting, problem))
        return false;
    now->busy_ns += shape ? shape->duration_ns : 0;
    now->untimed += !shape || shape->duration_ns == 0;
    if (shape && shape->rows >= TIMERS_MEASURED_LAUNCHES)
        shape->spared_rows++;
    return true;
}

static bool pass_by(struct counting *counting, struct problem *problem)
{
    if (++counting->unchosen > UNCHOSEN_BEFORE_STOP || counting->range_count == RANGES_MOST)
        return fetch(counting, problem);
    if (counting->ranges.is_running)
        add_range(counting, NO_ROW);
    return true;
}

static bool launching(void *state, const struct hook *launch, bool is_chosen, bool may_wait,
                      struct problem *problem)
{
    (void)may_wait;
    struct counting *counting = state;
    counting->latest_has_range = false;
    if (!is_chosen && counting->needs->timers->is_running)
        return let_run_freely(counting, launch, problem);
    if (!is_chosen)
        return pass_by(counting, problem);
    counting->unchosen = 0;
    struct shape *shape = find_shape(counting, &launch->kernel);
    if (!shape || !ARRAY_RESERVE(counting->rows, counting->row_capacity, counting->row_count + 1))
        return problem_set(problem, PROBLEM_LAUNCHES_LOST, "out of memory");
    if (!prepare_for(counting, shape, problem))
        return false;
    shape->is_waiting =
        !shape->has_counted && launch->kernel.shared_bytes != 0 && !shape->begins_with_all_traffic;
    shape->begins_with_all_traffic = false;
    shape->rows++;
    int64_t now_ns = time_now_ns();
    if (counting->row_count == 0)
        counting->time_ns = now_ns;
    struct batch_launch row = batch_launch_unmeasured();
    row.cells[COLUMN_KERNEL] = shape - counting->shapes;
    row.cells[COLUMN_START_NS] = now_ns > counting->time_ns ? now_ns - counting->time_ns : 0;
    counting->rows[counting->row_count] = row;
    add_range(counting, counting->row_count++);
    return true;
}

static bool launched(void *state, const struct hook *launch)
{
    struct counting *counting = state;
    if (launch->event == HOOK_LAUNCH_FAILED && counting->latest_has_range &&
        counting->range_rows[--counting->range_count] != NO_ROW)
        counting->row_count--;
    return true;
}

static bool stop(void *state, struct problem *problem)
{
    struct counting *counting = state;
    bool is_fetched = fetch(counting, problem);
    ranges_release(&counting->ranges);
    return is_fetched;
}

static bool is_full(const void *state)
{
    return ((const struct counting *)state)->row_count >= ROWS_A_BATCH;
}

static void say_what_is_uncounted(const struct counting *counting)
{
    for (size_t i = 0; i < counting->shape_count; i++) {
        struct problem problem;
        if (!counting->shapes[i].has_other_traffic || counting->shapes[i].has_all_traffic)
            continue;
        problem_set(&problem, PROBLEM_OTHER_TRAFFIC, counting->trace.kernels[i].symbol);
        reporter_send_problem(counting->needs->reporter, counting->needs->device, &problem);
        return;
    }
}

/* Leaves each row's kernel as its place in `kernels`. `places` has a 0 for each shape. */
static void fill_batch(struct counting *counting, struct batch *batch, struct batch_kernel *kernels,
                       size_t *places)
{
    double cycles = 0, duration_ns = 0;
    for (size_t i = 0; i < counting->row_count; i++) {
        int64_t *cells = counting->rows[i].cells;
        size_t *place = &places[cells[COLUMN_KERNEL]];
        if (*place == 0) {
            struct shape *shape = &counting->shapes[cells[COLUMN_KERNEL]];
            kernels[batch->kernel_count] = counting->trace.kernels[cells[COLUMN_KERNEL]];
            if (shape->spared_rows > 0)
                kernels[batch->kernel_count].represents =
                    (double)(shape->rows + shape->spared_rows);
            shape->rows = shape->spared_rows = 0;
            *place = ++batch->kernel_count;
        }
        cells[COLUMN_KERNEL] = (int64_t)*place - 1;
        for (int column = 0; column < COLUMN_COUNT; column++)
            batch->columns |= cells[column] == NOT_MEASURED ? 0 : COLUMN_BIT(column);
        if (cells[COLUMN_CYCLES] > 0) {
            cycles += (double)cells[COLUMN_CYCLES];
            duration_ns += (double)cells[COLUMN_DURATION_NS];
        }
    }
    batch->kernels = kernels;
    batch->source.clock_mhz = cycles > 0 ? round(1e3 * cycles / duration_ns) : NAN;
}

static void send(void *state, bool last)
{
    struct counting *counting = state;
    struct batch batch = {.time_ns = counting->time_ns,
                          .method = METHOD_EXACT,
                          .launches = counting->rows,
                          .launch_count = counting->row_count};
    struct batch_kernel *kernels = calloc(counting->row_count + 1, sizeof *kernels);
    size_t *places = calloc(counting->shape_count + 1, sizeof *places);
    if (kernels && places && counting->row_count > 0) {
        fill_batch(counting, &batch, kernels, places);
        reporter_send(counting->needs->reporter, counting->needs->device, &batch);
    }
    counting->row_count = 0;
    free(kernels);
    free(places);
    if (last)
        say_what_is_uncounted(counting);
}

const struct probe counting_probe = {
    .serialises = true,
    .create = create,
    .module_loaded = module_loaded,
    .spares = spares,
    .launching = launching,
    .launched = launched,
    .fetch = fetch,
    .stop = stop,
    .is_full = is_full,
    .send = send,
    .destroy = destroy,
};
