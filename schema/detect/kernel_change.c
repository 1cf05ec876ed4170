/* The kernel's lineage has learned its levels and noise from the bases. What those average away, or
 * cannot match, is then looked for in the latest base alone. */
#include "kernel_change.h"

#include <math.h>
#include <stdlib.h>

/* Above the detector's own, which wait for three runs. */
static const struct thresholds single_run_thresholds = {
    {[KIND_CONFLICTS] = 0.04, [KIND_DURATION] = 0.10, [KIND_WORKLOAD] = 0.01}};

/* The counters give a clean kernel a few conflicts too. */
#define DEGREE_TOLERANCE 1.01

#define MOST 0.5 /* of a kernel's launches */
#define SHAPE_SLOWDOWN 0.5
#define SURE_LAUNCHES 3

/* A sampled run is unlikely to miss a kernel of which another has so many. */
#define REGULAR_LAUNCHES 8

/* Where the input varies, one shape holds several problems. In a recorded server, one shape's time
 * differed by up to this between two parts of the run. */
#define VARIED_TIME_CHANGE 0.4

static const struct change unknown_change = {.before = NAN, .after = NAN};

double check_threshold(const struct thresholds *set, enum regression_kind kind)
{
    return set->of[kind] > 0 ? set->of[kind] : single_run_thresholds.of[kind];
}

unsigned kernel_methods(const struct profile_kernel *kernel)
{
    unsigned methods = 0;
    for (size_t i = 0; kernel && i < kernel->shapes.count; i++)
        if (kernel->shapes.items[i].sums[EVIDENCE_MEASURED] > 0)
            methods |= 1U << FAMILY_METHOD(kernel->shapes.items[i].family);
    return methods;
}

static double threshold_of(const struct kernel_pair *pair, enum regression_kind kind)
{
    double own = kind == KIND_DURATION ? pair->limits.max_slowdown : pair->limits.degree_threshold;
    return own > 0 ? own : check_threshold(&pair->head->thresholds, kind);
}

static bool is_sampled(const struct evidence *shape)
{
    return FAMILY_METHOD(shape->family) == METHOD_SAMPLED;
}

static bool adds_enough(const struct evidence *shape, double degree)
{
    const double *sums = shape->sums;
    return sums[EVIDENCE_WORK] * (evidence_degree(shape) - degree) / sums[EVIDENCE_LAUNCHES] >=
           step_least_added(KIND_CONFLICTS, is_sampled(shape));
}

static double degree_of_sort(const struct profile_kernel *kernel, bool all_traffic)
{
    struct evidence total = {0};
    for (size_t i = 0; i < kernel->shapes.count; i++)
        if (FAMILY_COUNTS_ALL_TRAFFIC(kernel->shapes.items[i].family) == all_traffic)
            evidence_add(&total, &kernel->shapes.items[i]);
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

static int compare_to_key(const void *key, const void *shape)
{
    return ORDER_OF(*(const int64_t *)key, ((const struct evidence *)shape)->key);
}

/* The one of that key and variant or, failing that, the only one of that key. NULL if none. */
static const struct evidence *find_shape(const struct evidence_list *shapes,
                                         const struct evidence *like, bool is_strict)
{
    const struct evidence *end = shapes->items + shapes->count;
    const struct evidence *first = shapes->count ? bsearch(&like->key, shapes->items, shapes->count,
                                                           sizeof *like, compare_to_key)
                                                 : NULL;
    while (first && first > shapes->items && first[-1].key == like->key)
        first--;
    size_t count = 0;
    for (; first && first + count < end && first[count].key == like->key; count++)
        if (first[count].variant == like->variant)
            return first + count;
    return count == 1 && !is_strict ? first : NULL;
}

/* The base's shape that this one of the head stands for, or NULL. */
static const struct evidence *counterpart(const struct kernel_pair *pair,
                                          const struct evidence *own)
{
    const struct evidence *old = find_shape(&pair->base->shapes, own, false);
    return old && find_shape(&pair->head->shapes, old, false) == own ? old : NULL;
}

/* One shape among others whose degree rose. Sampling is too rough to tell less than a doubling. */
static void find_risen_shape(const struct kernel_pair *pair, struct compared_kernel *item)
{
    const struct evidence_list *shapes = &pair->head->shapes;
    double most = 0;
    for (const struct evidence *own = shapes->items; own < shapes->items + shapes->count; own++) {
        const struct evidence *old = counterpart(pair, own);
        double factor = old ? evidence_degree(own) / evidence_degree(old) : NAN;
        double least = fmax(is_sampled(own) ? SHAPE_JUMP_FACTOR : TRACK_JUMP_FACTOR,
                            1 + threshold_of(pair, KIND_CONFLICTS));
        if (factor >= least && factor > most && adds_enough(own, evidence_degree(old))) {
            most = factor;
            item->degree = (struct change){evidence_degree(old), evidence_degree(own), true, true};
            item->counts_all_traffic = FAMILY_COUNTS_ALL_TRAFFIC(own->family);
            item->reason = "the degree of one of its shapes rose";
        }
    }
}

/* By the share `threshold`, and by more than a clock's noise. */
static bool kernel_is_slower(struct change time, double threshold)
{
    return time.after >= time.before * (1 + threshold) * (1 - 1e-6) &&
           time.after - time.before >= step_least_added(KIND_DURATION, false);
}

static bool is_pooled(const struct linked_kernel *link, enum measure measure)
{
    const struct pool *pool = link->lineage->pools[measure];
    return pool && pool_is_needed(pool, link->own.input_varies);
}

struct times {
    double launches, ns, work;
};

static void add_times(struct times *times, const struct evidence *shape, double launches)
{
    times->launches += launches;
    times->ns += launches * evidence_duration_ns(shape);
    times->work += launches * exp2(fmax(evidence_size(shape), 0));
}

static struct times times_of(const struct profile_kernel *kernel, unsigned methods)
{
    struct times times = {0};
    for (size_t i = 0; i < kernel->shapes.count; i++) {
        const struct evidence *shape = &kernel->shapes.items[i];
        if (shape->sums[EVIDENCE_TIMED] > 0 && methods >> FAMILY_METHOD(shape->family) & 1)
            add_times(&times, shape, shape->sums[EVIDENCE_TIMED]);
    }
    return times;
}

/* The levels take no account of time that more work explains, nor of new shapes. In a check the
 * input is the same on both sides, so those are the change's doing. */
static void compare_plain_times(const struct kernel_pair *pair, struct change *time)
{
    const struct evidence_list *shapes = &pair->head->shapes;
    double threshold = threshold_of(pair, KIND_DURATION);
    unsigned methods = kernel_methods(pair->head) & kernel_methods(pair->base);
    struct times head = times_of(pair->head, methods), base = times_of(pair->base, methods);
    struct times before = {0}, after = {0};
    struct change worst = unknown_change;
    double kept = 0; /* launches of the base whose shape the head has too */
    for (const struct evidence *own = shapes->items; own < shapes->items + shapes->count; own++) {
        const struct evidence *old = counterpart(pair, own);
        double launches = own->sums[EVIDENCE_TIMED];
        if (!old || launches == 0 || old->sums[EVIDENCE_TIMED] == 0)
            continue;
        kept += old->sums[EVIDENCE_TIMED];
        add_times(&before, old, launches);
        add_times(&after, own, launches);
        struct change one = {evidence_duration_ns(old), evidence_duration_ns(own), true, true};
        if (!is_sampled(own) && launches >= SURE_LAUNCHES &&
            kernel_is_slower(one, fmax(threshold, SHAPE_SLOWDOWN)) &&
            !(one.after / one.before < worst.after / worst.before))
            worst = one;
    }
    struct change plain = {before.ns / before.launches, after.ns / after.launches, false, true};
    if (after.launches < MOST * head.launches && kept < MOST * base.launches &&
        !is_pooled(&pair->link, MEASURE_DURATION))
        plain = (struct change){.before = base.ns / base.launches, head.ns / head.launches};
    else if (!isnan(time->before) && after.work < before.work * SAME_SIZE_FACTOR)
        plain = unknown_change;
    plain.has_risen = kernel_is_slower(plain, threshold);
    if (plain.has_risen || (isnan(time->before) && !isnan(plain.before)))
        *time = plain;
    if (!time->has_risen && worst.has_risen)
        *time = worst;
}

static struct change change_in(const struct level_view *view, enum regression_kind kind,
                               const struct kernel_pair *pair)
{
    return (struct change){
        view->normal, view->normal * exp(view->sightings[0].residual),
        step_rises_alone(view, kind, threshold_of(pair, kind), !pair->may_be_rerun),
        view->like_for_like};
}

/* False without memory. */
static bool compare_levels(const struct kernel_pair *pair, enum measure measure,
                           const struct observation *own, struct change *change)
{
    struct lineage *lineage = pair->link.lineage;
    struct pooled pooled = {0};
    struct level_view view;
    *change = unknown_change;
    if (lineage->pools[measure] && !pool_observe(lineage->pools[measure], measure, own, &pooled))
        return false;
    enum way way =
        is_pooled(&pair->link, measure) && lineage->tracks[BY_POOL][measure] ? BY_POOL : BY_SHAPE;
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

/* Whether a rise in time may come from the input alone. The shapes that both sides have count by
 * their weight. */
static bool may_be_input(const struct kernel_pair *pair, struct change time)
{
    const struct evidence_list *shapes = &pair->head->shapes;
    double sum = 0, squares = 0;
    if (!pair->link.own.input_varies || !time.has_risen)
        return false;
    for (const struct evidence *own = shapes->items; own < shapes->items + shapes->count; own++) {
        double ns = own->sums[EVIDENCE_TIMED] * evidence_duration_ns(own);
        if (ns > 0 && counterpart(pair, own)) {
            sum += ns;
            squares += ns * ns;
        }
    }
    return log(time.after / time.before) < VARIED_TIME_CHANGE * (sum > 0 ? sqrt(squares) / sum : 1);
}

/* A kernel that loops over any input has problems of one size but of different degrees. So a small
 * rise counts only if it goes beyond all that the base has shown. */
static bool is_within_old_degrees(const struct kernel_pair *pair, struct change degree)
{
    bool is_of_all_traffic;
    return pair->link.own.input_varies &&
           profile_total(pair->head).sizing != SIZED_BY_WORK_OR_GRID &&
           degree.after < degree.before * TRACK_JUMP_FACTOR &&
           degree_of_sort(pair->head, false) <= highest_degree(pair->base, 1, &is_of_all_traffic) *
                                                    (1 + threshold_of(pair, KIND_CONFLICTS));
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
    if (!item->duration_ns.has_risen && !pair->link.own.input_varies)
        compare_plain_times(pair, &item->duration_ns);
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
    return isnan(base) && head >= plain * (1 + threshold_of(pair, KIND_CONFLICTS));
}

/* Whether a shape that the base lacks has far more conflicts than any that it has. */
static bool has_worse_new_shape(const struct kernel_pair *pair)
{
    const struct evidence_list *shapes = &pair->head->shapes;
    bool is_of_all_traffic;
    double limit = SHAPE_JUMP_FACTOR * highest_degree(pair->base, 1, &is_of_all_traffic);
    for (const struct evidence *own = shapes->items; own < shapes->items + shapes->count; own++)
        if (!FAMILY_COUNTS_ALL_TRAFFIC(own->family) && evidence_degree(own) >= limit &&
            !counterpart(pair, own) && adds_enough(own, limit))
            return true;
    return false;
}

/* NULL if it was. */
static const char *why_not_compared(const struct kernel_pair *pair, bool has_degree,
                                    const struct compared_kernel *item, enum kernel_cover *cover)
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
    *cover = COVER_UNTIMED;
    if (pair->limits.max_slowdown > 0 && isnan(item->duration_ns.before) &&
        times_of(pair->head, methods).launches > 0)
        return "the base has no time for launches like these";
    if (pair->limits.max_slowdown > 0 && may_be_input(pair, item->duration_ns))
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
    const char *lack = why_not_compared(pair, !isnan(highest), item, cover);
    item->duration_ns.has_risen &= !may_be_input(pair, item->duration_ns);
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
        double factor =
            degree->like_for_like ? 1 + threshold_of(pair, KIND_CONFLICTS) : TRACK_JUMP_FACTOR;
        item->verdict =
            degree->after * factor <= degree->before ? CHANGE_IMPROVED : CHANGE_UNCHANGED;
    }
    set_result(item);
    return true;
}

static bool is_regular(const struct evidence *total)
{
    return !is_sampled(total) || total->sums[EVIDENCE_MEASURED] >= REGULAR_LAUNCHES;
}

enum kernel_cover kernel_change_judge_replacement(const struct kernel_pair *pair,
                                                  struct compared_kernel *item)
{
    const struct limits *limits = &pair->limits;
    struct evidence old = profile_total(pair->base), own = profile_total(pair->head);
    if (!(kernel_methods(pair->base) & kernel_methods(pair->head)))
        return COVER_NEW;
    struct change degree = {.before = evidence_degree(&old), evidence_degree(&own)};
    struct change time = {.before = evidence_duration_ns(&old), evidence_duration_ns(&own)};
    degree.has_risen = old.family == own.family &&
                       step_is_jump(KIND_CONFLICTS, log(degree.after / degree.before),
                                    step_of_threshold(threshold_of(pair, KIND_CONFLICTS))) &&
                       degree.after > limits->approved_degree * DEGREE_TOLERANCE &&
                       adds_enough(&own, degree.before);
    time.has_risen = kernel_is_slower(time, threshold_of(pair, KIND_DURATION));
    if (!degree.has_risen && !time.has_risen)
        return COVER_NEW;
    item->base_name = pair->base->name;
    item->degree.before = old.family == own.family ? degree.before : NAN;
    item->duration_ns = time;
    if (degree.has_risen && !pair->link.is_in_doubt && is_regular(&old) && is_regular(&own)) {
        item->verdict = CHANGE_REGRESSED;
        item->reason = "its degree is far above that of the kernel that it replaces";
    } else if (degree.has_risen && !(time.has_risen && limits->max_slowdown > 0)) {
        item->reason = "it has far more conflicts than the kernel that it may replace";
        return COVER_LACKING;
    } else {
        item->verdict = limits->max_slowdown > 0 ? CHANGE_REGRESSED : CHANGE_SLOWER;
        item->reason = "it is slower than the kernel that it replaces";
    }
    set_result(item);
    return COVER_NEW;
}
