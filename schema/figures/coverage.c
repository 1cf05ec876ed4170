#include "coverage.h"

#include <string.h>

/* Whether the problem means that launches went unrecorded, as an unknown one may. */
static bool is_obstacle(const struct batch_problem *problem)
{
    static const char *const remarks[] = {"bad_setting",   "launch_stuck", "launches_lost",
                                          "lines_missing", "no_lineinfo",  "other_traffic"};
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (strcmp(problem->code, remarks[i]) == 0)
            return false;
    return true;
}

void coverage_count_batch(struct figures *total, const struct batch *batch)
{
    bool is_recorded = total->measured_launches > 0 || total->sums[SUM_DURATION_NS] != NOT_MEASURED;
    bool is_heard = is_recorded;
    for (size_t i = 0; i < batch->problem_count; i++)
        is_heard |= is_obstacle(&batch->problems[i]);
    total->sums[SUM_HEARD_HOURS] = is_heard ? 1 : NOT_MEASURED;
    total->sums[SUM_RECORDED_HOURS] = is_recorded ? 1 : NOT_MEASURED;
}

void coverage_count_once(struct figures *total, const struct figures *gpu_hour)
{
    for (int sum = SUM_HEARD_HOURS; sum <= SUM_RECORDED_HOURS; sum++)
        if (gpu_hour->sums[sum] > 0)
            total->sums[sum] = NOT_MEASURED;
}

void coverage_copy(struct figures *of_kernels, const struct figures *of_runs)
{
    for (int sum = SUM_HEARD_HOURS; sum <= SUM_RECORDED_HOURS; sum++)
        of_kernels->sums[sum] = of_runs->sums[sum];
}
