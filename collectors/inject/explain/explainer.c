/* The collector of libbankwatch-explain.so. It records one launch of each chosen shape on the job's
 * threads, and explains and sends each on its own. It takes no windows and reads no counters. */
#include <stdlib.h>

#include "../exact/choice.h"
#include "closed_kernels.h"
#include "collector.h"
#include "cubin_facts.h"
#include "device.h"
#include "explain.h"
#include "fork_gate.h"
#include "launch_sample.h"
#include "reporter.h"
#include "times.h"

#define MOST_NAMED_ARRAYS 64
#define MOST_WAITING_REQUESTS ((size_t)16 * LOG_CAPACITY)

struct collector {
    const struct options *options;
    struct vendor *vendor;
    struct reporter *reporter;
    struct choice choice; /* this and the next are the listener's */
    struct map shapes;    /* that have been recorded */

    pthread_mutex_t mutex; /* for all below */
    pthread_cond_t changed;
    bool is_stopping;
    struct recorded_launch *waiting, **waiting_end;
    size_t waiting_requests;
    struct problem problems[PROBLEM_COUNT]; /* the first of each code; its text is "" if none */
};

/* A launch that cannot be recorded now leaves its shape to a later one. */
static bool wants(void *context, const struct batch_kernel *kernel, bool can_record)
{
    struct collector *collector = context;
    pthread_mutex_lock(&collector->mutex);
    can_record &= !collector->is_stopping && collector->waiting_requests < MOST_WAITING_REQUESTS;
    pthread_mutex_unlock(&collector->mutex);
    bool is_new = false;
    return choice_takes(&collector->choice, kernel->symbol) && can_record &&
           map_add(&collector->shapes, batch_kernel_key(kernel), 1, &is_new) && is_new;
}

static void take(void *context, struct recorded_launch *launch)
{
    struct collector *collector = context;
    pthread_mutex_lock(&collector->mutex);
    *collector->waiting_end = launch;
    collector->waiting_end = &launch->next;
    collector->waiting_requests += launch->count;
    pthread_cond_signal(&collector->changed);
    pthread_mutex_unlock(&collector->mutex);
}

static void fail(void *context, const struct problem *problem)
{
    struct collector *collector = context;
    pthread_mutex_lock(&collector->mutex);
    if (!*collector->problems[problem->code].text.message)
        collector->problems[problem->code] = *problem;
    pthread_mutex_unlock(&collector->mutex);
}

static void report(struct collector *collector, enum problem_code code, const char *detail)
{
    struct problem problem;
    problem_set(&problem, code, detail);
    fail(collector, &problem);
}

struct collector *collector_create(const struct options *options, struct vendor *vendor,
                                   const struct problem *cupti_problem,
                                   const struct collector_hooks *hooks)
{
    (void)hooks;
    struct collector *collector = calloc(1, sizeof *collector);
    struct reporter *reporter = collector ? reporter_create(vendor, options->spool) : NULL;
    struct problem problem;
    if (!reporter) {
        free(collector);
        return NULL;
    }
    *collector = (struct collector){options,
                                    vendor,
                                    reporter,
                                    .mutex = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER,
                                    .waiting_end = &collector->waiting};
    if (cupti_problem)
        fail(collector, cupti_problem);
    else if (!vendor_open_lines(vendor, &problem))
        fail(collector, &problem);
    if (!choice_init(&collector->choice, options, &problem))
        fail(collector, &problem);
    if (!addresses_start(options->sanitizer,
                         (struct address_listener){wants, take, fail, collector}, &problem))
        fail(collector, &problem);
    return collector;
}

/* Dynamic shared memory is known only as far as it was used. */
static void fill_in_sizes(struct recorded_launch *launch, struct address_sample *sample)
{
    struct cubin_sizes sizes = cubin_sizes_of(launch->cubin, launch->kernel.symbol);
    int64_t end = sizes.shared_bytes;
    for (size_t i = 0; i < sample->request_count; i++) {
        const struct bank_request *request = &sample->requests[i].request;
        FOR_EACH_LANE (lane, request->lanes)
            if (request->addresses[lane] + request->bytes > end)
                end = request->addresses[lane] + request->bytes;
    }
    sample->end_address = (uint32_t)end;
    launch->kernel.registers = sizes.registers;
    launch->kernel.shared_bytes = end > sizes.reserved_bytes ? end - sizes.reserved_bytes : 0;
}

static void send_launch(struct collector *collector, const struct recorded_launch *launch,
                        const struct line_set *lines, const struct batch_explanation *explanation)
{
    struct batch_kernel kernel = launch->kernel;
    kernel.lines = lines->items;
    kernel.line_count = lines->count;
    kernel.explanation = explanation;
    reporter_send(collector->reporter, launch->device,
                  &(struct batch){.time_ns = time_now_ns(),
                                  .method = METHOD_EXACT,
                                  .columns = COLUMN_BIT(COLUMN_KERNEL),
                                  .kernels = &kernel,
                                  .kernel_count = 1,
                                  .launches = &(struct batch_launch){{0}},
                                  .launch_count = 1});
    if (lines->count == 0 && kernel.shared_bytes > 0)
        report(collector, PROBLEM_LINES_MISSING, kernel.symbol);
    else if (lines->count > 0 && lines->items[0].excess_wavefronts > 0 && !lines->items[0].file &&
             !kernel_is_closed(kernel.symbol))
        report(collector, PROBLEM_NO_LINEINFO, kernel.symbol);
}

static void explain(struct collector *collector, struct recorded_launch *launch)
{
    struct address_sample sample;
    struct line_set lines = {0};
    struct batch_explanation explanation;
    struct device device;
    device_describe(collector->vendor, launch->device, &device);
    launch_sample_record(collector->options->record, launch);
    bool has_memory = launch_sample_make(launch, collector->vendor, &sample);
    struct named_array arrays[MOST_NAMED_ARRAYS];
    sample.arrays = arrays;
    sample.array_count =
        cubin_arrays_of(launch->cubin, launch->kernel.symbol, arrays, COUNT_OF(arrays));
    fill_in_sizes(launch, &sample);
    if (has_memory &&
        explain_launch(&sample, &launch->kernel, &device.sm_limits, &lines, &explanation))
        send_launch(collector, launch, &lines, &explanation);
    else
        report(collector, PROBLEM_ADDRESSES_FAILED, "out of memory");
    line_set_free(&lines);
    launch_sample_free(&sample);
}

/* NULL once the job exits and none is left. */
static struct recorded_launch *await_launch(struct collector *collector)
{
    fork_gate_open();
    pthread_mutex_lock(&collector->mutex);
    while (!collector->waiting && !collector->is_stopping)
        pthread_cond_wait(&collector->changed, &collector->mutex);
    struct recorded_launch *launch = collector->waiting;
    if (launch && !(collector->waiting = launch->next))
        collector->waiting_end = &collector->waiting;
    collector->waiting_requests -= launch ? launch->count : 0;
    pthread_mutex_unlock(&collector->mutex);
    fork_gate_close();
    return launch;
}

void collector_run(struct collector *collector)
{
    bool has_any = false;
    for (struct recorded_launch *launch; (launch = await_launch(collector)); has_any = true) {
        explain(collector, launch);
        free(launch);
    }
    if (!has_any && collector->choice.seen > 0 && collector->choice.chosen == 0)
        report(collector, PROBLEM_NONE_CHOSEN, NULL);
    for (int code = 0; code < PROBLEM_COUNT; code++) {
        pthread_mutex_lock(&collector->mutex);
        struct problem problem = collector->problems[code];
        pthread_mutex_unlock(&collector->mutex);
        if (*problem.text.message)
            reporter_send_problem(collector->reporter, -1, &problem);
    }
}

void collector_stop(struct collector *collector)
{
    pthread_mutex_lock(&collector->mutex);
    collector->is_stopping = true;
    pthread_cond_signal(&collector->changed);
    pthread_mutex_unlock(&collector->mutex);
}

void collector_make_way(struct collector *collector)
{
    collector_stop(collector);
}

void collector_withdraw(struct collector *collector)
{
    collector_stop(collector);
}

void collector_abandon(struct collector *collector)
{
    collector_stop(collector);
}
