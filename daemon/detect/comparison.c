/* The bases go through the detector, which so learns each kernel's levels and noise. The head is
 * then looked at alone, since CI has only the one run. */
#include "comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "detector.h"
#include "json_writer.h"
#include "problem_json.h"
#include "public_id.h"

/* Above the detector's own, which wait for three runs. */
static const struct thresholds single_run_thresholds = {
    {[KIND_CONFLICTS] = 0.04, [KIND_DURATION] = 0.10, [KIND_WORKLOAD] = 0.01}};

/* The counters give a clean kernel a few conflicts too. */
#define DEGREE_TOLERANCE 1.01

/* In the order of the reply. */
enum verdict {
    VERDICT_REGRESSED,
    VERDICT_SLOWER,
    VERDICT_IMPROVED,
    VERDICT_UNCHANGED,
    VERDICT_NOT_COMPARED
};
static const char *const verdict_names[] = {"regressed", "slower", "improved", "unchanged",
                                            "not_compared"};

struct change {
    double before, after; /* NAN where unknown */
    bool has_risen, like_for_like;
};

struct item {
    const struct profile_kernel *kernel;
    struct evidence total;
    struct change degree, time;
    bool counts_all_traffic; /* which degree that is */
    enum verdict verdict;
    const char *reason;
    bool is_compared;
};

static double threshold_of(const struct thresholds *set, enum regression_kind kind)
{
    return set->of[kind] > 0 ? set->of[kind] : single_run_thresholds.of[kind];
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

static bool has_measurements(const struct profile *profile)
{
    for (size_t i = 0; i < profile->kernel_count; i++)
        if (total_of(&profile->kernels[i]).sums[EVIDENCE_MEASURED] > 0)
            return true;
    return false;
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
static void find_change(const struct comparison *comparison, struct detector *detector,
                        const struct profile_kernel *kernel, enum measure measure,
                        struct change *change)
{
    struct observation head = observation_of(kernel, comparison->base_count);
    struct view view;
    double threshold = threshold_of(&kernel->thresholds, MEASURE_KIND(measure));
    if (measure == MEASURE_DURATION && comparison->max_slowdown > 0)
        threshold = comparison->max_slowdown;
    levels_observe(&detector->tracks[measure].levels, measure, &head, &view);
    if (view.match_count > 0)
        *change = (struct change){view.normal, view.normal * exp(view.sightings[0].residual),
                                  track_rises_alone(&view, MEASURE_KIND(measure), threshold),
                                  view.like_for_like};
}

/* Returns the methods by which any base measured the kernel. */
static unsigned find_changes(const struct comparison *comparison, struct detector *detector,
                             struct item *item)
{
    const struct profile_kernel *kernel = item->kernel;
    struct detector_rules rules = {.thresholds = default_thresholds};
    struct findings ignored = {0};
    unsigned base_methods = 0;
    detector_reset(detector, false);
    for (size_t i = 0; i < comparison->base_count; i++) {
        const struct profile_kernel *base = profile_find(&comparison->bases[i], kernel->identity);
        if (!base)
            continue;
        struct observation observation = observation_of(base, i);
        detector_step(detector, &rules, &observation, &ignored);
        base_methods |= methods_of(base);
    }
    free(ignored.items);

    struct change all_degree = {.before = NAN};
    find_change(comparison, detector, kernel, MEASURE_DEGREE, &item->degree);
    find_change(comparison, detector, kernel, MEASURE_ALL_DEGREE, &all_degree);
    find_change(comparison, detector, kernel, MEASURE_DURATION, &item->time);
    if (isnan(item->degree.before) ? !isnan(all_degree.before)
                                   : all_degree.has_risen && !item->degree.has_risen) {
        item->degree = all_degree;
        item->counts_all_traffic = true;
    }
    return base_methods;
}

static void decide(const struct comparison *comparison, struct item *item, unsigned base_methods)
{
    const struct change *degree = &item->degree, *time = &item->time;
    bool is_measured = item->total.sums[EVIDENCE_MEASURED] > 0;
    bool is_in_base = (base_methods & methods_of(item->kernel)) != 0, is_of_all_traffic;
    struct change highest = highest_degree(item->kernel, &is_of_all_traffic);
    item->is_compared = !isnan(degree->before) || (is_in_base && isnan(highest.after));
    item->verdict = VERDICT_REGRESSED;
    if (degree->has_risen) {
        item->reason = "its degree rose";
    } else if (comparison->max_degree > 0 &&
               highest.after > comparison->max_degree * DEGREE_TOLERANCE) {
        item->reason = "its degree is above the limit";
        if (item->counts_all_traffic != is_of_all_traffic)
            item->degree = highest;
        item->counts_all_traffic = is_of_all_traffic;
        item->degree.after = highest.after;
    } else if (time->has_risen && comparison->max_slowdown > 0) {
        item->reason = "it is slower than the limit allows";
    } else if (time->has_risen) {
        item->verdict = VERDICT_SLOWER;
    } else if (item->is_compared) {
        double factor = degree->like_for_like
                            ? 1 + threshold_of(&item->kernel->thresholds, KIND_CONFLICTS)
                            : TRACK_JUMP_FACTOR;
        bool has_fallen = degree->after * factor <= degree->before;
        item->verdict = has_fallen ? VERDICT_IMPROVED : VERDICT_UNCHANGED;
    } else {
        item->verdict = VERDICT_NOT_COMPARED;
        item->reason = !is_measured                  ? "it has no counters in this run"
                       : comparison->base_count == 0 ? "there is no base"
                       : is_in_base   ? "the base has no degree for it by this method"
                       : base_methods ? "the base measured it by another method"
                                      : "the base did not measure it on this GPU model";
    }
}

static struct item blank_item(const struct profile_kernel *kernel)
{
    struct change unknown = {.before = NAN, .after = NAN};
    return (struct item){
        .kernel = kernel, .degree = unknown, .time = unknown, .verdict = VERDICT_NOT_COMPARED};
}

/* Returns how many there are: the head's kernels, and those that only the latest base has. */
static size_t find_items(const struct comparison *comparison, struct detector *detector,
                         struct item *items)
{
    size_t count = 0;
    for (size_t i = 0; i < comparison->head.kernel_count; i++) {
        struct item *item = &items[count++];
        *item = blank_item(&comparison->head.kernels[i]);
        item->total = total_of(item->kernel);
        item->degree.after = degree_of(&item->total);
        item->counts_all_traffic = FAMILY_COUNTS_ALL_TRAFFIC(item->total.family);
        decide(comparison, item, find_changes(comparison, detector, item));
    }
    if (comparison->base_count == 0)
        return count;
    const struct profile *base = &comparison->bases[comparison->base_count - 1];
    for (size_t i = 0; i < base->kernel_count; i++) {
        if (profile_find(&comparison->head, base->kernels[i].identity))
            continue;
        struct item *item = &items[count++];
        struct evidence total = total_of(&base->kernels[i]);
        *item = blank_item(&base->kernels[i]);
        item->degree.before = degree_of(&total);
        item->counts_all_traffic = FAMILY_COUNTS_ALL_TRAFFIC(total.family);
        item->reason = "it is not in this run";
    }
    return count;
}

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    double a_lost = a->total.sums[EVIDENCE_LOST_NS], b_lost = b->total.sums[EVIDENCE_LOST_NS];
    if (a->verdict != b->verdict)
        return a->verdict < b->verdict ? -1 : 1;
    if (a_lost != b_lost)
        return a_lost > b_lost ? -1 : 1;
    return (a->kernel->identity > b->kernel->identity) -
           (a->kernel->identity < b->kernel->identity);
}

static bool fails(const struct item *item)
{
    return item->verdict == VERDICT_REGRESSED && !item->kernel->is_muted;
}

static void write_verdict(struct buffer *json, bool has_failed, bool is_known)
{
    if (has_failed || is_known)
        json_bool(json, "regressed", has_failed);
    else
        json_text(json, "regressed", NULL);
}

static void write_item(struct buffer *json, const struct item *item)
{
    const struct change *degree = &item->degree, *time = &item->time;
    json_open_object(json, NULL);
    public_id_write(json, "kernel_id", item->kernel->id);
    json_text(json, "kernel", item->kernel->name);
    json_text(json, "gpu_model", item->kernel->gpu_model);
    write_verdict(json, fails(item), item->verdict != VERDICT_NOT_COMPARED);
    json_text(json, "verdict", verdict_names[item->verdict]);
    json_text(json, "reason", item->reason);
    json_bool(json, "muted", item->kernel->is_muted);
    json_text(json, "figure", item->counts_all_traffic ? "all_degree" : "degree");
    json_number(json, "before", degree->before);
    json_number(json, "after", degree->after);
    json_bool(json, "like_for_like", degree->like_for_like);
    json_number(json, "duration_before_ns", round(time->before));
    json_number(json, "duration_after_ns", round(time->after));
    json_close_object(json);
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

/* A base that began by the head's method and went on by another, as `run` does by default, would
 * count as one of the other. This makes its listed kernels count as the head's, with the share of
 * that part or of the whole, whichever is higher: neither alone need be like the head. */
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

/* On the GPU model of the head's costliest kernel. Returns whether it fails the comparison. */
static bool write_share(struct buffer *json, const struct comparison *comparison,
                        struct detector *detector)
{
    const struct profile *head = &comparison->head;
    const char *gpu_model = "";
    double most_ns = -1, threshold = threshold_of(&head->thresholds, KIND_WORKLOAD);
    for (size_t i = 0; i < head->kernel_count; i++) {
        double lost_ns = total_of(&head->kernels[i]).sums[EVIDENCE_LOST_NS];
        gpu_model = lost_ns > most_ns ? head->kernels[i].gpu_model : gpu_model;
        most_ns = fmax(most_ns, lost_ns);
    }
    struct evidence_list own = {0}, kernels = {0};
    struct findings ignored = {0};
    json->failed |= !list_kernels(head, gpu_model, &own);
    struct observation observation = {.items = own.items, .count = own.count};
    detector_reset(detector, true);
    int method = share_assess(&detector->share, &observation).method;
    for (size_t i = 0; i < comparison->base_count; i++) {
        /* With a threshold out of reach, every base is normal: the head is not to blame for it. */
        json->failed |= !list_kernels(&comparison->bases[i], gpu_model, &kernels);
        match_method(&comparison->bases[i], gpu_model, method, &kernels);
        share_step(&detector->share, INFINITY,
                   &(struct observation){.items = kernels.items, .count = kernels.count}, &ignored);
    }
    struct share_view view = share_assess(&detector->share, &observation);
    free(own.items);
    free(kernels.items);
    free(ignored.items);

    bool has_failed = view.rise >= threshold && !head->is_muted;
    json_open_object(json, "lost_share");
    write_verdict(json, has_failed, !isnan(view.rise));
    json_number(json, "before", view.normal);
    json_number(json, "after", view.share);
    json_close_object(json);
    return has_failed;
}

static void write_head_problems(struct buffer *json, const struct profile *head)
{
    json_open_array(json, "head_problems");
    for (size_t i = 0; i < head->problem_count; i++) {
        const struct profile_problem *kept = &head->problems[i];
        struct batch_problem problem = {kept->code, *kept->message ? kept->message : NULL};
        problem_json_write(json, NULL, &problem);
    }
    json_close_array(json);
}

static void write_runs(struct buffer *json, const struct comparison *comparison)
{
    const struct profile *head = &comparison->head;
    const struct profile *base =
        &comparison->bases[comparison->base_count ? comparison->base_count - 1 : 0];
    json_text(json, "workload", head->workload);
    json_text(json, "head", head->run);
    json_text(json, "head_commit", head->commit);
    json_text(json, "head_branch", head->branch);
    json_bool(json, "head_measured", has_measurements(head));
    write_head_problems(json, head);
    json_bool(json, "baseline", comparison->is_against_baseline);
    json_count(json, "base_runs", (int64_t)comparison->base_count);
    json_text(json, "base", base->run);
    json_text(json, "base_commit", base->commit);
    json_bool(json, "base_measured", has_measurements(base));
}

static void write_comparison(struct buffer *json, const struct comparison *comparison,
                             struct detector *detector, struct item *items)
{
    size_t count = find_items(comparison, detector, items);
    qsort(items, count, sizeof *items, compare_items);
    json_open_object(json, NULL);
    write_runs(json, comparison);
    bool is_any_compared = false;
    bool has_failed = write_share(json, comparison, detector);
    for (size_t i = 0; i < count; i++) {
        has_failed |= fails(&items[i]);
        is_any_compared |= items[i].is_compared;
    }
    write_verdict(json, has_failed, is_any_compared);
    json_open_array(json, "items");
    for (size_t i = 0; i < count; i++)
        write_item(json, &items[i]);
    json_close_array(json);
    json_close_object(json);
}

void comparison_write(struct buffer *json, const struct comparison *comparison)
{
    size_t room = comparison->head.kernel_count + 1;
    if (comparison->base_count > 0)
        room += comparison->bases[comparison->base_count - 1].kernel_count;
    struct item *items = malloc(room * sizeof *items);
    struct detector *detector = malloc(sizeof *detector);
    if (items && detector)
        write_comparison(json, comparison, detector, items);
    else
        json->failed = true;
    free(items);
    free(detector);
}

void comparison_free(struct comparison *comparison)
{
    profile_free(&comparison->head);
    for (size_t i = 0; i < COUNT_OF(comparison->bases); i++)
        profile_free(&comparison->bases[i]);
    comparison->base_count = 0;
}
