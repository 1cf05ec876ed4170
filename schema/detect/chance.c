#include "chance.h"

#include <math.h>

/* Tensor cores, copies and atomics compete with loads for the banks, so some conflicts come and go
 * with timing. One kernel's degree of 1.27 varied by this much, or by this share of its conflicts.
 * Timing alone gave no degree above 1.35. */
#define TIMING_DEGREE 0.03
#define TIMING_SHARE 0.125
#define MOST_TIMING_DEGREE 1.5

/* A window's launches have much the same timing, so more of them tell no more than this many. */
#define MOST_SAMPLED_LAUNCHES 3

/* Of any launch, however short. */
#define JITTER_NS 625

/* The clock moves, and one shape may serve several problems. */
#define DRIFT 0.1

double chance_of_degree(double degree, double launches, bool is_sampled)
{
    if (degree > MOST_TIMING_DEGREE)
        return 0;
    launches = fmax(launches, 1); /* the latest base may lack what an earlier one has */
    return fmin(TIMING_DEGREE, TIMING_SHARE * (degree - 1)) / degree /
           sqrt(is_sampled ? fmin(launches, MOST_SAMPLED_LAUNCHES) : launches);
}

double chance_of_duration(double duration_ns, double launches, bool knows_noise)
{
    return fmax(JITTER_NS / duration_ns, knows_noise ? 0 : DRIFT) / sqrt(launches);
}
