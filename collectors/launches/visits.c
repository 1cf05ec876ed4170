#include "visits.h"

#include "call_gate.h"
#include "device.h"
#include "log.h"
#include "standstill.h"
#include "tracer.h"

/* Long enough for a training job that reads its loss only now and then. It costs next to nothing,
 * and is within the time that a node's sampler waits. */
#define RETURN_PATIENCE_NS (12 * SECOND_NS)

/* How long to look for a standstill at which to leave, with tracing still on. */
#define LEAVING_PATIENCE_NS (3 * SECOND_NS)

#define MOST_DEPARTURES_SKIPPED 15

bool visits_is_away(const struct visits *visits)
{
    return !presence_is_attached(visits->presence);
}

int64_t visits_wait_ns(const struct visits *visits)
{
    if (!visits_is_away(visits) || visits->setting == PRESENCE_ALWAYS_VISIT)
        return 0;
    int64_t left_ns = visit_budget_next_ns(&visits->budget) - time_monotonic_ns();
    return left_ns > 0 ? left_ns : 0;
}

/* Returns the pause that the job had. */
static double open_gate_ms(struct visits *visits)
{
    int64_t held_ns = call_gate_held_ns();
    call_gate_open();
    visits->held_ns += held_ns;
    return (double)held_ns / MILLISECOND_NS;
}

bool visits_return(struct visits *visits, int64_t *search_ns, struct problem *problem)
{
    int64_t began_ns = time_monotonic_ns();
    if (!standstill_reach(visits->vendor, visits->stop, RETURN_PATIENCE_NS)) {
        if (call_gate_summary().is_incomplete)
            visits->presence = LEFT_UNSAFE;
        return problem_set(problem, PROBLEM_NO_QUIET_MOMENT, NULL);
    }
    *search_ns = time_monotonic_ns() - began_ns;
    struct call_summary calls = call_gate_summary();
    visits->visit_cost.at_return = (struct pace_reading){began_ns + *search_ns, calls.launches};
    visits->graphs_before = calls.graph_launches;
    visits->has_untraced_graph = false;
    visits->presence = PRESENCE_UNDECIDED; /* even a start that fails may have attached it */
    bool has_started = tracer_start(visits->vendor, problem);
    log_line("visit %u attaches, holding the job for %.1f ms", ++visits->count,
             open_gate_ms(visits));
    return has_started;
}

static enum presence find_obstacle(const struct visits *visits, const struct call_summary *calls)
{
    void *contexts[CALL_GATE_MAX_CONTEXTS];
    if (!visits->follows_calls || !visits->vendor->has_detaching_functions || calls->is_incomplete)
        return STAYS_UNKNOWN_DRIVER;
    /* The job has a way into the driver that passes the gate by. */
    if (calls->launches == 0 && tracer_poll().launched)
        return STAYS_UNKNOWN_DRIVER;
    if (visits->vendor->cupti_version < VENDOR_CUPTI_12_6)
        return STAYS_OLD_CUPTI;
    if (visits->has_untraced_graph)
        return STAYS_UNTRACED_GRAPH;
    if (calls->graph_launches > 0 &&
        device_count_in_use(visits->vendor) + (int)call_gate_contexts(contexts) > 1)
        return STAYS_SEVERAL_GPUS;
    return visits->departures_to_skip > 0 ? STAYS_NEVER_STILL : PRESENCE_UNDECIDED;
}

enum presence visits_choose(struct visits *visits)
{
    struct call_summary calls = call_gate_summary();
    return presence_choose(&(struct presence_facts){
        .setting = visits->setting,
        .obstacle = find_obstacle(visits, &calls),
        .cost_share = attach_cost_share(&visits->cost),
        .has_graphs = calls.graph_launches > 0,
        .visits = visits->count,
        .has_given_up = visits->is_last,
    });
}

bool visits_leave(struct visits *visits, enum presence chosen, int64_t traced_since_ns)
{
    if (stop_signal_wait(visits->stop, 0) ||
        !standstill_reach(visits->vendor, visits->stop, LEAVING_PATIENCE_NS))
        return false;
    /* The job may have moved on since the choice, and another profiler raises `stop`. */
    struct call_summary calls = call_gate_summary();
    bool has_left = find_obstacle(visits, &calls) == PRESENCE_UNDECIDED &&
                    !stop_signal_wait(visits->stop, 0) && tracer_detach();
    log_line("%s, holding the job for %.1f ms", has_left ? "detached" : "did not detach",
             open_gate_ms(visits));
    if (has_left) {
        int64_t now_ns = time_monotonic_ns();
        double slowed_ns = attach_cost_share(&visits->cost) * (double)(now_ns - traced_since_ns);
        int64_t cost_ns =
            visit_cost_ns(&visits->visit_cost, (struct pace_reading){now_ns, calls.launches},
                          visits->held_ns + (int64_t)slowed_ns);
        log_line("the visit cost the job about %d ms", (int)(cost_ns / MILLISECOND_NS));
        visit_budget_charge(&visits->budget, visits->count, cost_ns, now_ns);
        visits->held_ns = 0;
        visits->presence = chosen;
        visits->failed_departures = 0;
    }
    return has_left;
}

void visits_stay(struct visits *visits, enum presence chosen)
{
    visits->has_untraced_graph |= call_gate_summary().graph_launches > visits->graphs_before;
    if (stop_signal_wait(visits->stop, 0))
        return;
    visits->departures_to_skip -= visits->departures_to_skip > 0;
    visits->presence = presence_is_attached(chosen) ? chosen : STAYS_NEVER_STILL;
    /* Each search holds the job up a little, so one that keeps failing is made more seldom. */
    if (!presence_is_attached(chosen)) {
        visits->departures_to_skip = visits->failed_departures;
        visits->failed_departures += visits->failed_departures < MOST_DEPARTURES_SKIPPED;
    }
}
