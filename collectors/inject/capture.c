#include "capture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "hash.h"
#include "log.h"
#include "times.h"
#include "trace_batch.h"

/* About what pm_sampling_take needs. */
#define TAKING_NS (100 * MILLISECOND_NS)

/* With no launch traced, this many samples tell an idle GPU from a busy one. */
#define GLANCE_SAMPLES 200

/* The length of a window without counters. */
#define DURATIONS_NS (30 * MILLISECOND_NS)

static bool is_stopping(const struct capture *capture)
{
    return stop_signal_wait(capture->needs->stop, 0);
}

bool capture_take_trace(struct capture *capture)
{
    bool is_whole = !tracing_news(capture->tracing).has_holes;
    trace_free(&capture->trace);
    capture->trace = tracing_take(capture->tracing);
    trace_select(&capture->trace, capture->device, pm_sampling_best(capture->counters));
    /* Replays that left no record have overwritten the end times of a graph's last traced one. */
    if (is_whole)
        interval_learn(&capture->gpu->history, &capture->trace);
    return is_whole;
}

/* What a look for launches saw helps to choose. A stretch's records must stay in one piece. */
static int64_t choose_interval(struct capture *capture)
{
    if (capture->stretch_until_ns == 0)
        capture_take_trace(capture);
    return interval_choose(&capture->gpu->history);
}

/* The job is as likely to end in the first half of the next gap as in the second, so standing for
 * that half in advance covers its tail without bias, even if it is killed. */
static int64_t claim_unaccounted_ns(struct capture *capture)
{
    int64_t gap_ns = capture->gap_ns + tracing_wait_ns(capture->tracing);
    capture->reach_ns = time_monotonic_ns() - (time_now_ns() - capture->end_ns) +
                        (is_stopping(capture) ? 0 : gap_ns / 2);
    return capture->reach_ns - capture->gpu->accounted_until_ns;
}

static bool take_whole_trace(struct capture *capture)
{
    return capture_take_trace(capture) ||
           problem_set(&capture->problem, PROBLEM_WINDOW_LOST, "launch records were dropped");
}

static bool aim(struct capture *capture)
{
    const struct capture_needs *needs = capture->needs;
    struct capture_gpu *gpu = capture->gpu;
    if (!gpu->rotation &&
        !device_can_be_measured(needs->vendor, capture->device, &capture->problem))
        return false;
    if (!gpu->rotation && !(gpu->rotation = calloc(1, sizeof *gpu->rotation)))
        return problem_set(&capture->problem, PROBLEM_WINDOW_LOST, "out of memory");
    bool is_first = gpu->last_window == 0;
    if (is_first)
        needs->cupti_grew();
    bool is_aimed = pm_sampling_aim(capture->counters, capture->device,
                                    rotation_next(gpu->rotation), &capture->problem);
    if (is_first)
        needs->cupti_grew();
    return is_aimed;
}

/* Gets the counters and the lead ready together, holding neither longer than need be. */
static bool open_window(struct capture *capture)
{
    struct tracing *tracing = capture->tracing;
    struct problem *problem = &capture->problem;
    if ((tracing_is_away(tracing) && !tracing_begin(tracing, problem)) || !aim(capture))
        return false;
    int64_t interval_ns = choose_interval(capture);
    if (tracing_should_begin_before(tracing, TAKING_NS)) {
        if (!tracing_begin(tracing, problem))
            return false;
        tracing_await_lead(tracing, TAKING_NS);
    }
    if (is_stopping(capture))
        return true;
    if (!pm_sampling_take(capture->counters, interval_ns, problem) ||
        !tracing_begin(tracing, problem))
        return false;
    tracing_await_lead(tracing, 0);
    struct capture_gpu *gpu = capture->gpu;
    tracing_await_sweep(tracing, &gpu->sweeps[rotation_next(gpu->rotation)], interval_ns);
    return true;
}

/* Leaves the samples empty if the job exits first. */
static bool sample(struct capture *capture, struct samples *samples)
{
    if (!open_window(capture))
        return false;
    if (is_stopping(capture))
        return true;
    if (!pm_sampling_run(capture->counters, WINDOW_SAMPLES, capture->needs->stop,
                         &capture->problem))
        return false;
    capture->end_ns = time_now_ns();
    size_t wanted = tracing_news(capture->tracing).has_launches ? WINDOW_SAMPLES : GLANCE_SAMPLES;
    tracing_ease_off(capture->tracing, capture->end_ns);
    return pm_sampling_decode(capture->counters, wanted, samples, &capture->problem);
}

static enum capture_result send_and_free(struct capture *capture, struct window *window)
{
    struct batch batch = {.time_ns = window->origin_ns};
    window_fill_batch(window, &batch);
    bool is_sent =
        window->row_count == 0 || reporter_send(capture->needs->reporter, capture->device, &batch);
    window_free(window);
    return is_sent ? CAPTURE_DONE : CAPTURE_UNSENT;
}

static enum capture_result join(struct capture *capture, const struct samples *samples)
{
    struct window window;
    struct device device;
    log_recording(capture->needs->options->record, capture->number, samples, &capture->trace);
    device_describe(capture->needs->vendor, capture->device, &device);
    struct joining joining = {samples, &capture->trace, capture->device, device.sms,
                              claim_unaccounted_ns(capture)};
    enum window_status status =
        joining_run(&joining, capture->gpu->rotation, &window, &capture->news);
    if (status != WINDOW_OK) {
        problem_set(&capture->problem, PROBLEM_WINDOW_LOST, joining_explain(status));
        return is_stopping(capture) ? CAPTURE_DECLINED : CAPTURE_FAILED;
    }
    const size_t *outcomes = window.outcomes;
    log_line("window %u on GPU %d: %" PRId64 " us; %zu launches measured, %zu blurred, %zu "
             "preempted",
             capture->number, capture->device, capture->news.length_ns / MICROSECOND_NS,
             outcomes[OUTCOME_MEASURED], outcomes[OUTCOME_BLURRED], outcomes[OUTCOME_PREEMPTED]);
    return send_and_free(capture, &window);
}

enum capture_result capture_alone(struct capture *capture)
{
    struct samples samples = {0};
    bool is_sampled = sample(capture, &samples);
    pm_sampling_release(capture->counters);
    tracing_end(capture->tracing, capture->end_ns);
    if (capture->gpu->last_window == 0)
        capture->needs->cupti_grew();
    enum capture_result result = CAPTURE_FAILED;
    if (is_sampled && pm_sampling_evaluate(capture->counters, &samples, &capture->problem) &&
        take_whole_trace(capture))
        result = samples.items ? join(capture, &samples) : CAPTURE_DECLINED;
    free(samples.items);
    return result;
}

static enum capture_result send_durations(struct capture *capture, int64_t start_ns)
{
    struct window window;
    enum window_status status =
        joining_run_without_samples(&capture->trace, start_ns, capture->end_ns,
                                    claim_unaccounted_ns(capture), &window, &capture->news);
    if (status != WINDOW_OK) {
        problem_set(&capture->problem, PROBLEM_WINDOW_LOST, joining_explain(status));
        return CAPTURE_FAILED;
    }
    log_line("window %u on GPU %d: %zu launches timed", capture->number, capture->device,
             window.row_count);
    return send_and_free(capture, &window);
}

enum capture_result capture_durations(struct capture *capture)
{
    if (!tracing_begin(capture->tracing, &capture->problem))
        return CAPTURE_FAILED;
    tracing_await_lead(capture->tracing, 0);
    int64_t start_ns = time_now_ns();
    stop_signal_wait(capture->needs->stop, DURATIONS_NS);
    capture->end_ns = time_now_ns();
    tracing_end(capture->tracing, capture->end_ns);
    return take_whole_trace(capture) ? send_durations(capture, start_ns) : CAPTURE_FAILED;
}

static enum link_result ask_turn(struct capture *capture, struct sampler_link *link)
{
    const struct capture_needs *needs = capture->needs;
    struct device device;
    if (!device_can_be_measured(needs->vendor, capture->device, &capture->problem))
        return LINK_FAILED;
    device_describe(needs->vendor, capture->device, &device);
    const char *run_id = identity_run(reporter_identity(needs->reporter))->id;
    struct message message = {
        MESSAGE_ASK, {(int64_t)hash_text(HASH_START, run_id)}, device.uuid, strlen(device.uuid)};
    return sampler_link_exchange(link, &message, &capture->problem);
}

static enum link_result await_samples(struct capture *capture, struct sampler_link *link,
                                      int64_t *start_ns)
{
    int64_t interval_ns = protocol_interval_ns(choose_interval(capture));
    struct message message = {.type = MESSAGE_READY, .numbers = {interval_ns}};
    if (!tracing_begin(capture->tracing, &capture->problem))
        return LINK_FAILED;
    tracing_await_lead(capture->tracing, TAKING_NS / 2);
    tracing_await_sweep(capture->tracing, capture->gpu->sweeps, interval_ns);
    enum link_result result = sampler_link_exchange(link, &message, &capture->problem);
    if (result == LINK_ANSWERED) {
        *start_ns = message.numbers[0];
        capture->end_ns = message.numbers[1];
    }
    return result;
}

static enum link_result send_trace(struct capture *capture, struct sampler_link *link,
                                   int64_t start_ns)
{
    struct batch batch;
    struct buffer text = {0};
    if (!take_whole_trace(capture))
        return LINK_FAILED;
    text.failed = !trace_batch_make(&batch, &capture->trace, start_ns, capture->end_ns);
    reporter_write(capture->needs->reporter, capture->device, batch, &text);
    trace_batch_free(&batch);
    struct message message = {
        MESSAGE_TRACE, {claim_unaccounted_ns(capture)}, text.data, text.length};
    enum link_result result = LINK_FAILED;
    if (text.failed || text.length > MESSAGE_MAX_TRACE_BYTES)
        problem_set(&capture->problem, PROBLEM_WINDOW_LOST, "too many launches for the sampler");
    else
        result = sampler_link_exchange(link, &message, &capture->problem);
    buffer_free(&text);
    if (result == LINK_ANSWERED) {
        capture->news = (struct window_news){(unsigned)message.numbers[0], message.numbers[1]};
        log_line("window %u on GPU %d: %" PRId64 " us; launches measured by the sampler",
                 capture->number, capture->device, capture->news.length_ns / MICROSECOND_NS);
    }
    return result;
}

enum capture_result capture_served(struct capture *capture, struct sampler_link *link)
{
    int64_t start_ns = 0;
    enum link_result result = ask_turn(capture, link);
    if (result == LINK_ANSWERED)
        result = await_samples(capture, link, &start_ns);
    tracing_end(capture->tracing, capture->end_ns);
    if (capture->gpu->last_window == 0)
        capture->needs->cupti_grew();
    if (result == LINK_ANSWERED)
        result = send_trace(capture, link, start_ns);
    if (result == LINK_FAILED)
        return CAPTURE_FAILED;
    return result == LINK_ANSWERED ? CAPTURE_DONE : CAPTURE_DECLINED;
}
