#include "collector.h"

#include <stdlib.h>

#include "device.h"
#include "exact/session.h"
#include "log.h"
#include "measuring.h"
#include "reporter.h"
#include "schedule.h"

#define CONTEXT_PATIENCE_NS (3 * SECOND_NS / 2)

struct collector {
    const struct options *options;
    const struct vendor *vendor;
    struct reporter *reporter;
    struct measuring *measuring; /* NULL without CUPTI */
    struct session *session;     /* NULL unless launches are measured one by one */
    struct problem problem;      /* why either is missing; its text is "" if neither is */
    struct stop_signal stop;
    struct schedule schedule;
    int64_t last_launch_ns; /* when one was last seen, or the start; monotonic */
    bool has_launched;
    bool has_reported; /* a window, or why there is none */
};

static void collector_destroy(struct collector *collector)
{
    measuring_destroy(collector->measuring);
    reporter_destroy(collector->reporter);
    free(collector);
}

static void attach(struct collector *collector, struct vendor *vendor)
{
    const struct options *options = collector->options;
    bool wants_session = options->lines || options->method != OPTIONS_SAMPLED;
    if (wants_session || !sampler_link_is_offered(options->spool))
        vendor_load_profiler(vendor);
    if (wants_session && vendor_open_exact(vendor, &collector->problem))
        collector->session =
            session_begin(options, vendor, collector->reporter, &collector->problem);
    else
        measuring_attach(collector->measuring);
}

struct collector *collector_create(const struct options *options, struct vendor *vendor,
                                   const struct problem *problem, void (*cupti_grew)(void))
{
    struct collector *collector = calloc(1, sizeof *collector);
    if (!collector)
        return NULL;
    collector->options = options;
    collector->vendor = vendor;
    collector->schedule.period_ns = options->period_ns;
    collector->last_launch_ns = time_monotonic_ns();
    collector->reporter = reporter_create(vendor, options->spool);
    if (problem)
        collector->problem = *problem;
    else
        collector->measuring = measuring_create(&(struct capture_needs){
            .options = options,
            .vendor = vendor,
            .reporter = collector->reporter,
            .stop = &collector->stop,
            .cupti_grew = cupti_grew,
        });
    if (!collector->reporter || (!problem && !collector->measuring) ||
        !stop_signal_init(&collector->stop)) {
        collector_destroy(collector);
        return NULL;
    }
    if (collector->measuring)
        attach(collector, vendor);
    return collector;
}

void collector_abandon(struct collector *collector)
{
    collector_stop(collector);
    if (collector->session)
        session_run(collector->session, &collector->stop);
    collector_destroy(collector);
}

void collector_stop(struct collector *collector)
{
    stop_signal_raise(&collector->stop);
}

/* The collector starts inside the job's cuInit, and the driver answers only once that is over. */
static void wait_for_driver(struct collector *collector)
{
    int count;
    int64_t until_ns = time_monotonic_ns() + MINUTE_NS;
    while (collector->vendor->cuDeviceGetCount(&count) == CUDA_ERROR_NOT_INITIALIZED &&
           time_monotonic_ns() < until_ns &&
           !stop_signal_wait(&collector->stop, 2 * MILLISECOND_NS))
        continue;
    /* Whatever CUPTI does on this thread must not break a stream capture on another. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    collector->vendor->cuThreadExchangeStreamCaptureMode(&mode);
}

/* Tracing must not be on while a context is made; see measuring.c. */
static void wait_for_context(struct collector *collector)
{
    int64_t until_ns = time_monotonic_ns() + CONTEXT_PATIENCE_NS;
    while (device_in_use(collector->vendor) < 0 && time_monotonic_ns() < until_ns &&
           !stop_signal_wait(&collector->stop, MILLISECOND_NS))
        continue;
}

static void send_complaints(struct collector *collector)
{
    const char *of_identity = identity_complaint(reporter_identity(collector->reporter));
    struct failure all = collector->options->complaint;
    struct problem problem;
    if (of_identity)
        failure_add(&all, "%s", of_identity);
    if (!*all.message)
        return;
    problem_set(&problem, PROBLEM_BAD_SETTING, all.message);
    reporter_send_problem(collector->reporter, -1, &problem);
}

/* Returns whether to go on. */
static bool take_window(struct collector *collector)
{
    struct schedule *schedule = &collector->schedule, next = *schedule;
    next.windows++;
    next.failures = 0;
    enum measuring_result result =
        measuring_take_window(collector->measuring, schedule_gap_ns(&next));
    if (result != MEASURING_IDLE) {
        collector->has_launched = true;
        collector->last_launch_ns = time_monotonic_ns();
    }
    collector->has_reported |= result != MEASURING_IDLE && result != MEASURING_MISSED;
    schedule->windows += result != MEASURING_IDLE;
    schedule->failures = result == MEASURING_FAILED ? schedule->failures + 1 : 0;
    schedule->idle_ns = time_monotonic_ns() - collector->last_launch_ns;
    return result != MEASURING_GAVE_UP;
}

/* Waits for an instant at which the spool can be written. False if the job exits first. */
static bool wait_for_turn(struct collector *collector)
{
    const char *run_id = identity_run(reporter_identity(collector->reporter))->id;
    for (;; collector->schedule.failures++) {
        int64_t now_ns = time_now_ns();
        int64_t next_ns = schedule_next_ns(run_id, schedule_gap_ns(&collector->schedule), now_ns);
        if (stop_signal_wait(&collector->stop, next_ns - now_ns))
            return false;
        if (reporter_is_ready(collector->reporter))
            return true;
    }
}

/* Starting at once catches even a program that queues all its work first thing. But a job that may
 * want CUPTI itself has the first moments. */
static void sample(struct collector *collector)
{
    bool going_on = !stop_signal_wait(&collector->stop, 0);
    if (collector->vendor->job_has_cupti)
        going_on = wait_for_turn(collector);
    else
        wait_for_context(collector);
    while (going_on)
        going_on = take_window(collector) && wait_for_turn(collector);
}

/* Whether sampling, which has reported nothing, had launches to measure. */
static bool has_missed_launches(const struct collector *collector,
                                const struct session_outcome *exact)
{
    if (collector->session)
        return exact->has_handed_over && !collector->options->one_method;
    return !*collector->problem.text.message &&
           (collector->has_launched || device_in_use(collector->vendor) >= 0);
}

static void explain_silence(struct collector *collector, const struct session_outcome *exact)
{
    struct problem problem;
    problem_set(&problem, PROBLEM_ENDED_EARLY, collector->session ? NULL : "or use --method exact");
    if (exact->left_launches_out)
        reporter_send_problem(collector->reporter, -1, &exact->left_out);
    else if (has_missed_launches(collector, exact))
        reporter_send_problem(collector->reporter, -1, &problem);
}

/* With nothing more to measure, problems that the spool did not take get tries of their own. */
static void send_what_is_left(struct collector *collector)
{
    for (bool going_on = true; !reporter_send_unsent(collector->reporter) && going_on;) {
        collector->schedule.failures++;
        going_on = wait_for_turn(collector);
    }
}

void collector_run(struct collector *collector)
{
    const struct options *options = collector->options;
    struct session_outcome exact = {0};
    wait_for_driver(collector);
    send_complaints(collector);
    if (*collector->problem.text.message)
        reporter_send_problem(collector->reporter, -1, &collector->problem);
    if (collector->session)
        exact = session_run(collector->session, &collector->stop);
    bool is_sampled = options->method == OPTIONS_SAMPLED && !options->lines;
    if (collector->measuring && (is_sampled || !options->one_method))
        sample(collector);
    if (!collector->has_reported)
        explain_silence(collector, &exact);
    send_what_is_left(collector);
}
