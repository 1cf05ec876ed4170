#include "tracing.h"

#include <pthread.h>
#include <stdlib.h>

#include "call_gate.h"
#include "driver_hooks.h"
#include "flush_limit.h"
#include "hash.h"
#include "log.h"
#include "times.h"
#include "tracer.h"
#include "visits.h"

#define POLL_NS (2 * MILLISECOND_NS)

#define SHORTEST_LEAD_NS (10 * MILLISECOND_NS)
#define FIRST_LEAD_NS (60 * MILLISECOND_NS)
#define LONGEST_LEAD_NS (16 * SECOND_NS)

#define FIRST_RECORD_NS SECOND_NS
#define QUICK_NS (80 * MILLISECOND_NS)

/* How long to wait for a window's records with tracing on, and then with it off. */
#define TAIL_NS (2 * SECOND_NS)
#define DRAIN_NS (10 * SECOND_NS)

/* After a standstill the host takes a moment to get ahead of the GPU again. */
#define SETTLING_NS (10 * MILLISECOND_NS)

#define REVIEW_NS (100 * MILLISECOND_NS)
#define LATELY_NS SECOND_NS

/* At fewer launches than this a nanosecond, CUPTI's cost counts as hidden wherever they fall. */
#define HARMLESS_RATE (PRESENCE_HIDDEN_SHARE / ATTACH_COST_NS_A_LAUNCH)

enum state {
    OFF,
    ON,
    LEAVING,  /* cut off, and waiting for a standstill */
    DRAINING, /* stopped, with records still to come */
};

struct tracing {
    struct stop_signal *stop;
    struct visits visits;
    enum state state;
    enum presence chosen; /* at this trace's end */
    int64_t since_ns;     /* when it was turned on; monotonic */
    int64_t lead_ns;
    int64_t step_ns;    /* the job's, by its waits in earlier traces; 0 if unknown */
    int64_t settled_ns; /* from when on this trace shows the job's usual pace; on the wall clock */

    bool is_handed_over;

    uint64_t launches;          /* at the last look */
    int64_t launched_ns;        /* the last look that found new ones; monotonic */
    uint64_t reviewed_launches; /* at the last review */
    int64_t reviewed_ns;        /* monotonic */
    double judged_rate;         /* of launches, at which staying was last judged */
};

struct tracing *tracing_create(const struct vendor *vendor, struct stop_signal *stop,
                               enum presence_setting setting, bool sees_profilers,
                               void (*condition_comes)(void))
{
    struct problem problem; /* is met again, and reported, by the first trace */
    struct tracing *tracing = malloc(sizeof *tracing);
    if (!tracing)
        return NULL;
    bool is_hooked = driver_hooks_install(vendor->driver, condition_comes);
    *tracing = (struct tracing){
        .stop = stop,
        .visits = {vendor, stop, setting, .follows_calls = is_hooked && sees_profilers},
        .lead_ns = FIRST_LEAD_NS,
        .reviewed_ns = time_monotonic_ns(),
    };
    tracer_attach(vendor, &problem);
    return tracing;
}

void tracing_destroy(struct tracing *tracing)
{
    free(tracing);
}

static void set_lead(struct tracing *tracing, int64_t lead_ns)
{
    tracing->lead_ns = lead_ns < LONGEST_LEAD_NS ? lead_ns : LONGEST_LEAD_NS;
}

/* A standstill comes at one point of the job's step, and windows that always followed it at once
 * would see only what comes next. Waiting as long after it as before it makes every point of the
 * step as likely. The random part does that for steps so short that they hardly need waiting for.
 */
static bool begin_visit(struct tracing *tracing, struct problem *problem)
{
    int64_t search_ns;
    if (!visits_return(&tracing->visits, &search_ns, problem))
        return false;
    set_lead(tracing, SETTLING_NS + search_ns + (int64_t)(hash_random() % (3 * SETTLING_NS)));
    tracing->settled_ns = time_now_ns() + SETTLING_NS;
    tracing->judged_rate = 0;
    return true;
}

bool tracing_begin(struct tracing *tracing, struct problem *problem)
{
    if (tracing->state == ON)
        return true;
    if (!(visits_is_away(&tracing->visits) ? begin_visit(tracing, problem)
                                           : tracer_start(tracing->visits.vendor, problem)))
        return false;
    call_gate_note_waits();
    tracing->state = ON;
    tracing->since_ns = time_monotonic_ns();
    log_line("tracing begins");
    return true;
}

bool tracing_should_begin_before(const struct tracing *tracing, int64_t duration_ns)
{
    return tracing->state == ON || tracing->lead_ns > duration_ns;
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
    if (progress.flooded && time_now_ns() - FLUSH_LIMIT_EBB_NS > time_ns)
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

void tracing_await_sweep(struct tracing *tracing, struct sweep *sweep, int64_t interval_ns)
{
    int64_t wait_ends_ns[CALL_GATE_MAX_WAITS];
    size_t wait_count = call_gate_waits(wait_ends_ns);
    struct sweep_moment moment = {
        .interval_ns = interval_ns,
        .step_ns = sweep_step_ns(wait_ends_ns, wait_count, tracing->step_ns),
        .since_ns = wait_count > 0 ? time_now_ns() - wait_ends_ns[wait_count - 1] : 0,
        .random = hash_random(),
    };
    int64_t delay_ns = sweep_delay_ns(sweep, &moment);
    if (delay_ns == 0)
        return;
    log_line("the window waits %d ms for its part of a step of %d ms",
             (int)(delay_ns / MILLISECOND_NS), (int)(moment.step_ns / MILLISECOND_NS));
    stop_signal_wait(tracing->stop, delay_ns);
}

void tracing_lengthen_lead(struct tracing *tracing)
{
    set_lead(tracing, 2 * tracing->lead_ns + FIRST_LEAD_NS);
}

static void note_end(struct tracing *tracing)
{
    tracing->state = OFF;
    log_line("traced for %d ms; staying attached would cost %.2f%%",
             (int)((time_monotonic_ns() - tracing->since_ns) / MILLISECOND_NS),
             100 * attach_cost_share(&tracing->visits.cost));
}

static void release(struct tracing *tracing, bool drained)
{
    tracer_release();
    /* The lag differs from one moment to the next, so the lead follows its peaks. */
    int64_t wanted_ns = drained ? SHORTEST_LEAD_NS + tracer_poll().lag_ns * 5 / 4 : 0;
    int64_t faded_ns = tracing->lead_ns * 15 / 16;
    set_lead(tracing, wanted_ns > faded_ns ? wanted_ns : faded_ns);
    note_end(tracing);
}

static void stay(struct tracing *tracing)
{
    visits_stay(&tracing->visits, tracing->chosen);
    tracer_stop();
    tracing->state = DRAINING;
}

static void choose_way_out(struct tracing *tracing)
{
    int64_t wait_ends_ns[CALL_GATE_MAX_WAITS];
    call_gate_ignore_waits();
    size_t wait_count = call_gate_waits(wait_ends_ns);
    if (wait_count > 1) /* afresh, or it could never grow by a little */
        tracing->step_ns = sweep_step_ns(wait_ends_ns, wait_count, 0);
    tracer_learn_cost(&tracing->visits.cost, tracing->settled_ns, wait_ends_ns, wait_count);
    tracing->chosen = visits_choose(&tracing->visits);
    if (presence_is_attached(tracing->chosen) || stop_signal_wait(tracing->stop, 0)) {
        stay(tracing);
    } else {
        tracer_cut_off();
        tracing->state = LEAVING;
    }
}

static void wind_down(struct tracing *tracing, int64_t until_ns, bool must_end)
{
    if (tracing->state == ON &&
        (wait_for(tracing, has_passed, until_ns, must_end ? TAIL_NS : QUICK_NS) || must_end))
        choose_way_out(tracing);
    if (tracing->state == LEAVING && must_end) {
        if (visits_leave(&tracing->visits, tracing->chosen, tracing->since_ns))
            note_end(tracing);
        else
            stay(tracing);
    }
    if (tracing->state != DRAINING)
        return;
    bool drained = wait_for(tracing, has_passed, INT64_MAX, must_end ? DRAIN_NS : QUICK_NS);
    if (drained || must_end)
        release(tracing, drained);
}

void tracing_ease_off(struct tracing *tracing, int64_t until_ns)
{
    wind_down(tracing, until_ns, false);
}

void tracing_end(struct tracing *tracing, int64_t until_ns)
{
    wind_down(tracing, until_ns, true);
}

struct tracing_news tracing_news(struct tracing *tracing)
{
    (void)tracing;
    struct tracer_progress progress = tracer_poll();
    return (struct tracing_news){progress.launched, progress.lost, progress.devices};
}

struct trace tracing_take(struct tracing *tracing)
{
    (void)tracing;
    return tracer_take();
}

/* A trace's end is where CUPTI leaves, if it is to. */
static void trace_and_choose(struct tracing *tracing, int64_t duration_ns)
{
    struct problem problem;
    if (!tracing_begin(tracing, &problem))
        return;
    tracing_await_lead(tracing, -duration_ns);
    tracing_end(tracing, time_now_ns());
    struct trace trace = tracer_take();
    trace_free(&trace);
}

static struct call_summary look_at_calls(struct tracing *tracing)
{
    struct call_summary calls = call_gate_summary();
    if (calls.launches != tracing->launches)
        tracing->launched_ns = time_monotonic_ns();
    tracing->launches = calls.launches;
    return calls;
}

void tracing_review(struct tracing *tracing)
{
    const struct visits *visits = &tracing->visits;
    struct call_summary calls = look_at_calls(tracing);
    int64_t now_ns = time_monotonic_ns(), elapsed_ns = now_ns - tracing->reviewed_ns;
    if (elapsed_ns < REVIEW_NS)
        return;
    double rate = (double)(calls.launches - tracing->reviewed_launches) / (double)elapsed_ns;
    tracing->reviewed_launches = calls.launches;
    tracing->reviewed_ns = now_ns;
    bool is_by_choice = visits->setting == PRESENCE_AUTO && visits->presence <= STAYS_HIDDEN;
    bool has_changed =
        calls.graph_launches > 0 || (rate > HARMLESS_RATE && rate > 1.5 * tracing->judged_rate);
    if (!is_by_choice || !has_changed)
        return;
    tracing->judged_rate = rate;
    trace_and_choose(tracing, REVIEW_NS);
}

void tracing_give_up(struct tracing *tracing)
{
    tracing->visits.is_last = true;
    if (!visits_is_away(&tracing->visits))
        trace_and_choose(tracing, 0);
    else if (!presence_has_left(tracing->visits.presence))
        tracing->visits.presence = LEFT_UNMEASURABLE;
}

void tracing_withdraw(struct tracing *tracing, struct stop_signal *ended)
{
    struct visits *visits = &tracing->visits;
    tracing->stop = visits->stop = ended;
    tracing->lead_ns = 0;
    visits->is_last = true;
    enum presence chosen = visits_choose(visits);
    if (visits_is_away(visits) ||
        (!presence_is_attached(chosen) && !call_gate_summary().is_capturing))
        tracing_give_up(tracing);
    else
        visits_stay(visits, chosen);
}

void tracing_hand_over(struct tracing *tracing)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct problem problem; /* the profiler will meet it too */
    pthread_mutex_lock(&mutex);
    if (!tracing->is_handed_over && visits_is_away(&tracing->visits))
        tracer_attach(tracing->visits.vendor, &problem);
    tracing->is_handed_over = true;
    pthread_mutex_unlock(&mutex);
}

bool tracing_is_away(const struct tracing *tracing)
{
    return visits_is_away(&tracing->visits);
}

bool tracing_can_skip(struct tracing *tracing)
{
    return !look_at_calls(tracing).is_inside && visits_is_away(&tracing->visits) &&
           time_monotonic_ns() - tracing->launched_ns > LATELY_NS;
}

uint64_t tracing_calls(const struct tracing *tracing)
{
    (void)tracing;
    return call_gate_summary().launches;
}

int64_t tracing_wait_ns(const struct tracing *tracing)
{
    return visits_wait_ns(&tracing->visits);
}

enum presence tracing_presence(const struct tracing *tracing, double *cost_share)
{
    *cost_share = attach_cost_share(&tracing->visits.cost);
    return tracing->visits.presence;
}
