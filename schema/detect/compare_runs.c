/* Stem by stem, the bases go through the detector, which so learns the kernels with their levels
 * and noise. The head is then looked at alone, since CI has only the one run. */
#include "compare_runs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check_outcome.h"
#include "configuration.h"
#include "counted_times.h"
#include "kernel_time.h"
#include "share_change.h"
#include "step.h"
#include "time_change.h"

#define MAX_MEETINGS 1000000 /* of new kernels with old ones, whatever their stems */

/* What the steps of one comparison share. */
struct comparing {
    const struct compared_runs *runs;
    size_t base_count; /* 0 if they do not fit the head */
    bool input_varies, may_be_rerun;
    struct comparison *comparison;
    bool is_mostly_seen; /* the head, and the latest base */
    struct counted_times counted;
    struct evidence_list shapes;
    bool *is_new;   /* for each of the head's kernels, which become items in their order */
    bool *is_taken; /* for each of the latest base's: the head has it */
    struct stranger {
        struct compared_kernel *item;
        const struct profile_kernel *kernel;
    } * strangers; /* measured kernels of the head that no base has */
    size_t stranger_count;
    struct covered head, base;
};

static const struct profile *latest_base(const struct compared_runs *runs)
{
    return &runs->bases[runs->base_count ? runs->base_count - 1 : 0];
}

static struct compared_kernel *add_item(struct comparison *comparison,
                                        const struct profile_kernel *kernel,
                                        const struct evidence *total)
{
    struct compared_kernel *item = &comparison->kernels[comparison->kernel_count++];
    *item = (struct compared_kernel){.id = kernel->id,
                                     .identity = kernel->identity,
                                     .name = kernel->name,
                                     .gpu_model = kernel->gpu_model,
                                     .verdict = CHANGE_NOT_COMPARED,
                                     .is_muted = kernel->is_muted,
                                     .counts_all_traffic = FAMILY_COUNTS_ALL_TRAFFIC(total->family),
                                     .degree = UNKNOWN_CHANGE,
                                     .duration_ns = UNKNOWN_CHANGE};
    return item;
}

static void count_kernel(struct covered *side, enum kernel_cover cover,
                         const struct evidence *total)
{
    side->kernels[cover]++;
    side->gpu_ns[cover] += total->sums[EVIDENCE_GPU_NS];
}

/* A kernel that had no shared memory brings its conflicts as a new one does. */
static bool brings_new_losses(const struct kernel_pair *pair, const struct evidence *total)
{
    if (!pair->base)
        return true;
    struct evidence base = profile_total(pair->base);
    return base.sums[EVIDENCE_MEASURED] > 0 && base.sums[EVIDENCE_LAUNCHES] == 0 &&
           !FAMILY_COUNTS_ALL_TRAFFIC(total->family);
}

static bool is_counted_on_both_sides(const struct comparing *comparing,
                                     const struct profile_kernel *kernel)
{
    return !isnan(counted_time_of(&comparing->counted, kernel->name).before);
}

static bool judge_kernel(struct comparing *comparing, const struct profile_kernel *kernel,
                         struct linked_kernel link)
{
    const struct compared_runs *runs = comparing->runs;
    const struct profile *base = link.lineage ? &runs->bases[link.lineage->last_run_id - 1] : NULL;
    struct kernel_pair pair = {
        .head = kernel,
        base ? profile_find(base, kernel->stem, link.lineage->likeness.kernel) : NULL,
        link,
        policy_limits_of(&runs->policy, kernel->name),
        comparing->base_count > 0,
        comparing->may_be_rerun,
        counted_time_of(&comparing->counted, kernel->name),
        comparing->is_mostly_seen};
    struct evidence total = profile_total(kernel);
    struct compared_kernel *item = add_item(comparing->comparison, kernel, &total);
    item->is_in_head = true;
    item->degree.after = evidence_degree(&total);
    item->lost_ns = total.sums[EVIDENCE_LOST_NS];
    item->is_new = !pair.base && pair.has_bases;
    item->is_muted |= pair.limits.is_ignored || (pair.base && pair.base->is_muted);
    if (pair.base && pair.base->identity != kernel->identity)
        item->base_name = pair.base->name;
    comparing->is_new[comparing->comparison->kernel_count - 1] =
        !item->is_muted && brings_new_losses(&pair, &total) &&
        !(item->degree.after <= pair.limits.approved_degree);
    enum kernel_cover cover;
    if (!kernel_change_judge(&pair, item, &cover))
        return false;
    if (cover == COVER_NEW && comparing->base_count > 0)
        comparing->strangers[comparing->stranger_count++] = (struct stranger){item, kernel};
    else if (!pair.limits.is_ignored)
        count_kernel(&comparing->head, cover, &total);
    if (pair.base && base == latest_base(runs)) {
        comparing->is_taken[pair.base - base->kernels] = true;
        total = profile_total(pair.base);
        if (!pair.limits.is_ignored)
            count_kernel(&comparing->base, cover, &total);
    }
    return true;
}

/* Its items last until the next is made. False without memory. */
static bool observe(struct comparing *comparing, const struct profile *profile, size_t number,
                    struct stem_range kernels, struct observation *observation)
{
    bool has_memory = profile_list_shapes(kernels, &comparing->shapes);
    *observation = (struct observation){{.run_id = (int64_t)number + 1, .time_ns = (int64_t)number},
                                        comparing->shapes.items,
                                        comparing->shapes.count,
                                        .input_varies = comparing->input_varies};
    /* A checked run is often of changes that are not committed, whatever it says. */
    if (profile != &comparing->runs->head)
        observation->code = code_of(profile->commit, profile->branch);
    return has_memory;
}

/* `kernels` are no more than the detector follows. */
static bool compare_kernels(struct comparing *comparing, struct stem_range kernels, bool is_part)
{
    const struct compared_runs *runs = comparing->runs;
    struct detector_rules rules = {.thresholds = default_thresholds};
    struct detector detector = {0};
    struct findings ignored = {0};
    struct observation observation;
    int64_t stem = kernels.first->stem;
    for (size_t i = 0; i < comparing->base_count && !ignored.failed; i++) {
        struct stem_range old =
            profile_stem(&runs->bases[i], stem, is_part ? kernels.first->identity : INT64_MIN,
                         is_part ? kernels.end[-1].identity : INT64_MAX);
        ignored.failed = !observe(comparing, &runs->bases[i], i, old, &observation);
        /* The head must not undo an improvement that is too recent to be confirmed. */
        rules.trusts_falls = i + TRACK_STREAK > comparing->base_count;
        detector_step(&detector, &rules, &observation, &ignored);
    }
    size_t count = 0;
    struct linked_kernel *links =
        !ignored.failed && observe(comparing, &runs->head, runs->base_count, kernels, &observation)
            ? detector_link(&detector, &observation, &count)
            : NULL;
    bool has_memory = links != NULL;
    const struct linked_kernel *link = links;
    for (const struct profile_kernel *each = kernels.first; has_memory && each < kernels.end;
         each++)
        has_memory = judge_kernel(comparing, each,
                                  each->shapes.count > 0 ? *link++ : (struct linked_kernel){0});
    free(links);
    free(ignored.items);
    detector_free(&detector);
    return has_memory;
}

/* A stem with more kernels than the detector follows is taken in parts, and so by name. */
static bool compare_stems(struct comparing *comparing)
{
    const struct profile *head = &comparing->runs->head;
    for (size_t at = 0; at < head->kernel_count;) {
        struct stem_range all = profile_stem(head, head->kernels[at].stem, INT64_MIN, INT64_MAX);
        bool is_crowded = all.end - all.first > DETECTOR_MAX_KERNELS;
        struct stem_range part = {&head->kernels[at], all.end};
        if (is_crowded && part.end - part.first > DETECTOR_MAX_KERNELS / 2)
            part.end = part.first + DETECTOR_MAX_KERNELS / 2;
        if (!compare_kernels(comparing, part, is_crowded))
            return false;
        at += (size_t)(part.end - part.first);
    }
    return true;
}

static struct likeness likeness_in(const struct profile_kernel *kernel)
{
    return likeness_of(
        &(struct observation){.items = kernel->shapes.items, .count = kernel->shapes.count});
}

static bool are_of_one_template(const struct profile_kernel *a, const struct profile_kernel *b)
{
    return a->stem != b->stem && kernel_names_share_template(a->name, b->name) &&
           strcmp(a->gpu_model, b->gpu_model) == 0;
}

static bool are_kin(const struct profile_kernel *a, const struct profile_kernel *b)
{
    return a->stem == b->stem || are_of_one_template(a, b);
}

/* The kernel that has gone, where one of its kin has come and no other of them did either. */
static const struct profile_kernel *find_replaced(const struct comparing *comparing,
                                                  const struct profile_kernel *kernel)
{
    const struct profile *base = latest_base(comparing->runs);
    const struct profile_kernel *old = NULL;
    size_t count = 0;
    for (size_t i = 0; i < comparing->stranger_count; i++)
        count += are_kin(kernel, comparing->strangers[i].kernel);
    for (size_t i = 0; i < base->kernel_count; i++) {
        if (!comparing->is_taken[i] && are_kin(kernel, &base->kernels[i])) {
            old = &base->kernels[i];
            count++;
        }
    }
    return count == 2 && !comparing->input_varies ? old : NULL;
}

static enum kernel_cover judge_replacement(const struct comparing *comparing, enum sight sight,
                                           struct stranger stranger)
{
    const struct profile_kernel *old = find_replaced(comparing, stranger.kernel);
    /* The windows of one side may just have missed it. */
    if (!old || is_counted_on_both_sides(comparing, old) ||
        is_counted_on_both_sides(comparing, stranger.kernel))
        return COVER_NEW;
    struct kernel_pair pair = {
        .head = stranger.kernel,
        .base = old,
        .link.is_in_doubt = !are_of_one_template(stranger.kernel, old),
        .limits = policy_limits_of(&comparing->runs->policy, stranger.kernel->name)};
    return kernel_change_judge_replacement(&pair, sight, stranger.item);
}

static bool are_strangers_few(const struct comparing *comparing)
{
    return comparing->stranger_count *
               (comparing->stranger_count + latest_base(comparing->runs)->kernel_count) <=
           MAX_MEETINGS;
}

static enum sight sight_of(const struct comparing *comparing)
{
    if (comparing->counted.stayed.count > 0 || comparing->is_mostly_seen)
        return SIGHT_WHOLE;
    for (size_t i = 0; are_strangers_few(comparing) && i < comparing->stranger_count; i++)
        if (!find_replaced(comparing, comparing->strangers[i].kernel))
            return SIGHT_PARTIAL;
    return SIGHT_ALIKE;
}

/* A kernel that was given a wholly new name is known by being in all else as one that has gone. */
static void meet_strangers(struct comparing *comparing)
{
    const struct profile *base = latest_base(comparing->runs);
    enum sight sight = sight_of(comparing);
    for (size_t i = 0; i < comparing->stranger_count; i++) {
        struct stranger stranger = comparing->strangers[i];
        struct likeness now = likeness_in(stranger.kernel);
        struct evidence total = profile_total(stranger.kernel);
        bool is_counted =
            !policy_limits_of(&comparing->runs->policy, stranger.kernel->name).is_ignored;
        bool is_sought = are_strangers_few(comparing) &&
                         stranger.item->verdict == CHANGE_NOT_COMPARED && is_counted;
        const struct profile_kernel *twin = NULL;
        for (size_t at = 0; is_sought && !twin && at < base->kernel_count; at++) {
            const struct profile_kernel *old = &base->kernels[at];
            if (comparing->is_taken[at] || strcmp(old->gpu_model, stranger.kernel->gpu_model) != 0)
                continue;
            struct likeness before = likeness_in(old);
            if (!isnan(before.degree) && !isnan(now.degree) && likeness_is_twin(&before, &now))
                twin = old;
        }
        enum kernel_cover cover = twin        ? COVER_WHOLE
                                  : is_sought ? judge_replacement(comparing, sight, stranger)
                                              : COVER_NEW;
        if (is_counted)
            count_kernel(&comparing->head, cover, &total);
        if (!twin)
            continue;
        total = profile_total(twin);
        count_kernel(&comparing->base, COVER_WHOLE, &total);
        comparing->is_taken[twin - base->kernels] = true;
        comparing->is_new[stranger.item - comparing->comparison->kernels] = false;
        stranger.item->base_name = twin->name;
        stranger.item->degree.before = evidence_degree(&total);
        stranger.item->verdict = CHANGE_UNCHANGED;
        stranger.item->result = CHECK_PASSED;
        stranger.item->reason = NULL;
        stranger.item->is_new = false;
    }
}

static void list_gone(struct comparing *comparing)
{
    const struct profile *base = latest_base(comparing->runs);
    for (size_t i = 0; comparing->base_count > 0 && i < base->kernel_count; i++) {
        if (comparing->is_taken[i])
            continue;
        struct evidence total = profile_total(&base->kernels[i]);
        struct compared_kernel *item = add_item(comparing->comparison, &base->kernels[i], &total);
        item->degree.before = evidence_degree(&total);
        item->reason = is_counted_on_both_sides(comparing, &base->kernels[i])
                           ? "no window of this run caught it"
                           : "it is not in this run";
        if (!policy_limits_of(&comparing->runs->policy, item->name).is_ignored)
            count_kernel(&comparing->base, COVER_NEW, &total);
    }
}

static int compare_items(const void *left, const void *right)
{
    const struct compared_kernel *a = left, *b = right;
    if (a->verdict != b->verdict)
        return ORDER_OF(a->verdict, b->verdict);
    if (a->lost_ns != b->lost_ns)
        return ORDER_OF(b->lost_ns, a->lost_ns);
    return a->identity != b->identity ? ORDER_OF(a->identity, b->identity)
                                      : ORDER_OF(isnan(a->degree.after), isnan(b->degree.after));
}

static struct compared_run describe(const struct profile *profile)
{
    struct compared_run run = {profile->run, profile->commit, profile->branch, profile->workload,
                               false};
    for (size_t i = 0; i < profile->kernel_count && !run.is_measured; i++)
        run.is_measured = kernel_methods(&profile->kernels[i]) != 0;
    return run;
}

static bool finish_profiles(struct compared_runs *runs)
{
    bool has_memory = profile_finish(&runs->head);
    for (size_t i = 0; i < runs->base_count; i++)
        has_memory &= profile_finish(&runs->bases[i]);
    if (runs->base_count == 1 && traits_sizes_differ(&runs->head.traits, &runs->bases->traits))
        runs->lack = LACKS_SIZE;
    return has_memory;
}

static bool may_be_rerun(const struct compared_runs *runs)
{
    const struct profile *base = latest_base(runs);
    return runs->is_head_in_baseline &&
           code_of(runs->head.commit, runs->head.branch) == code_of(base->commit, base->branch);
}

static bool count_times(struct comparing *comparing, struct compared_runs *runs)
{
    struct diff *diff = &comparing->comparison->diff;
    return comparing->base_count == 0 ||
           (diff_sides(&runs->bases[runs->base_count - 1].side, &runs->head.side, diff) &&
            counted_times_find(&comparing->counted, diff));
}

bool compare_runs(struct compared_runs *runs, struct comparison *comparison)
{
    bool has_memory = finish_profiles(runs);
    const struct profile *head = &runs->head, *base = latest_base(runs);
    size_t kernel_count = head->kernel_count + base->kernel_count + 1;
    *comparison = (struct comparison){
        .workload = head->workload,
        .head = describe(head),
        .base = describe(base),
        .base_count = runs->base_count,
        .is_against_baseline = runs->is_against_baseline,
        .problem_count = head->problem_count,
        .kernels = calloc(kernel_count, sizeof *comparison->kernels),
    };
    for (size_t i = 0; i < head->problem_count; i++) {
        const struct profile_problem *kept = &head->problems[i];
        comparison->problems[i] =
            (struct batch_problem){kept->code, *kept->message ? kept->message : NULL};
    }
    struct comparing comparing = {runs,
                                  runs->lack == LACKS_NOTHING ? runs->base_count : 0,
                                  traits_input_varies(&head->traits),
                                  may_be_rerun(runs),
                                  comparison,
                                  profile_is_mostly_seen(head) && profile_is_mostly_seen(base),
                                  .is_new = calloc(kernel_count, sizeof(bool)),
                                  .strangers = calloc(kernel_count, sizeof(struct stranger))};
    for (size_t i = 0; i < runs->base_count; i++)
        comparing.input_varies |= traits_input_varies(&runs->bases[i].traits);
    comparing.is_taken = calloc(kernel_count, sizeof(bool));
    has_memory = has_memory && comparison->kernels && comparing.is_new && comparing.is_taken &&
                 comparing.strangers && count_times(&comparing, runs) && compare_stems(&comparing);
    if (has_memory) {
        meet_strangers(&comparing);
        list_gone(&comparing);
        if (!comparing.input_varies)
            counted_times_judge(&comparing.counted, &runs->policy, comparison);
        qsort(comparison->kernels, comparison->kernel_count, sizeof *comparison->kernels,
              compare_items);
        share_change_judge(runs, comparing.is_new, comparison);
        time_change_judge(runs, comparing.input_varies, comparison);
        if (comparison->has_lower_clock) /* which has changed verdicts */
            qsort(comparison->kernels, comparison->kernel_count, sizeof *comparison->kernels,
                  compare_items);
        check_outcome_decide(runs, &comparing.head, &comparing.base, comparison);
    }
    counted_times_free(&comparing.counted);
    free(comparing.is_new);
    free(comparing.is_taken);
    free(comparing.strangers);
    free(comparing.shapes.items);
    return has_memory;
}
