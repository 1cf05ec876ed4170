/* The kernel's lineage has learned its levels and noise from the bases. What those average away, or
 * cannot match, is then looked for in the latest base alone. */
#include "kernel_change.h"

#include <math.h>
#include <stdlib.h>

#include "chance.h"
#include "kernel_time.h"

/* The counters give a clean kernel a few conflicts too. */
#define DEGREE_TOLERANCE 1.01

static bool adds_enough(const struct evidence *shape, double degree)
{
    const double *sums = shape->sums;
    return sums[EVIDENCE_WORK] * (evidence_degree(shape) - degree) / sums[EVIDENCE_LAUNCHES] >=
           step_least_added(KIND_CONFLICTS, evidence_is_sampled(shape));
}

static struct evidence total_of_sort(const struct profile_kernel *kernel, bool all_traffic)
{
    struct evidence total = {0};
    for (size_t i = 0; i < kernel->shapes.count; i++)
        if (FAMILY_COUNTS_ALL_TRAFFIC(kernel->shapes.items[i].family) == all_traffic)
            evidence_add(&total, &kernel->shapes.items[i]);
    return total;
}

static double degree_of_sort(const struct profile_kernel *kernel, bool all_traffic)
{
    struct evidence total = total_of_sort(kernel, all_traffic);
    return evidence_degree(&total);
}

/* Of either sort: the whole kernel's, or that of a shape which is clearly above `limit`. */
static double highest_degree(const struct profile_kernel *kernel, double limit, bool *all_traffic)
{
    double own = degree_of_sort(kernel, false), highest = fmax(own, degree_of_sort(kernel, true));
    *all_traffic = highest != own;
    for (size_t i = 0; limit > 0 && i < kernel->shapes.count; i++) {
        const struct evidence *shape = &kernel->shapes.items[i];
        if (evidence_degree(shape) > highest && adds_enough(shape, limit)) {
            highest = evidence_degree(shape);
            *all_traffic = FAMILY_COUNTS_ALL_TRAFFIC(shape->family);
        }
    }
    return highest;
}

/* One shape among others whose degree rose. Sampling is too rough to tell less than a doubling. */
static void find_risen_shape(const struct kernel_pair *pair, struct compared_kernel *item)
{
    const struct evidence_list *shapes = &pair->head->shapes;
    double most = 0;
    for (const struct evidence *own = shapes->items; own < shapes->items + shapes->count; own++) {
        const struct evidence *old = kernel_pair_counterpart(pair, own);
        double factor = old ? evidence_degree(own) / evidence_degree(old) : NAN;
        double least = fmax(evidence_is_sampled(own) ? SHAPE_JUMP_FACTOR : TRACK_JUMP_FACTOR,
                            1 + kernel_pair_threshold(pair, KIND_CONFLICTS));
        if (factor >= least && factor > most && adds_enough(own, evidence_degree(old))) {
            most = factor;
            item->degree = (struct change){evidence_degree(old), evidence_degree(own), true, true};
            item->counts_all_traffic = FAMILY_COUNTS_ALL_TRAFFIC(own->family);
            item->reason = "the degree of one of its shapes rose";
        }
    }
}

static struct change change_in(const struct level_view *view, enum regression_kind kind,
                               const struct kernel_pair *pair)
{
    return (struct change){
        view->normal, view->normal * exp(view->sightings[0].residual),
        step_rises_alone(view, kind, kernel_pair_threshold(pair, kind), !pair->may_be_rerun),
        view->like_for_like};
}

/* False without memory. */
static bool compare_levels(const struct kernel_pair *pair, enum measure measure,
                           const struct observation *own, struct change *change)
{
    struct lineage *lineage = pair->link.lineage;
    struct pooled pooled = {0};
    struct level_view view;
    *change = UNKNOWN_CHANGE;
    if (lineage->pools[measure] && !pool_observe(lineage->pools[measure], measure, own, &pooled))
        return false;
    enum way way = kernel_pair_is_pooled(pair, measure) && lineage->tracks[BY_POOL][measure]
                       ? BY_POOL
                       : BY_SHAPE;
    struct track *track = lineage->tracks[way][measure];
    if (!track)
        return true;
    levels_observe(&track->levels, measure,
                   way == BY_POOL
                       ? &(struct observation){.place = own->place, pooled.items, pooled.count}
                       : own,
                   true, &view);
    enum regression_kind kind = MEASURE_KIND(measure);
    if (way == BY_POOL)
        view_raise_noise(&view, pooled.noise);
    if (view.match_count > 0)
        *change = change_in(&view, kind, pair);
    int64_t variants[LEVELS_MAX_VARIANTS + 1];
    for (size_t i = view_variants(&view, variants); i-- > 0 && !change->has_risen;) {
        struct level_view part;
        view_narrow(&track->levels, &view, variants[i], &part);
        struct change own_change = change_in(&part, kind, pair);
        *change = own_change.has_risen ? own_change : *change;
    }
    return !track->levels.lacks_memory;
}

/* A kernel that loops over any input has problems of one size but of different degrees. So a small
 * rise counts only if it goes beyond all that the base has shown. */
static bool is_within_old_degrees(const struct kernel_pair *pair, struct change degree)
{
    bool is_of_all_traffic;
    return pair->link.own.input_varies &&
           profile_total(pair->head).sizing != SIZED_BY_WORK_OR_GRID &&
           degree.after < degree.before * TRACK_JUMP_FACTOR &&
           degree_of_sort(pair->head, false) <=
               highest_degree(pair->base, 1, &is_of_all_traffic) *
                   (1 + kernel_pair_threshold(pair, KIND_CONFLICTS));
}

static bool find_changes(const struct kernel_pair *pair, struct compared_kernel *item)
{
    struct lineage *lineage = pair->link.lineage;
    struct evidence_list shapes = {0};
    struct change degree, all_degree;
    bool has_memory = lineage_rekey(lineage, &pair->link.own, &shapes);
    struct observation own = {.place = pair->link.own.place,
                              shapes.items,
                              shapes.count,
                              .has_same_input = true,
                              .input_varies = pair->link.own.input_varies};
    has_memory = has_memory && compare_levels(pair, MEASURE_DEGREE, &own, &degree) &&
                 compare_levels(pair, MEASURE_ALL_DEGREE, &own, &all_degree) &&
                 compare_levels(pair, MEASURE_DURATION, &own, &item->duration_ns);
    free(shapes.items);
    if (!has_memory)
        return false;
    degree.has_risen = degree.has_risen && !is_within_old_degrees(pair, degree);
    bool takes_all = isnan(degree.before) ? !isnan(all_degree.before)
                                          : all_degree.has_risen && !degree.has_risen;
    if (takes_all || !isnan(degree.before)) {
        item->degree = takes_all ? all_degree : degree;
        item->counts_all_traffic = takes_all;
    }
    if (item->degree.has_risen)
        item->reason = "its degree rose";
    else
        find_risen_shape(pair, item);
    kernel_time_complete(pair, &item->duration_ns);
    return true;
}

/* Whether only one side counted atomics and the like that may matter. The exact method counts them
 * wherever there are any, and sampling in some of its windows. */
static bool lacks_other_traffic(const struct kernel_pair *pair)
{
    double head = degree_of_sort(pair->head, true), base = degree_of_sort(pair->base, true);
    double plain = fmax(degree_of_sort(pair->base, false), 1);
    if (kernel_methods(pair->head) & 1U << METHOD_SAMPLED)
        return isnan(head) && base >= plain * TRACK_JUMP_FACTOR;
    return isnan(base) && head >= plain * (1 + kernel_pair_threshold(pair, KIND_CONFLICTS));
}

/* Whether a shape that the base lacks has far more conflicts than any that it has. */
static bool has_worse_new_shape(const struct kernel_pair *pair)
{
    const struct evidence_list *shapes = &pair->head->shapes;
    bool is_of_all_traffic;
    double limit = SHAPE_JUMP_FACTOR * highest_degree(pair->base, 1, &is_of_all_traffic);
    for (const struct evidence *own = shapes->items; own < shapes->items + shapes->count; own++)
        if (!FAMILY_COUNTS_ALL_TRAFFIC(own->family) && evidence_degree(own) >= limit &&
            !kernel_pair_counterpart(pair, own) && adds_enough(own, limit))
            return true;
    return false;
}

static bool has_little_but_cuts(const struct profile_kernel *kernel, bool all_traffic)
{
    double launches = total_of_sort(kernel, all_traffic).sums[EVIDENCE_LAUNCHES];
    return launches < 2 && launches != round(launches);
}

/* A launch that a window's edge cut may lack the phase that has the conflicts, or only have that.
 */
static bool may_be_cut(const struct kernel_pair *pair, const struct compared_kernel *item)
{
    return item->degree.after < item->degree.before * TRACK_JUMP_FACTOR &&
           (has_little_but_cuts(pair->head, item->counts_all_traffic) ||
            (pair->link.lineage->observations <= 2 &&
             has_little_but_cuts(pair->base, item->counts_all_traffic)));
}

static double chance_in(const struct profile_kernel *kernel, const struct compared_kernel *item)
{
    return chance_of_degree(item->degree.before,
                            total_of_sort(kernel, item->counts_all_traffic).sums[EVIDENCE_LAUNCHES],
                            kernel_methods(kernel) == 1U << METHOD_SAMPLED);
}

static bool may_be_timing(const struct kernel_pair *pair, const struct compared_kernel *item)
{
    return !kernel_pair_knows_noise(pair) &&
           item->degree.after / item->degree.before - 1 <
               CHANCE_DEVIATIONS * hypot(chance_in(pair->head, item), chance_in(pair->base, item));
}

/* NULL unless its degree has risen, and that may be chance. */
static const char *why_in_doubt(const struct kernel_pair *pair, const struct compared_kernel *item)
{
    if (!pair->base || !item->degree.has_risen)
        return NULL;
    if (may_be_cut(pair, item))
        return "its degree is higher, but one side has little more than a part of a launch";
    if (may_be_timing(pair, item))
        return "its degree is higher, but so little that timing may be the cause";
    return NULL;
}

/* NULL if it was. */
static const char *why_not_compared(const struct kernel_pair *pair, bool has_degree,
                                    const char *doubt, const struct compared_kernel *item,
                                    enum kernel_cover *cover)
{
    unsigned methods = kernel_methods(pair->head), base_methods = kernel_methods(pair->base);
    *cover = methods ? COVER_LACKING : COVER_UNMEASURED;
    if (!methods)
        return "it has no counters in this run";
    if (!pair->base) {
        *cover = COVER_NEW;
        return !pair->has_bases ? "there is no base"
               : pair->link.is_in_doubt
                   ? "it may be new, or one of the base's under another name"
                   : "it is new, or the base did not measure it on this GPU model";
    }
    if (isnan(item->degree.before) && (has_degree || !(methods & base_methods)))
        return methods & base_methods ? "the base has no degree for it by this method"
               : base_methods         ? "the base measured it by another method"
                                      : "the base has no counters for it";
    if (lacks_other_traffic(pair))
        return "its atomics were counted on one side only";
    if (has_worse_new_shape(pair))
        return "a new shape of it has far more conflicts than the base's";
    *cover = COVER_DOUBTFUL;
    if (doubt)
        return doubt;
    *cover = COVER_UNTIMED;
    if (pair->limits.max_slowdown > 0 && isnan(item->duration_ns.before) &&
        kernel_is_timed(pair->head))
        return "too few of its launches are alike to compare their time";
    if (pair->limits.max_slowdown > 0 && kernel_time_may_be_input(pair, item->duration_ns))
        return "it is slower, but so little that its input may be the cause";
    *cover = COVER_WHOLE;
    return NULL;
}

static void set_result(struct compared_kernel *item)
{
    item->result = item->verdict == CHANGE_NOT_COMPARED                   ? CHECK_UNKNOWN
                   : item->verdict == CHANGE_REGRESSED && !item->is_muted ? CHECK_FAILED
                                                                          : CHECK_PASSED;
}

bool kernel_change_judge(const struct kernel_pair *pair, struct compared_kernel *item,
                         enum kernel_cover *cover)
{
    if (pair->base && !find_changes(pair, item))
        return false;
    const struct limits *limits = &pair->limits;
    struct change *degree = &item->degree;
    bool is_of_all_traffic;
    double limit = fmax(limits->max_degree, limits->max_degree > 0 ? limits->approved_degree : 0);
    double highest = highest_degree(pair->head, limit, &is_of_all_traffic);
    const char *doubt = why_in_doubt(pair, item);
    const char *lack = why_not_compared(pair, !isnan(highest), doubt, item, cover);
    item->duration_ns.has_risen &= !kernel_time_may_be_input(pair, item->duration_ns);
    degree->has_risen &= !doubt;
    bool has_risen =
        degree->has_risen && degree->after > limits->approved_degree * DEGREE_TOLERANCE;
    item->verdict = CHANGE_REGRESSED;
    if (has_risen) {
        /* It has its reason. */
    } else if (limit > 0 && highest > limit * DEGREE_TOLERANCE) {
        item->reason = "its degree is above the limit";
        degree->before = item->counts_all_traffic == is_of_all_traffic ? degree->before : NAN;
        degree->after = highest;
        item->counts_all_traffic = is_of_all_traffic;
    } else if (item->duration_ns.has_risen && limits->max_slowdown > 0) {
        item->reason = "it is slower than the limit allows";
        item->is_too_slow = true;
    } else if (degree->has_risen) {
        item->reason = "its degree rose, as the policy approves";
        item->is_muted = true;
    } else if (lack) {
        item->verdict = CHANGE_NOT_COMPARED;
        item->reason = lack;
    } else if (item->duration_ns.has_risen) {
        item->verdict = CHANGE_SLOWER;
    } else {
        double factor = degree->like_for_like ? 1 + kernel_pair_threshold(pair, KIND_CONFLICTS)
                                              : TRACK_JUMP_FACTOR;
        item->verdict =
            degree->after * factor <= degree->before ? CHANGE_IMPROVED : CHANGE_UNCHANGED;
    }
    set_result(item);
    return true;
}

/* Whether the other side would have shown the kernel too, had it been there. */
static bool is_sure_to_be_seen(const struct profile_kernel *kernel, enum sight sight)
{
    struct evidence total = profile_total(kernel);
    return sight == SIGHT_WHOLE || !evidence_is_sampled(&total) ||
           (sight == SIGHT_ALIKE && total.sums[EVIDENCE_MEASURED] >= REGULAR_LAUNCHES);
}

enum kernel_cover kernel_change_judge_replacement(const struct kernel_pair *pair, enum sight sight,
                                                  struct compared_kernel *item)
{
    const struct limits *limits = &pair->limits;
    struct evidence old = profile_total(pair->base), own = profile_total(pair->head);
    if (!(kernel_methods(pair->base) & kernel_methods(pair->head)))
        return COVER_NEW;
    struct change degree = {.before = evidence_degree(&old), evidence_degree(&own)};
    struct change time = {.before = evidence_duration_ns(&old), evidence_duration_ns(&own)};
    degree.has_risen =
        old.family == own.family &&
        step_is_jump(KIND_CONFLICTS, log(degree.after / degree.before),
                     step_of_threshold(kernel_pair_threshold(pair, KIND_CONFLICTS))) &&
        degree.after > limits->approved_degree * DEGREE_TOLERANCE &&
        adds_enough(&own, degree.before);
    time.has_risen = kernel_is_slower(time, kernel_pair_threshold(pair, KIND_DURATION));
    if (!degree.has_risen && !time.has_risen)
        return COVER_NEW;
    item->base_name = pair->base->name;
    item->degree.before = old.family == own.family ? degree.before : NAN;
    item->duration_ns = time;
    bool is_sure = is_sure_to_be_seen(pair->base, sight) && is_sure_to_be_seen(pair->head, sight);
    if (degree.has_risen && !pair->link.is_in_doubt && is_sure) {
        item->verdict = CHANGE_REGRESSED;
        item->reason = "its degree is far above that of the kernel that it replaces";
    } else if (degree.has_risen && !(time.has_risen && limits->max_slowdown > 0 && is_sure)) {
        item->reason = "it has far more conflicts than the kernel that it may replace";
        return COVER_LACKING;
    } else if (!is_sure) {
        item->reason = "it is slower than the kernel that it may replace";
        return limits->max_slowdown > 0 ? COVER_LACKING : COVER_NEW;
    } else {
        item->verdict = limits->max_slowdown > 0 ? CHANGE_REGRESSED : CHANGE_SLOWER;
        item->reason = "it is slower than the kernel that it replaces";
    }
    set_result(item);
    return COVER_NEW;
}
