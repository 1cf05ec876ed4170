/* The bases go through the detector, which so learns each kernel's levels and noise. The head is
 * then looked at alone, since CI has only the one run. */
#include "comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "detector.h"

/* Above the detector's own, which wait for three runs. */
static const struct thresholds single_run_thresholds = {
    {[KIND_CONFLICTS] = 0.04, [KIND_DURATION] = 0.10, [KIND_WORKLOAD] = 0.01}};

/* The counters give a clean kernel a few conflicts too. */
#define DEGREE_TOLERANCE 1.01

/* What the steps of one comparison share. */
struct comparing {
    const struct compared_runs *runs;
    struct comparison *comparison;
    struct detector detector;
    bool is_any_compared;
};

static double threshold_of(const struct thresholds *set, enum regression_kind kind)
{
    return set->of[kind] > 0 ? set->of[kind] : single_run_thresholds.of[kind];
}

static enum check_result result_of(bool has_failed, bool is_known)
{
    return has_failed ? CHECK_FAILED : is_known ? CHECK_PASSED : CHECK_UNKNOWN;
}

static struct observation observation_of(const struct profile_kernel *kernel, size_t number)
{
    struct place place = {.run_id = (int64_t)number + 1, .time_ns = (int64_t)number};
    return (struct observation){place, kernel->shapes.items, kernel->shapes.count};
}

static struct evidence total_of(const struct profile_kernel *kernel)
{
    struct observation observation = observation_of(kernel, 0);
    return observation_total(&observation);
}

static double degree_of(const struct evidence *total)
{
    double work = total->sums[EVIDENCE_WORK];
    return work > 0 ? 1 + total->sums[EVIDENCE_CONFLICTS] / work : NAN;
}

/* A bit for each method by which the kernel was measured. */
static unsigned methods_of(const struct profile_kernel *kernel)
{
    unsigned methods = 0;
    for (size_t i = 0; i < kernel->shapes.count; i++)
        if (kernel->shapes.items[i].sums[EVIDENCE_MEASURED] > 0)
            methods |= 1U << FAMILY_METHOD(kernel->shapes.items[i].family);
    return methods;
}

/* The higher of its two degrees, whatever the shapes. `after` is NAN if it has neither. */
static struct change highest_degree(const struct profile_kernel *kernel, bool *counts_all_traffic)
{
    struct evidence sorts[2] = {0};
    for (size_t i = 0; i < kernel->shapes.count; i++)
        evidence_add(&sorts[FAMILY_COUNTS_ALL_TRAFFIC(kernel->shapes.items[i].family)],
                     &kernel->shapes.items[i]);
    double highest = fmax(degree_of(&sorts[0]), degree_of(&sorts[1]));
    *counts_all_traffic = highest != degree_of(&sorts[0]);
    return (struct change){.before = NAN, .after = highest};
}

/* Leaves `change` as it is where the bases have nothing to compare with. */
static void find_change(struct comparing *comparing, const struct profile_kernel *kernel,
                        enum measure measure, struct change *change)
{
    struct observation head = observation_of(kernel, comparing->runs->base_count);
    struct level_view view;
    double threshold = threshold_of(&kernel->thresholds, MEASURE_KIND(measure));
    if (measure == MEASURE_DURATION && comparing->runs->max_slowdown > 0)
        threshold = comparing->runs->max_slowdown;
    levels_observe(&comparing->detector.tracks[measure].levels, measure, &head, &view);
    if (view.match_count > 0)
        *change = (struct change){view.normal, view.normal * exp(view.sightings[0].residual),
                                  track_rises_alone(&view, MEASURE_KIND(measure), threshold),
                                  view.like_for_like};
}

/* Returns the methods by which any base measured the kernel. */
static unsigned find_changes(struct comparing *comparing, const struct profile_kernel *kernel,
                             struct compared_kernel *item)
{
    struct detector_rules rules = {.thresholds = default_thresholds};
    struct findings ignored = {0};
    unsigned base_methods = 0;
    detector_reset(&comparing->detector, false);
    for (size_t i = 0; i < comparing->runs->base_count; i++) {
        const struct profile_kernel *base =
            profile_find(&comparing->runs->bases[i], kernel->identity);
        if (!base)
            continue;
        struct observation observation = observation_of(base, i);
        detector_step(&comparing->detector, &rules, &observation, &ignored);
        base_methods |= methods_of(base);
    }
    free(ignored.items);

    struct change all_degree = {.before = NAN};
    find_change(comparing, kernel, MEASURE_DEGREE, &item->degree);
    find_change(comparing, kernel, MEASURE_ALL_DEGREE, &all_degree);
    find_change(comparing, kernel, MEASURE_DURATION, &item->duration_ns);
    if (isnan(item->degree.before) ? !isnan(all_degree.before)
                                   : all_degree.has_risen && !item->degree.has_risen) {
        item->degree = all_degree;
        item->counts_all_traffic = true;
    }
    return base_methods;
}

static void decide(struct comparing *comparing, const struct profile_kernel *kernel,
                   struct compared_kernel *item)
{
    const struct compared_runs *runs = comparing->runs;
    const struct change *degree = &item->degree;
    unsigned base_methods = find_changes(comparing, kernel, item);
    bool is_in_base = (base_methods & methods_of(kernel)) != 0, is_of_all_traffic;
    struct change highest = highest_degree(kernel, &is_of_all_traffic);
    bool is_compared = !isnan(degree->before) || (is_in_base && isnan(highest.after));
    comparing->is_any_compared |= is_compared;
    item->verdict = CHANGE_REGRESSED;
    if (degree->has_risen) {
        item->reason = "its degree rose";
    } else if (runs->max_degree > 0 && highest.after > runs->max_degree * DEGREE_TOLERANCE) {
        item->reason = "its degree is above the limit";
        if (item->counts_all_traffic != is_of_all_traffic)
            item->degree = highest;
        item->counts_all_traffic = is_of_all_traffic;
        item->degree.after = highest.after;
    } else if (item->duration_ns.has_risen && runs->max_slowdown > 0) {
        item->reason = "it is slower than the limit allows";
    } else if (item->duration_ns.has_risen) {
        item->verdict = CHANGE_SLOWER;
    } else if (is_compared) {
        double factor = degree->like_for_like
                            ? 1 + threshold_of(&kernel->thresholds, KIND_CONFLICTS)
                            : TRACK_JUMP_FACTOR;
        bool has_fallen = degree->after * factor <= degree->before;
        item->verdict = has_fallen ? CHANGE_IMPROVED : CHANGE_UNCHANGED;
    } else {
        item->verdict = CHANGE_NOT_COMPARED;
        item->reason = !methods_of(kernel)     ? "it has no counters in this run"
                       : runs->base_count == 0 ? "there is no base"
                       : is_in_base            ? "the base has no degree for it by this method"
                       : base_methods          ? "the base measured it by another method"
                                               : "the base did not measure it on this GPU model";
    }
    item->result = result_of(item->verdict == CHANGE_REGRESSED && !item->is_muted,
                             item->verdict != CHANGE_NOT_COMPARED);
}

static struct compared_kernel *add_item(struct comparison *comparison,
                                        const struct profile_kernel *kernel,
                                        const struct evidence *total)
{
    struct change unknown = {.before = NAN, .after = NAN};
    struct compared_kernel *item = &comparison->kernels[comparison->kernel_count++];
    *item = (struct compared_kernel){.id = kernel->id,
                                     .identity = kernel->identity,
                                     .name = kernel->name,
                                     .gpu_model = kernel->gpu_model,
                                     .verdict = CHANGE_NOT_COMPARED,
                                     .is_muted = kernel->is_muted,
                                     .counts_all_traffic = FAMILY_COUNTS_ALL_TRAFFIC(total->family),
                                     .degree = unknown,
                                     .duration_ns = unknown};
    return item;
}

static int compare_items(const void *left, const void *right)
{
    const struct compared_kernel *a = left, *b = right;
    if (a->verdict != b->verdict)
        return a->verdict < b->verdict ? -1 : 1;
    if (a->lost_ns != b->lost_ns)
        return a->lost_ns > b->lost_ns ? -1 : 1;
    return (a->identity > b->identity) - (a->identity < b->identity);
}

/* Lists the head's kernels, and those that only the latest base has. */
static void compare_kernels(struct comparing *comparing, const struct profile *base)
{
    const struct profile *head = &comparing->runs->head;
    struct comparison *comparison = comparing->comparison;
    for (size_t i = 0; i < head->kernel_count; i++) {
        struct evidence total = total_of(&head->kernels[i]);
        struct compared_kernel *item = add_item(comparison, &head->kernels[i], &total);
        item->degree.after = degree_of(&total);
        item->lost_ns = total.sums[EVIDENCE_LOST_NS];
        decide(comparing, &head->kernels[i], item);
    }
    for (size_t i = 0; i < base->kernel_count; i++) {
        if (profile_find(head, base->kernels[i].identity))
            continue;
        struct evidence total = total_of(&base->kernels[i]);
        struct compared_kernel *item = add_item(comparison, &base->kernels[i], &total);
        item->degree.before = degree_of(&total);
        item->reason = "it is not in this run";
    }
    qsort(comparison->kernels, comparison->kernel_count, sizeof *comparison->kernels,
          compare_items);
}

static double share_of(const struct evidence *total)
{
    return total->sums[EVIDENCE_LOST_NS] / total->sums[EVIDENCE_LOST_BASIS_NS];
}

static bool list_kernels(const struct profile *profile, const char *gpu_model,
                         struct evidence_list *kernels)
{
    kernels->count = 0;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = &profile->kernels[i];
        struct evidence total = total_of(kernel);
        total.key = kernel->identity;
        if (strcmp(kernel->gpu_model, gpu_model) == 0 && !evidence_list_add(kernels, &total))
            return false;
    }
    return true;
}

/* By default `run` begins by one method and goes on by another, and such a base would count as one
 * of the second. This makes its kernels count as measured by the head's method. Their share is that
 * of the part so measured or of the whole base, whichever is higher: either may be the like one. */
static void match_method(const struct profile *base, const char *gpu_model, int method,
                         struct evidence_list *kernels)
{
    struct evidence part = {0}, whole = {0};
    for (size_t i = 0; i < base->kernel_count; i++) {
        const struct evidence_list *shapes = &base->kernels[i].shapes;
        if (strcmp(base->kernels[i].gpu_model, gpu_model) != 0)
            continue;
        for (size_t j = 0; j < shapes->count; j++) {
            evidence_add(&whole, &shapes->items[j]);
            if (FAMILY_METHOD(shapes->items[j].family) == method)
                evidence_add(&part, &shapes->items[j]);
        }
    }
    if (part.sums[EVIDENCE_LOST_BASIS_NS] == 0)
        return;
    double scale = fmax(1, share_of(&part) / share_of(&whole));
    for (size_t i = 0; i < kernels->count; i++) {
        struct evidence *kernel = &kernels->items[i];
        kernel->family = FAMILY(method, FAMILY_COUNTS_ALL_TRAFFIC(kernel->family));
        kernel->sums[EVIDENCE_LOST_NS] *= scale;
    }
}

/* On the GPU model of the head's costliest kernel. False without memory. */
static bool compare_shares(struct comparing *comparing)
{
    const struct compared_runs *runs = comparing->runs;
    const struct profile *head = &runs->head;
    struct share_track *track = &comparing->detector.share;
    const char *gpu_model = "";
    double most_ns = -1, threshold = threshold_of(&head->thresholds, KIND_WORKLOAD);
    for (size_t i = 0; i < head->kernel_count; i++) {
        double lost_ns = total_of(&head->kernels[i]).sums[EVIDENCE_LOST_NS];
        gpu_model = lost_ns > most_ns ? head->kernels[i].gpu_model : gpu_model;
        most_ns = fmax(most_ns, lost_ns);
    }
    struct evidence_list own = {0}, kernels = {0};
    struct findings ignored = {0};
    bool has_memory = list_kernels(head, gpu_model, &own);
    struct observation observation = {.items = own.items, .count = own.count};
    detector_reset(&comparing->detector, true);
    int method = share_assess(track, &observation).method;
    for (size_t i = 0; i < runs->base_count; i++) {
        /* With a threshold out of reach, every base is normal: the head is not to blame for it. */
        has_memory &= list_kernels(&runs->bases[i], gpu_model, &kernels);
        match_method(&runs->bases[i], gpu_model, method, &kernels);
        share_step(track, INFINITY,
                   &(struct observation){.items = kernels.items, .count = kernels.count}, &ignored);
    }
    struct share_view view = share_assess(track, &observation);
    free(own.items);
    free(kernels.items);
    free(ignored.items);
    comparing->comparison->share = (struct change){.before = view.normal, .after = view.share};
    comparing->comparison->share_result =
        result_of(view.rise >= threshold && !head->is_muted, !isnan(view.rise));
    return has_memory;
}

static struct compared_run describe(const struct profile *profile)
{
    struct compared_run run = {profile->run, profile->commit, profile->branch, profile->workload,
                               false};
    for (size_t i = 0; i < profile->kernel_count && !run.is_measured; i++)
        run.is_measured = methods_of(&profile->kernels[i]) != 0;
    return run;
}

bool compare_runs(struct compared_runs *runs, struct comparison *comparison)
{
    profile_finish(&runs->head);
    for (size_t i = 0; i < runs->base_count; i++)
        profile_finish(&runs->bases[i]);
    const struct profile *head = &runs->head;
    const struct profile *base = &runs->bases[runs->base_count ? runs->base_count - 1 : 0];
    *comparison = (struct comparison){
        .workload = head->workload,
        .head = describe(head),
        .base = describe(base),
        .base_count = runs->base_count,
        .is_against_baseline = runs->is_against_baseline,
        .problem_count = head->problem_count,
        .kernels = calloc(head->kernel_count + base->kernel_count + 1, sizeof *comparison->kernels),
    };
    for (size_t i = 0; i < head->problem_count; i++) {
        const struct profile_problem *kept = &head->problems[i];
        comparison->problems[i] =
            (struct batch_problem){kept->code, *kept->message ? kept->message : NULL};
    }
    struct comparing comparing = {.runs = runs, .comparison = comparison};
    if (!comparison->kernels || !compare_shares(&comparing))
        return false;
    compare_kernels(&comparing, base);
    bool has_failed = comparison->share_result == CHECK_FAILED;
    for (size_t i = 0; i < comparison->kernel_count; i++)
        has_failed |= comparison->kernels[i].result == CHECK_FAILED;
    comparison->result = result_of(has_failed, comparing.is_any_compared);
    return true;
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->kernels);
}

void compared_runs_free(struct compared_runs *runs)
{
    profile_free(&runs->head);
    for (size_t i = 0; i < COUNT_OF(runs->bases); i++)
        profile_free(&runs->bases[i]);
    runs->base_count = 0;
}
