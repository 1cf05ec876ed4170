#include "collector.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "device.h"
#include "exact/session.h"
#include "log.h"
#include "measuring.h"
#include "other_profilers.h"
#include "reporter.h"
#include "schedule.h"

#define CONTEXT_PATIENCE_NS (3 * SECOND_NS / 2)
#define REVIEW_EVERY_NS SECOND_NS

/* How long the job's own profiler waits for the library to let go, even with a stalled spool. */
#define MAKING_WAY_NS (5 * SECOND_NS)

struct collector {
    const struct options *options;
    const struct vendor *vendor;
    struct reporter *reporter;
    struct tracing *tracing; /* NULL without CUPTI, as is the next */
    struct measuring *measuring;
    struct session *session;       /* NULL unless launches are measured one by one */
    struct problem problem;        /* why either is missing; its text is "" if neither is */
    struct stop_signal ended;      /* all measuring, by the job's exit or its profiler */
    struct stop_signal stop;       /* the windows, by those or by a conditional graph */
    struct stop_signal has_let_go; /* of CUPTI, for good */
    atomic_bool has_rival;         /* the job has started a profiler */
    atomic_bool has_condition;     /* it has built a conditional graph */
    atomic_bool is_in_session;
    struct schedule schedule;
    int64_t last_launch_ns; /* when one was last seen, or the start; monotonic */
    bool is_sampling;
    bool has_launched;
    bool has_reported;  /* a window, or why there is none */
    enum presence told; /* what the run was last told */
};

static void collector_destroy(struct collector *collector)
{
    measuring_destroy(collector->measuring);
    tracing_destroy(collector->tracing);
    reporter_destroy(collector->reporter);
    free(collector);
}

static bool attach(struct collector *collector, struct vendor *vendor,
                   const struct collector_hooks *hooks)
{
    const struct options *options = collector->options;
    bool wants_session = options->lines || options->method != OPTIONS_SAMPLED;
    bool has_exact = wants_session && vendor_open_exact(vendor, &collector->problem);
    if (!options->no_counters && (wants_session || !sampler_link_is_offered(options->spool)))
        vendor_open_sampling(vendor);
    bool sees_profilers = other_profilers_watch(vendor->cupti, hooks->profiler_starts);
    collector->tracing = tracing_create(vendor, &collector->stop, options->presence, sees_profilers,
                                        hooks->condition_comes);
    struct capture_needs needs = {options, vendor, collector->reporter, &collector->stop,
                                  hooks->cupti_grew};
    if (collector->tracing)
        collector->measuring = measuring_create(&needs, collector->tracing);
    if (collector->measuring && has_exact)
        collector->session =
            session_begin(options, vendor, collector->reporter, &collector->problem);
    collector->is_in_session = collector->session != NULL;
    return collector->measuring != NULL;
}

struct collector *collector_create(const struct options *options, struct vendor *vendor,
                                   const struct problem *problem,
                                   const struct collector_hooks *hooks)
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
    if (collector->reporter && stop_signal_init(&collector->stop) &&
        stop_signal_init(&collector->ended) && stop_signal_init(&collector->has_let_go) &&
        (problem || attach(collector, vendor, hooks)))
        return collector;
    collector_destroy(collector);
    return NULL;
}

void collector_abandon(struct collector *collector)
{
    collector_stop(collector);
    if (collector->session)
        session_run(collector->session, &collector->ended);
    collector_destroy(collector);
}

void collector_stop(struct collector *collector)
{
    stop_signal_raise(&collector->ended);
    stop_signal_raise(&collector->stop);
}

/* A session traces nothing, and the windows after it will find `stop` raised. */
void collector_withdraw(struct collector *collector)
{
    collector->has_condition = true;
    stop_signal_raise(&collector->stop);
    if (!collector->is_in_session)
        stop_signal_wait(&collector->has_let_go, MAKING_WAY_NS);
}

void collector_make_way(struct collector *collector)
{
    if (!atomic_exchange(&collector->has_rival, true))
        log_line("the job starts a profiler of its own");
    collector_stop(collector);
    if (stop_signal_wait(&collector->has_let_go, MAKING_WAY_NS) && collector->tracing)
        tracing_hand_over(collector->tracing);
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

static enum presence tell_presence(struct collector *collector)
{
    double cost_share;
    struct failure reason;
    enum presence presence = tracing_presence(collector->tracing, &cost_share);
    if (collector->has_launched && presence != PRESENCE_UNDECIDED && presence != collector->told) {
        presence_explain(presence, cost_share, &reason);
        reporter_send_attachment(collector->reporter, presence_mode(presence), &reason);
        collector->told = presence;
    }
    return presence;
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
    if (result == MEASURING_GAVE_UP)
        tracing_give_up(collector->tracing);
    return !presence_has_left(tell_presence(collector)) && result != MEASURING_GAVE_UP;
}

/* False if the job exits first. */
static bool sleep_for(struct collector *collector, int64_t duration_ns)
{
    int64_t until_ns = time_monotonic_ns() + duration_ns, left_ns;
    while ((left_ns = until_ns - time_monotonic_ns()) > REVIEW_EVERY_NS * 3 / 2) {
        if (stop_signal_wait(&collector->stop, REVIEW_EVERY_NS))
            return false;
        if (collector->is_sampling) {
            tracing_review(collector->tracing);
            tell_presence(collector);
        }
    }
    return !stop_signal_wait(&collector->stop, left_ns > 0 ? left_ns : 0);
}

static bool sleep_until_instant(struct collector *collector)
{
    const char *run_id = identity_run(reporter_identity(collector->reporter))->id;
    int64_t wait_ns;
    /* CUPTI may leave during the sleep, which can put the next visit off. */
    do {
        wait_ns = collector->is_sampling ? tracing_wait_ns(collector->tracing) : 0;
        int64_t now_ns = time_now_ns(), gap_ns = schedule_gap_ns(&collector->schedule);
        if (!sleep_for(collector, schedule_next_ns(run_id, gap_ns, now_ns + wait_ns) - now_ns))
            return false;
    } while (collector->is_sampling && tracing_wait_ns(collector->tracing) > 0);
    return true;
}

/* Waits for an instant at which the spool can be written. False if the job exits first. */
static bool wait_for_turn(struct collector *collector)
{
    for (; sleep_until_instant(collector); collector->schedule.failures++)
        if (reporter_is_ready(collector->reporter))
            return true;
    return false;
}

/* Starting at once catches even a program that queues all its work first thing. */
static void sample(struct collector *collector)
{
    double cost_share;
    wait_for_context(collector);
    collector->is_sampling = !stop_signal_wait(&collector->stop, 0);
    while (collector->is_sampling)
        collector->is_sampling =
            take_window(collector) && wait_for_turn(collector) &&
            !presence_has_left(tracing_presence(collector->tracing, &cost_share));
    if (collector->has_condition && !stop_signal_wait(&collector->ended, 0)) {
        tracing_withdraw(collector->tracing, &collector->ended);
        collector->has_launched = true;
        tell_presence(collector);
    }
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

static void send_new_problem(struct collector *collector, enum problem_code code,
                             const char *detail)
{
    struct problem problem;
    problem_set(&problem, code, detail);
    reporter_send_problem(collector->reporter, -1, &problem);
}

static void explain_gaps(struct collector *collector, const struct session_outcome *exact)
{
    if (collector->has_condition)
        send_new_problem(collector, PROBLEM_CONDITIONAL_GRAPH, NULL);
    if (collector->has_rival)
        send_new_problem(collector, PROBLEM_TRACER_BUSY, NULL);
    if (collector->has_condition || collector->has_rival || collector->has_reported)
        return;
    if (exact->left_launches_out)
        reporter_send_problem(collector->reporter, -1, &exact->left_out);
    else if (has_missed_launches(collector, exact))
        send_new_problem(collector, PROBLEM_ENDED_EARLY,
                         collector->session ? NULL : "or use --method exact");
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
        exact = session_run(collector->session, &collector->ended);
    collector->is_in_session = false;
    bool is_sampled = options->method == OPTIONS_SAMPLED && !options->lines;
    if (collector->measuring && (is_sampled || !options->one_method))
        sample(collector);
    stop_signal_raise(&collector->has_let_go);
    explain_gaps(collector, &exact);
    send_what_is_left(collector);
}
