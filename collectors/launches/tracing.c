#include "tracing.h"

#include "flush_limit.h"
#include "log.h"
#include "times.h"

#define POLL_NS (2 * MILLISECOND_NS)

#define SHORTEST_LEAD_NS (10 * MILLISECOND_NS)
#define FIRST_LEAD_NS (60 * MILLISECOND_NS)
#define LONGEST_LEAD_NS (16 * SECOND_NS)

#define FIRST_RECORD_NS SECOND_NS
#define QUICK_NS (80 * MILLISECOND_NS)

/* How long to wait for a window's records with tracing on, and then with it off. */
#define TAIL_NS (2 * SECOND_NS)
#define DRAIN_NS (10 * SECOND_NS)

struct tracing tracing_make(const struct vendor *vendor, struct stop_signal *stop)
{
    return (struct tracing){.vendor = vendor, .stop = stop, .lead_ns = FIRST_LEAD_NS};
}

bool tracing_begin(struct tracing *tracing, struct problem *problem)
{
    if (tracing->state == TRACING_ON)
        return true;
    if (!tracer_start(tracing->vendor, problem))
        return false;
    tracing->state = TRACING_ON;
    tracing->since_ns = time_monotonic_ns();
    log_line("tracing begins");
    return true;
}

static bool has_launched(struct tracer_progress progress, int64_t time_ns)
{
    (void)time_ns;
    return progress.launched;
}

/* A flood that outlasts a time has launches made after it, whose records come once it is stopped.
 */
static bool has_passed(struct tracer_progress progress, int64_t time_ns)
{
    if (progress.flooded && tracer_now_ns() - FLUSH_LIMIT_EBB_NS > time_ns)
        return true;
    return !progress.pending || progress.latest_start_ns > time_ns;
}

/* Polls, less and less often, until `reached(progress, time_ns)`, the limit or the job's exit. */
static bool wait_for(struct tracing *tracing, bool (*reached)(struct tracer_progress, int64_t),
                     int64_t time_ns, int64_t limit_ns)
{
    int64_t began_ns = time_monotonic_ns();
    while (!reached(tracer_poll(), time_ns)) {
        int64_t waited_ns = time_monotonic_ns() - began_ns;
        if (waited_ns >= limit_ns || stop_signal_wait(tracing->stop, POLL_NS + waited_ns / 16))
            return false;
    }
    return true;
}

bool tracing_await_launch(struct tracing *tracing, int64_t patience_ns)
{
    if (!wait_for(tracing, has_launched, 0, patience_ns))
        return false;
    wait_for(tracing, has_passed, 0, FIRST_RECORD_NS);
    return true;
}

void tracing_await_lead(struct tracing *tracing, int64_t spare_ns)
{
    int64_t left_ns = tracing->since_ns + tracing->lead_ns - spare_ns - time_monotonic_ns();
    if (left_ns > 0)
        stop_signal_wait(tracing->stop, left_ns);
}

static void set_lead(struct tracing *tracing, int64_t lead_ns)
{
    tracing->lead_ns = lead_ns < LONGEST_LEAD_NS ? lead_ns : LONGEST_LEAD_NS;
}

void tracing_lengthen_lead(struct tracing *tracing)
{
    set_lead(tracing, 2 * tracing->lead_ns + FIRST_LEAD_NS);
}

static void release(struct tracing *tracing, bool drained)
{
    tracer_release();
    tracing->state = TRACING_OFF;
    /* The lag differs from one moment to the next, so the lead follows its peaks. */
    int64_t wanted_ns = drained ? SHORTEST_LEAD_NS + tracer_poll().lag_ns * 5 / 4 : 0;
    int64_t faded_ns = tracing->lead_ns * 15 / 16;
    set_lead(tracing, wanted_ns > faded_ns ? wanted_ns : faded_ns);
    log_line("traced for %d ms; the next lead is %d ms",
             (int)((time_monotonic_ns() - tracing->since_ns) / MILLISECOND_NS),
             (int)(tracing->lead_ns / MILLISECOND_NS));
}

static void wind_down(struct tracing *tracing, int64_t until_ns, bool must_end)
{
    if (tracing->state == TRACING_ON &&
        (wait_for(tracing, has_passed, until_ns, must_end ? TAIL_NS : QUICK_NS) || must_end)) {
        tracer_stop();
        tracing->state = TRACING_DRAINING;
    }
    if (tracing->state != TRACING_DRAINING)
        return;
    bool drained = wait_for(tracing, has_passed, INT64_MAX, must_end ? DRAIN_NS : QUICK_NS);
    if (drained || must_end)
        release(tracing, drained);
}

void tracing_end_if_quick(struct tracing *tracing, int64_t until_ns)
{
    wind_down(tracing, until_ns, false);
}

void tracing_end(struct tracing *tracing, int64_t until_ns)
{
    wind_down(tracing, until_ns, true);
}
