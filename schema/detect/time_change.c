#include "time_change.h"

#include <math.h>
#include <string.h>

#include "text.h"

#define CLEAR_UNCERTAINTIES 3

static bool is_muted(const struct comparison *comparison, const char *name)
{
    for (size_t i = 0;
         i < comparison->kernel_count && comparison->kernels[i].verdict <= CHANGE_SLOWER; i++)
        if (comparison->kernels[i].is_muted && strcmp(comparison->kernels[i].name, name) == 0)
            return true;
    return false;
}

/* What a policy or a rule allows a kernel does not count against the whole run. */
static double excused_change(const struct policy *policy, const struct comparison *comparison)
{
    double excused = 0;
    for (const struct diff_item *item = comparison->diff.items;
         item < comparison->diff.items + comparison->diff.item_count && item->change > 0; item++) {
        const char *name = item->head.shape->kernel->name;
        struct limits limits = policy_limits_of(policy, name);
        if (limits.is_ignored || limits.max_slowdown != policy->limits.max_slowdown ||
            is_muted(comparison, name))
            excused += item->change;
    }
    return excused;
}

static void judge_time(const struct compared_runs *runs, bool input_varies,
                       struct comparison *comparison)
{
    const struct diff *diff = &comparison->diff;
    double limit = runs->policy.limits.max_slowdown;
    struct compared_time *time = &comparison->time;
    *time = (struct compared_time){CHECK_UNKNOWN, diff->change, diff->uncertainty,
                                   .has_limit = limit > 0, .reason = diff_lacks[diff->lack].reason};
    if (diff->lack)
        return;
    struct buffer summary = {0};
    diff_append_summary(&summary, diff);
    text_copy(time->summary, sizeof time->summary, buffer_text(&summary));
    buffer_free(&summary);
    double change = diff->change - excused_change(&runs->policy, comparison);
    bool is_over = limit > 0 && change > limit && !runs->head.is_muted;
    if (is_over && input_varies) {
        time->reason = "its input varies, and with that its pace";
        time->is_excused = true;
    } else if (is_over && diff->is_of_clock) {
        time->reason = "the GPU's clock was lower";
        comparison->has_lower_clock = true;
    } else if (is_over && change < CLEAR_UNCERTAINTIES * diff->uncertainty) {
        time->reason = "it is too uncertain";
    } else {
        time->result = is_over ? CHECK_FAILED : CHECK_PASSED;
    }
}

void time_change_judge(const struct compared_runs *runs, bool input_varies,
                       struct comparison *comparison)
{
    const struct diff_side *base = comparison->diff.base, *head = comparison->diff.head;
    comparison->time =
        (struct compared_time){CHECK_UNKNOWN, NAN, NAN, .reason = "there is no base"};
    if (!base)
        return;
    judge_time(runs, input_varies, comparison);
    size_t count = comparison->kernel_count < COMPARISON_MOST_REASONS ? comparison->kernel_count
                                                                      : COMPARISON_MOST_REASONS;
    for (struct compared_kernel *each = comparison->kernels;
         each < comparison->kernels + comparison->kernel_count; each++) {
        if (!each->duration_ns.has_risen && each->verdict != CHANGE_SLOWER && !each->is_too_slow)
            continue;
        if (count > 0 && count--)
            each->why = why_kernel_slower(base, each->base_name ? each->base_name : each->name,
                                          head, each->name);
        if (each->is_too_slow && each->result == CHECK_FAILED &&
            why_is_clock(base, head, each->duration_ns.after / each->duration_ns.before)) {
            each->result = CHECK_UNKNOWN;
            each->verdict = CHANGE_SLOWER;
            each->reason = "it is slower, but so was the GPU's clock";
            comparison->has_lower_clock = true;
        }
    }
}
