#include "visit_cost.h"

#include <math.h>

int64_t visit_cost_ns(struct visit_cost *cost, struct pace_reading now, int64_t estimate_ns)
{
    struct pace_reading left = cost->at_leaving, back = cost->at_return;
    cost->at_leaving = now;
    if (back.calls <= left.calls)
        return estimate_ns;
    double ns_a_launch = (double)(back.time_ns - left.time_ns) / (double)(back.calls - left.calls);
    double lost_ns =
        (double)(now.time_ns - back.time_ns) - ns_a_launch * (double)(now.calls - back.calls);
    double estimate = (double)estimate_ns, extra_ns = lost_ns - estimate - cost->credit_ns;
    cost->credit_ns = fmin(fmax(-extra_ns, 0), estimate);
    return estimate_ns + (int64_t)fmin(fmax(extra_ns, 0), (VISIT_COST_MOST_FACTOR - 1) * estimate);
}
