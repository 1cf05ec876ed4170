#include "check_outcome.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "configuration.h"

/* A change may bring and take away kernels, but what both sides have must have been measured. */
#define MAX_UNCOMPARED 0.5
#define MAX_LACKING 0.1

#define SAMPLE_BOTH "measure both sides with --method sampled"
#define OR_RAISE " or raise the policy's max_uncompared"
#define MEASURE_ALIKE "remove the causes below, measure both sides alike and for as long," OR_RAISE
#define MEASURE_MORE "run it for longer, remove any problem below," OR_RAISE
#define SHOW_NOISE "check against 12 or more runs of the base, or measure more launches exactly"
#define ALLOW_NEW "--allow-new passes a change that brings a new one"

static void conclude(struct comparison *comparison, enum check_result outcome, const char *reason,
                     const char *fix)
{
    comparison->outcome = outcome;
    snprintf(comparison->reason, sizeof comparison->reason, "%s", reason);
    comparison->fix = fix;
}

static double sum_of(const double parts[COVER_COUNT])
{
    double sum = 0;
    for (int cover = 0; cover < COVER_COUNT; cover++)
        sum += parts[cover];
    return sum;
}

/* By the number of kernels or by GPU time, whichever is worse. */
static double share_compared(const struct covered *side)
{
    return fmin((side->kernels[COVER_WHOLE] + side->kernels[COVER_UNTIMED]) / sum_of(side->kernels),
                side->gpu_ns[COVER_WHOLE] / sum_of(side->gpu_ns));
}

static bool is_any_compared(const struct covered *side)
{
    return side->kernels[COVER_WHOLE] + side->kernels[COVER_UNTIMED] > 0;
}

static double share_lacking(const struct covered *side)
{
    const double *parts = sum_of(side->gpu_ns) > 0 ? side->gpu_ns : side->kernels;
    return (sum_of(parts) - parts[COVER_WHOLE] - parts[COVER_NEW]) / sum_of(parts);
}

static bool has_problem(const struct compared_runs *runs, const char *code)
{
    for (size_t i = 0; i < runs->head.problem_count; i++)
        if (strcmp(runs->head.problems[i].code, code) == 0)
            return !map_find(&runs->policy.allowed_problems, MAP_TEXT(code));
    return false;
}

static bool is_any_sampled(const struct profile *profile)
{
    unsigned methods = 0;
    for (size_t i = 0; i < profile->kernel_count; i++)
        methods |= kernel_methods(&profile->kernels[i]);
    return methods & 1U << METHOD_SAMPLED;
}

/* Returns whether a problem leaves the run without a verdict. */
static bool conclude_from_problems(const struct compared_runs *runs, struct comparison *comparison)
{
    if (has_problem(runs, "other_traffic"))
        conclude(comparison, CHECK_UNKNOWN, "a kernel's atomics or cp.async went uncounted",
                 "launch each shape of it twice, or put \"other_traffic\" in the policy's"
                 " allow_problems");
    else if (has_problem(runs, "exact_ended") && !is_any_sampled(&runs->head))
        conclude(comparison, CHECK_UNKNOWN, "measuring stopped before the program did",
                 SAMPLE_BOTH ", or put \"exact_ended\" in the policy's allow_problems");
    else
        return false;
    return true;
}

static void conclude_without_base(const struct compared_runs *runs, struct comparison *comparison)
{
    static const struct {
        const char *reason, *fix;
    } lacks[] = {
        [LACKS_RUNS] = {"the workload has no baseline",
                        "run it on main or master first, or give your default branch to serve"
                        " --baseline-branches; " ALLOW_NEW},
        [LACKS_WAY] = {"there is no baseline on this GPU model and method",
                       "make the baseline on this model with the same command; " ALLOW_NEW},
        [LACKS_SETTINGS] = {"there is no baseline with this run's labels",
                            "run this configuration on the baseline's branch first; " ALLOW_NEW},
        [LACKS_SIZE] = {"the base has another problem size, as most kernels' work shows",
                        "compare runs that have the same input; " ALLOW_NEW},
    };
    if (runs->lack == LACKS_NOTHING)
        conclude(comparison, CHECK_PASSED, "no kernel is above the limit", NULL);
    else if (runs->is_head_in_baseline && runs->lack != LACKS_SIZE)
        conclude(comparison, CHECK_PASSED, "there is no baseline yet, and this run starts it",
                 NULL);
    else if (runs->policy.allows_new)
        conclude(comparison, CHECK_PASSED, "there is no baseline yet, and a new one is allowed",
                 NULL);
    else if (runs->lack == LACKS_RUNS && branch_is_private(runs->head.branch))
        conclude(comparison, CHECK_UNKNOWN, lacks[LACKS_RUNS].reason,
                 "give --branch main where the default branch is built, since runs from a detached,"
                 " changed or unknown checkout never make one; " ALLOW_NEW);
    else
        conclude(comparison, CHECK_UNKNOWN, lacks[runs->lack].reason, lacks[runs->lack].fix);
}

static void conclude_too_little(struct comparison *comparison, const char *whose,
                                const struct covered *side)
{
    static const char *const fixes[COVER_COUNT] = {
        [COVER_NEW] = MEASURE_ALIKE,
        [COVER_LACKING] = MEASURE_ALIKE,
        [COVER_UNTIMED] =
            "give both sides one input of a fixed size, leave out --max-slowdown," OR_RAISE,
        [COVER_UNMEASURED] = MEASURE_MORE,
        [COVER_DOUBTFUL] = SHOW_NOISE};
    enum kernel_cover worst = COVER_NEW;
    for (enum kernel_cover cover = COVER_NEW; cover < COVER_COUNT; cover++)
        worst = side->gpu_ns[cover] > side->gpu_ns[worst] ? cover : worst;
    conclude(comparison, CHECK_UNKNOWN, "", fixes[worst]);
    double gpu_ns = sum_of(side->gpu_ns);
    int length = snprintf(comparison->reason, sizeof comparison->reason,
                          "only %.0f of %s %.0f kernels were compared", side->kernels[COVER_WHOLE],
                          whose, sum_of(side->kernels));
    if (gpu_ns > 0)
        snprintf(comparison->reason + length, sizeof comparison->reason - (size_t)length,
                 ", with %.0f%% of its GPU time", floor(100 * side->gpu_ns[COVER_WHOLE] / gpu_ns));
}

static void conclude_from_gaps(const struct covered *head, struct comparison *comparison)
{
    if (is_any_compared(head) || head->kernels[COVER_DOUBTFUL] > 0) {
        conclude_too_little(comparison, "this run's", head);
        return;
    }
    conclude(comparison, CHECK_UNKNOWN, "", MEASURE_MORE);
    snprintf(comparison->reason, sizeof comparison->reason,
             "kernels with %.0f%% of this run's GPU time were not measured",
             100 * share_lacking(head));
}

/* By so much that the whole run is slower than a kernel may be. */
static bool replacements_take_longer(const struct policy *policy, const struct covered *head,
                                     const struct covered *base)
{
    double before = 1 + base->gpu_ns[COVER_NEW] / base->gpu_ns[COVER_WHOLE];
    double after = 1 + head->gpu_ns[COVER_NEW] / head->gpu_ns[COVER_WHOLE];
    return policy->limits.max_slowdown > 0 && base->kernels[COVER_NEW] > 0 &&
           after > before * (1 + policy->limits.max_slowdown);
}

static void conclude_from_cover(const struct compared_runs *runs, const struct covered *head,
                                const struct covered *base, struct comparison *comparison)
{
    const struct policy *policy = &runs->policy;
    double least = 1 - (policy->sets_share ? policy->spared_share : MAX_UNCOMPARED) - 1e-9;
    if (!comparison->base.is_measured)
        conclude(comparison, CHECK_UNKNOWN, "nothing was measured in the base",
                 "choose another base, or see its problems with top --run");
    else if (!is_any_compared(head) && head->kernels[COVER_DOUBTFUL] == 0 && least > 0)
        conclude(comparison, CHECK_UNKNOWN,
                 "the two runs have no kernel, GPU model and method in common",
                 "make the base with the same command on the same GPU model or, if the kernels are"
                 " all new, raise the policy's max_uncompared");
    else if (share_compared(head) < least)
        conclude_too_little(comparison, "this run's", head);
    else if (share_compared(base) < least)
        conclude_too_little(comparison, "the base's", base);
    else if (comparison->time.result == CHECK_UNKNOWN && policy->limits.max_slowdown > 0 &&
             comparison->time.change > policy->limits.max_slowdown && !comparison->time.is_excused)
        conclude(comparison, CHECK_UNKNOWN,
                 "this run seems slower than the limit allows, but that is too uncertain",
                 "run both sides for longer");
    else if (!policy->sets_share && comparison->time.result != CHECK_PASSED &&
             replacements_take_longer(policy, head, base))
        conclude(
            comparison, CHECK_UNKNOWN,
            "new kernels take longer than those that have gone, and cannot be paired with them",
            "look at the kernels below; if they are as meant, set the policy's max_uncompared");
    else
        conclude(comparison, CHECK_PASSED, "no regression", NULL);
}

void check_outcome_decide(const struct compared_runs *runs, const struct covered *head,
                          const struct covered *base, struct comparison *comparison)
{
    const struct policy *policy = &runs->policy;
    bool has_failed = comparison->share_result == CHECK_FAILED;
    for (size_t i = 0; i < comparison->kernel_count; i++)
        has_failed |= comparison->kernels[i].result == CHECK_FAILED;
    comparison->compared_share = fmin(share_compared(head), share_compared(base));
    if (comparison->time.result == CHECK_FAILED)
        conclude(comparison, CHECK_FAILED,
                 "this run takes longer for the same work than the limit allows", NULL);
    else if (has_failed)
        conclude(comparison, CHECK_FAILED, "this run regressed", NULL);
    else if (comparison->has_lower_clock)
        conclude(comparison, CHECK_UNKNOWN, "this run is slower, but so was the GPU's clock",
                 "run it again on a GPU that is not throttled");
    else if (!comparison->head.is_measured)
        conclude(comparison, CHECK_UNKNOWN, "nothing was measured in this run",
                 "run bankwatch doctor on that machine");
    else if (runs->has_failed_before)
        conclude(comparison, CHECK_UNKNOWN,
                 "an earlier run of this commit regressed, and this one has no base, as its labels,"
                 " GPU model or method are new",
                 "run it as the earlier one was run, or fix that regression");
    else if (runs->base_count == 0 || runs->lack != LACKS_NOTHING)
        conclude_without_base(runs, comparison);
    else
        conclude_from_cover(runs, head, base, comparison);
    if (comparison->outcome == CHECK_PASSED && !conclude_from_problems(runs, comparison) &&
        share_lacking(head) > (policy->sets_share ? policy->spared_share : MAX_LACKING))
        conclude_from_gaps(head, comparison);
    bool is_unfounded = comparison->outcome == CHECK_PASSED && !is_any_compared(head);
    comparison->result = is_unfounded ? CHECK_UNKNOWN : comparison->outcome;
}
