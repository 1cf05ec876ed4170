#include "measuring.h"

#include <stdlib.h>

#include "device.h"
#include "log.h"
#include "stretching.h"
#include "times.h"

/* After this many windows in a row without a launch, the job is dormant. */
#define DORMANT_AFTER 2

/* How long to look for a dormant job's launch. The first look lasts while it sets its work up. */
#define FIRST_PATIENCE_NS (3 * SECOND_NS)
#define PATIENCE_NS SECOND_NS

/* A context that is made while tracing is on is, one time in four, never traced again once it has
 * been turned off. So looks are brief until the job is known to have one. */
#define PATIENCE_WITHOUT_CONTEXT_NS (20 * MILLISECOND_NS)

#define MOST_TURNS_DECLINED 16

struct measuring {
    struct capture_needs needs;
    struct tracing *tracing;
    struct pm_sampling *counters;
    struct capture_gpu gpus[TRACE_MAX_DEVICES];
    uint64_t devices; /* a bit for each GPU on which the latest trace had launches */
    unsigned windows, idle_windows;
    bool has_looked;   /* for a launch */
    bool has_woken;    /* from being dormant, since the last window */
    bool is_served;    /* by a sampler, at the last window */
    bool is_forbidden; /* to read the counters, which leaves waiting for a sampler */
};

struct measuring *measuring_create(const struct capture_needs *needs, struct tracing *tracing)
{
    struct measuring *measuring = calloc(1, sizeof *measuring);
    struct pm_sampling *counters =
        pm_sampling_create(needs->vendor, needs->options->oldest_counters);
    if (!measuring || !counters) {
        free(measuring);
        pm_sampling_destroy(counters);
        return NULL;
    }
    measuring->needs = *needs;
    measuring->tracing = tracing;
    measuring->counters = counters;
    measuring->idle_windows = DORMANT_AFTER;
    return measuring;
}

void measuring_destroy(struct measuring *measuring)
{
    if (!measuring)
        return;
    pm_sampling_destroy(measuring->counters);
    for (int device = 0; device < TRACE_MAX_DEVICES; device++)
        free(measuring->gpus[device].rotation);
    free(measuring);
}

static void account_all_until(struct measuring *measuring, int64_t time_ns)
{
    for (int device = 0; device < TRACE_MAX_DEVICES; device++)
        measuring->gpus[device].accounted_until_ns = time_ns;
}

static void note_devices(struct measuring *measuring)
{
    uint64_t devices = tracing_news(measuring->tracing).devices;
    if (devices)
        measuring->devices = devices;
}

/* Looks for a dormant job's launch. Tracing is on. */
static bool finds_launch(struct measuring *measuring, int64_t gap_ns, bool has_context)
{
    bool from_start = !measuring->has_looked;
    measuring->has_looked = true;
    int64_t patience_ns = gap_ns;
    if (from_start || patience_ns > PATIENCE_NS)
        patience_ns = from_start ? FIRST_PATIENCE_NS : PATIENCE_NS;
    if (!has_context)
        patience_ns = PATIENCE_WITHOUT_CONTEXT_NS;
    bool launched = tracing_await_launch(measuring->tracing, patience_ns);
    if (!launched)
        tracing_end(measuring->tracing, 0);
    note_devices(measuring);
    if (measuring->windows == 0 && (from_start || measuring->gpus[0].accounted_until_ns == 0))
        account_all_until(measuring, time_monotonic_ns());
    return launched;
}

/* Of the GPUs that the job is seen to use, the one that has waited longest. */
static int choose_device(const struct measuring *measuring)
{
    int chosen = -1;
    for (int device = 0; device < TRACE_MAX_DEVICES; device++)
        if ((measuring->devices >> device & 1) &&
            (chosen < 0 ||
             measuring->gpus[device].last_window < measuring->gpus[chosen].last_window))
            chosen = device;
    if (chosen < 0)
        chosen = device_in_use(measuring->needs.vendor);
    return chosen >= 0 && chosen < TRACE_MAX_DEVICES ? chosen : 0;
}

static enum capture_result capture_somehow(struct measuring *measuring, struct capture *capture)
{
    const struct problem *too_old = &measuring->needs.vendor->too_old;
    struct sampler_link link;
    enum capture_result result = CAPTURE_FAILED;
    const struct options *options = measuring->needs.options;
    measuring->is_served =
        !options->no_counters && sampler_link_open(&link, options->spool, measuring->needs.stop);
    if (options->no_counters) {
        result = capture_durations(capture);
    } else if (measuring->is_served) {
        result = capture_served(capture, &link);
        sampler_link_close(&link);
    } else if (measuring->needs.vendor->can_sample && !measuring->is_forbidden) {
        result = capture_alone(capture);
        measuring->is_forbidden =
            result == CAPTURE_FAILED && capture->problem.code == PROBLEM_COUNTERS_FORBIDDEN;
    } else if (*too_old->text.message) {
        reporter_send_problem(measuring->needs.reporter, capture->device, too_old);
        result = capture_durations(capture);
    } else {
        tracing_end(measuring->tracing, 0);
        problem_set(&capture->problem,
                    measuring->is_forbidden ? PROBLEM_COUNTERS_FORBIDDEN : PROBLEM_SAMPLER_FAILED,
                    NULL);
    }
    return result;
}

static enum measuring_result send_problem(const struct measuring *measuring, int device,
                                          const struct problem *problem)
{
    if (problem->code == PROBLEM_NO_QUIET_MOMENT && stop_signal_wait(measuring->needs.stop, 0))
        return MEASURING_MISSED; /* the search was only cut short */
    reporter_send_problem(measuring->needs.reporter, device, problem);
    return problem_is_final(problem) ? MEASURING_GAVE_UP : MEASURING_FAILED;
}

static enum measuring_result send_new_problem(const struct measuring *measuring, int device,
                                              enum problem_code code)
{
    struct problem problem;
    problem_set(&problem, code, NULL);
    return send_problem(measuring, device, &problem);
}

/* A window that fails leaves its time to the next one. */
static enum measuring_result follow_news(struct measuring *measuring, const struct capture *capture)
{
    unsigned news = capture->news.bits;
    note_devices(measuring);
    measuring->idle_windows =
        tracing_news(measuring->tracing).has_launches ? 0 : measuring->idle_windows + 1;
    if (news & NEWS_BEGAN_UNTRACED)
        tracing_lengthen_lead(measuring->tracing);
    if (joining_stays_untraced(capture->news, &capture->gpu->was_untraced))
        return send_new_problem(measuring, capture->device, PROBLEM_LAUNCHES_UNTRACED);
    if (news_is_untraced(capture->news))
        return MEASURING_MISSED;
    if (news & NEWS_STANDS_FOR_GAP)
        capture->gpu->accounted_until_ns = capture->reach_ns;
    else
        capture->gpu->accounted_until_ns += capture->news.length_ns;
    if (news & NEWS_PREEMPTED)
        send_new_problem(measuring, capture->device, PROBLEM_GPU_SHARED);
    if (news & NEWS_HAS_ROWS)
        return MEASURING_MEASURED;
    return measuring->idle_windows > 0 ? MEASURING_IDLE : MEASURING_MISSED;
}

static enum measuring_result follow_result(struct measuring *measuring,
                                           const struct capture *capture,
                                           enum capture_result result)
{
    struct capture_gpu *gpu = capture->gpu;
    gpu->last_window = capture->number;
    if (result == CAPTURE_DECLINED) {
        gpu->turns_declined += gpu->turns_declined < MOST_TURNS_DECLINED;
        return MEASURING_MISSED;
    }
    gpu->turns_declined = 0;
    if (result == CAPTURE_FAILED)
        return send_problem(measuring, capture->device, &capture->problem);
    return result == CAPTURE_DONE ? follow_news(measuring, capture) : MEASURING_FAILED;
}

/* After a return, the clock of CUPTI's records drifts by several microseconds a second. Samples
 * taken in this process drift with it, but a sampler's do not. So a visit that a sampler serves
 * ends with its stretch, and the window has the next turn. */
static enum measuring_result use_turn(struct measuring *measuring, struct capture *capture,
                                      bool may_stretch)
{
    struct capture_gpu *gpu = capture->gpu;
    bool will_drift = measuring->is_served && tracing_is_away(measuring->tracing);
    if (may_stretch && !gpu->is_owed_window && !stretching_trace(capture))
        return follow_result(measuring, capture, CAPTURE_FAILED);
    gpu->is_owed_window = will_drift && capture->stretch_until_ns > 0;
    if (!gpu->is_owed_window)
        return follow_result(measuring, capture, capture_somehow(measuring, capture));
    tracing_end(measuring->tracing, capture->stretch_until_ns);
    return MEASURING_MISSED;
}

/* A job that has just woken may be at a burst of work which a stretch would outlast. */
static enum measuring_result take_window(struct measuring *measuring, int64_t gap_ns,
                                         bool may_stretch)
{
    int device = choose_device(measuring);
    struct capture_gpu *gpu = &measuring->gpus[device];
    struct capture capture = {
        .needs = &measuring->needs,
        .tracing = measuring->tracing,
        .counters = measuring->counters,
        .gpu = gpu,
        .device = device,
        .number = ++measuring->windows,
        .gap_ns = gap_ns * (gpu->turns_declined + 1),
    };
    log_line("window %u opens", capture.number);
    if (measuring->has_woken)
        stretch_plan_note_rest(&gpu->stretches);
    measuring->has_woken = false;
    enum measuring_result result = use_turn(measuring, &capture, may_stretch);
    log_line("window %u closes", capture.number);
    stretching_send(&capture);
    trace_free(&capture.trace);
    return result;
}

static enum measuring_result note_idle(struct measuring *measuring, int64_t gap_ns)
{
    account_all_until(measuring,
                      time_monotonic_ns() + (gap_ns + tracing_wait_ns(measuring->tracing)) / 2);
    return MEASURING_IDLE;
}

enum measuring_result measuring_take_window(struct measuring *measuring, int64_t gap_ns)
{
    if (tracing_can_skip(measuring->tracing))
        return note_idle(measuring, gap_ns);
    bool is_busy = measuring->idle_windows == 0;
    if (measuring->idle_windows >= DORMANT_AFTER) {
        struct problem problem;
        bool has_context = measuring->devices || device_in_use(measuring->needs.vendor) >= 0;
        if (!tracing_begin(measuring->tracing, &problem))
            return send_problem(measuring, -1, &problem);
        if (!finds_launch(measuring, gap_ns, has_context))
            return note_idle(measuring, gap_ns);
        measuring->idle_windows = 0;
        measuring->has_woken = true;
    }
    if (stop_signal_wait(measuring->needs.stop, 0)) {
        tracing_end(measuring->tracing, 0);
        return MEASURING_MISSED;
    }
    return take_window(measuring, gap_ns, is_busy && !measuring->is_forbidden);
}
