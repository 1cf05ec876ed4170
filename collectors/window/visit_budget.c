#include "visit_budget.h"

#include "schedule.h"

/* As many as the schedule has windows in a job's first minute. */
#define UNSPACED_VISITS 12

static int64_t later_of(int64_t a_ns, int64_t b_ns)
{
    return a_ns > b_ns ? a_ns : b_ns;
}

static int64_t least_gap_ns(unsigned visits)
{
    int64_t gap_ns = visits < UNSPACED_VISITS ? 0 : SCHEDULE_DEFAULT_PERIOD_NS;
    for (; visits > UNSPACED_VISITS && gap_ns < 365 * DAY_NS; visits--)
        gap_ns += gap_ns / 4;
    return gap_ns;
}

void visit_budget_charge(struct visit_budget *budget, unsigned visits, int64_t cost_ns,
                         int64_t now_ns)
{
    if (!budget->first_ns) {
        budget->first_ns = now_ns;
        budget->paid_ns = now_ns - VISIT_BUDGET_ADVANCE_NS * VISIT_BUDGET_YOUNG_PARTS;
    }
    if (now_ns - budget->first_ns < MINUTE_NS)
        budget->paid_ns += cost_ns * VISIT_BUDGET_YOUNG_PARTS;
    else
        budget->paid_ns = later_of(budget->paid_ns, now_ns) + cost_ns * VISIT_BUDGET_PARTS;
    budget->spaced_ns = now_ns + least_gap_ns(visits);
}

int64_t visit_budget_next_ns(const struct visit_budget *budget)
{
    return later_of(budget->paid_ns, budget->spaced_ns);
}
