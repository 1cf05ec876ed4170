/* Which windows are preceded by a stretch, and how long that lasts.
 *
 * The first comes once the job has warmed up. Later ones come when the wall clock has entered a new
 * cell, so that a run's ranks mostly agree, and the cells grow. A job whose steps prove too long
 * for a stretch gets longer ones. */
#ifndef BANKWATCH_STRETCH_PLAN_H
#define BANKWATCH_STRETCH_PLAN_H

#include "stretch.h"

/* Of one GPU. Zero-initialised is the start. */
struct stretch_plan {
    int64_t first_window_ns, last_ns; /* on the wall clock */
    unsigned count;
    unsigned doublings; /* of the length */
    struct stretch_mix last_mix;
    bool has_mix;
};

/* Of the stretch that is due at `now_ns`, or 0. `cost_share` is what an attached CUPTI costs the
 * job. */
int64_t stretch_plan_length_ns(const struct stretch_plan *plan, int64_t now_ns, double cost_share,
                               double launches_per_ns);

/* Call it as each window of a busy job opens. */
void stretch_plan_note_window(struct stretch_plan *plan, int64_t now_ns, bool has_stretch);

/* A job that rests before its first stretch has only been setting itself up. */
void stretch_plan_note_rest(struct stretch_plan *plan);

void stretch_plan_learn(struct stretch_plan *plan, const struct stretch *stretch);

#endif
