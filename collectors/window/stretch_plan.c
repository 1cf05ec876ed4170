#include "stretch_plan.h"

#include <math.h>

#include "times.h"

#define WARM_UP_NS (5 * SECOND_NS / 2)
#define FIRST_CELL_NS (4 * SECOND_NS)
#define MOST_CELL_DOUBLINGS 5

#define USUAL_LENGTH_NS SECOND_NS
#define MOST_DOUBLINGS 4
#define SHORTEST_NS (20 * MILLISECOND_NS)
#define MOST_LAUNCHES 50000

/* What a stretch may cost the job: more as it ages, by this share of its age. */
#define FIRST_COST_NS (30 * MILLISECOND_NS)
#define MOST_COST_NS (120 * MILLISECOND_NS)
#define COST_GROWTH 0.001

#define ENOUGH_STEPS 4
#define PLENTY_OF_STEPS 32
#define ALIKE_DISTANCE 0.1

int64_t stretch_plan_length_ns(const struct stretch_plan *plan, int64_t now_ns, double cost_share,
                               double launches_per_ns)
{
    int64_t age_ns = plan->first_window_ns ? now_ns - plan->first_window_ns : 0;
    unsigned later = plan->count > 0 ? plan->count - 1 : 0;
    int64_t cell_ns = FIRST_CELL_NS << (later < MOST_CELL_DOUBLINGS ? later : MOST_CELL_DOUBLINGS);
    if (age_ns < WARM_UP_NS || now_ns / cell_ns == plan->last_ns / cell_ns)
        return 0;
    double cost_ns = fmin(FIRST_COST_NS + COST_GROWTH * (double)age_ns, MOST_COST_NS);
    double length_ns = (double)(USUAL_LENGTH_NS << plan->doublings);
    cost_share += TRACING_NS_A_LAUNCH * launches_per_ns;
    length_ns = fmin(length_ns, fmin(cost_ns / cost_share, MOST_LAUNCHES / launches_per_ns));
    return (int64_t)fmax(length_ns, SHORTEST_NS);
}

void stretch_plan_note_window(struct stretch_plan *plan, int64_t now_ns, bool has_stretch)
{
    if (!plan->first_window_ns || now_ns < plan->first_window_ns)
        plan->first_window_ns = now_ns;
    plan->count += has_stretch;
    plan->last_ns = has_stretch ? now_ns : plan->last_ns;
}

void stretch_plan_note_rest(struct stretch_plan *plan)
{
    if (plan->count == 0)
        plan->first_window_ns = 0;
}

/* The layers of a model repeat too, so a stretch within one long step can seem to hold many. It
 * gives itself away by differing from the one before. */
void stretch_plan_learn(struct stretch_plan *plan, const struct stretch *stretch)
{
    struct stretch_mix mix = stretch_mix_of(stretch);
    bool differs = plan->has_mix && stretch_mix_distance(&plan->last_mix, &mix) > ALIKE_DISTANCE;
    if (differs || stretch->sums.steps < ENOUGH_STEPS)
        plan->doublings =
            plan->doublings + 2 < MOST_DOUBLINGS ? plan->doublings + 2 : MOST_DOUBLINGS;
    else if (stretch->sums.steps >= PLENTY_OF_STEPS && plan->doublings > 0)
        plan->doublings--;
    plan->last_mix = mix;
    plan->has_mix = true;
}
