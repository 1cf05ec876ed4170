#include "stretching.h"

#include <inttypes.h>

#include "log.h"
#include "times.h"

#define PACE_READINGS 200
#define BETWEEN_READINGS_NS (5 * MILLISECOND_NS)

static int64_t length_at(const struct capture *capture, int64_t time_ns)
{
    double cost_share;
    tracing_presence(capture->tracing, &cost_share);
    return stretch_plan_length_ns(&capture->gpu->stretches, time_ns, cost_share,
                                  capture->gpu->history.launches_per_ns);
}

bool stretching_trace(struct capture *capture)
{
    int64_t now_ns = time_now_ns(), length_ns = length_at(capture, now_ns);
    stretch_plan_note_window(&capture->gpu->stretches, now_ns, length_ns > 0);
    capture->gap_ns += length_at(capture, now_ns + length_ns + capture->gap_ns);
    if (length_ns == 0)
        return true;
    if (!tracing_begin(capture->tracing, &capture->problem))
        return false;
    tracing_await_lead(capture->tracing, 0);
    capture->stretch_from_ns = time_now_ns();
    if (!stop_signal_wait(capture->needs->stop, length_ns))
        capture->stretch_until_ns = time_now_ns();
    return true;
}

/* Unknown if the job exits meanwhile, as it has then stopped launching some time before. */
static struct pace watch_pace(const struct capture *capture)
{
    struct pace_reading readings[PACE_READINGS];
    log_line("the job's own pace is watched");
    for (size_t i = 0; i < PACE_READINGS; i++) {
        if (stop_signal_wait(capture->needs->stop, BETWEEN_READINGS_NS))
            return (struct pace){0};
        readings[i] = (struct pace_reading){time_monotonic_ns(), tracing_calls(capture->tracing)};
    }
    log_line("its pace is known");
    return pace_of(readings, PACE_READINGS);
}

static void send_stretch(struct capture *capture, struct stretch *stretch, bool has_one_gpu)
{
    int64_t traced_ns = stretch->sums.span_ns;
    bool is_first = !capture->gpu->stretches.has_mix;
    stretch_plan_learn(&capture->gpu->stretches, stretch);
    /* Calls do not say which GPU they are for. */
    struct pace pace =
        has_one_gpu && stretch->sums.steps > 0 ? watch_pace(capture) : (struct pace){0};
    if (!is_first && stop_signal_wait(capture->needs->stop, 0))
        return; /* it would only blur the earlier ones */
    stretch_set_pace(stretch, &pace);
    log_line("stretch on GPU %d: %zu launches in %" PRId64 " steps; %" PRId64 " us traced, %" PRId64
             " at the job's own pace",
             capture->device, stretch->launches, stretch->sums.steps, traced_ns / MICROSECOND_NS,
             stretch->sums.span_ns / MICROSECOND_NS);
    struct batch batch = {.time_ns = stretch->start_ns,
                          .columns = COLUMN_BIT(COLUMN_KERNEL),
                          .stretch = stretch->sums};
    reporter_send(capture->needs->reporter, capture->device, &batch);
}

void stretching_send(struct capture *capture)
{
    struct stretch stretch = {0};
    if (capture->stretch_until_ns == 0)
        return;
    struct tracing_news news = tracing_news(capture->tracing);
    if (capture->trace.launch_count == 0)
        capture_take_trace(capture);
    if (!news.has_holes &&
        stretch_make(&stretch, &capture->trace, capture->stretch_from_ns,
                     capture->stretch_until_ns) &&
        stretch.sums.span_ns > 0 && stretch.sums.kernel_count <= BATCH_MAX_KERNELS)
        send_stretch(capture, &stretch, __builtin_popcountll(news.devices) == 1);
    stretch_free(&stretch);
}
