/* Takes CUPTI out of a job and brings it back, as presence.h decides and only at a standstill. */
#ifndef BANKWATCH_VISITS_H
#define BANKWATCH_VISITS_H

#include "attach_cost.h"
#include "presence.h"
#include "stop_signal.h"
#include "vendor.h"
#include "visit_budget.h"
#include "visit_cost.h"

/* The caller fills in the first group and zeroes the rest. CUPTI is attached at first. */
struct visits {
    const struct vendor *vendor;
    struct stop_signal *stop;
    enum presence_setting setting;
    bool follows_calls; /* all of the job's to the driver, and its first to CUPTI */
    bool is_last;       /* no window will follow */

    enum presence presence;
    struct attach_cost cost;
    unsigned count;
    struct visit_cost visit_cost;
    struct visit_budget budget;
    int64_t held_ns;            /* the job's calls, in the latest */
    uint64_t graphs_before;     /* launches of graphs before it */
    bool has_untraced_graph;    /* since then, which forbids detaching */
    unsigned failed_departures; /* in a row */
    unsigned departures_to_skip;
};

bool visits_is_away(const struct visits *visits);

/* How long until the next visit is allowed; 0 if it is now, or if CUPTI is attached. */
int64_t visits_wait_ns(const struct visits *visits);

/* Attaches CUPTI and starts the tracer. `search_ns` is how long the standstill was in coming. */
bool visits_return(struct visits *visits, int64_t *search_ns, struct problem *problem);

/* At a trace's end: what to do. If that is to leave, visits_leave follows; if it is to stay, or
 * leaving has failed, visits_stay follows, ahead of tracer_stop. The time is monotonic. */
enum presence visits_choose(struct visits *visits);
bool visits_leave(struct visits *visits, enum presence chosen, int64_t traced_since_ns);
void visits_stay(struct visits *visits, enum presence chosen);

#endif
