#include "visit_cost.h"

#include <math.h>

int64_t visit_cost_ns(struct visit_cost *cost, struct progress now, int64_t estimate_ns)
{
    struct progress left = cost->at_leaving, back = cost->at_return;
    cost->at_leaving = now;
    if (back.launches <= left.launches)
        return estimate_ns;
    double ns_a_launch =
        (double)(back.time_ns - left.time_ns) / (double)(back.launches - left.launches);
    double lost_ns =
        (double)(now.time_ns - back.time_ns) - ns_a_launch * (double)(now.launches - back.launches);
    double estimate = (double)estimate_ns, extra_ns = lost_ns - estimate - cost->credit_ns;
    cost->credit_ns = fmin(fmax(-extra_ns, 0), estimate);
    return estimate_ns + (int64_t)fmin(fmax(extra_ns, 0), (VISIT_COST_MOST_FACTOR - 1) * estimate);
}
