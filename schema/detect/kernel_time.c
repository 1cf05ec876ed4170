#include "kernel_time.h"

#include "chance.h"

#define MOST 0.5 /* of a kernel's launches */
#define SHAPE_SLOWDOWN 0.5
#define SURE_LAUNCHES 3

/* Where the input varies, one shape holds several problems. In a recorded server, one shape's time
 * differed by up to this between two parts of the run. */
#define VARIED_TIME_CHANGE 0.4

/* A mean over other shapes on each side also moves with their mix: by so many times more. */
#define UNLIKE_CHANCE 3

struct times {
    double launches, ns, work;
};

bool kernel_is_slower(struct change time, double threshold)
{
    return time.after >= time.before * (1 + threshold) * (1 - 1e-6) &&
           time.after - time.before >= step_least_added(KIND_DURATION, false);
}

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
    double threshold = kernel_pair_threshold(pair, KIND_DURATION);
    unsigned methods = kernel_methods(pair->head) & kernel_methods(pair->base);
    struct times head = times_of(pair->head, methods), base = times_of(pair->base, methods);
    struct times before = {0}, after = {0};
    struct change worst = UNKNOWN_CHANGE;
    double kept = 0; /* launches of the base whose shape the head has too */
    for (const struct evidence *own = shapes->items; own < shapes->items + shapes->count; own++) {
        const struct evidence *old = kernel_pair_counterpart(pair, own);
        double launches = own->sums[EVIDENCE_TIMED];
        if (!old || launches == 0 || old->sums[EVIDENCE_TIMED] == 0)
            continue;
        kept += old->sums[EVIDENCE_TIMED];
        add_times(&before, old, launches);
        add_times(&after, own, launches);
        struct change one = {evidence_duration_ns(old), evidence_duration_ns(own), true, true};
        if (!evidence_is_sampled(own) && launches >= SURE_LAUNCHES &&
            kernel_is_slower(one, fmax(threshold, SHAPE_SLOWDOWN)) &&
            !(one.after / one.before < worst.after / worst.before))
            worst = one;
    }
    struct change plain = {before.ns / before.launches, after.ns / after.launches, false, true};
    if (after.launches < MOST * head.launches && kept < MOST * base.launches &&
        !kernel_pair_is_pooled(pair, MEASURE_DURATION))
        plain = (struct change){.before = base.ns / base.launches, head.ns / head.launches};
    else if (!isnan(time->before) && after.work < before.work * SAME_SIZE_FACTOR)
        plain = UNKNOWN_CHANGE;
    plain.has_risen = kernel_is_slower(plain, threshold);
    if (plain.has_risen || (isnan(time->before) && !isnan(plain.before)))
        *time = plain;
    if (!time->has_risen && worst.has_risen)
        *time = worst;
}

bool profile_is_mostly_seen(const struct profile *profile)
{
    double seen_ns = 0, all_ns = 0;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = &profile->kernels[i];
        double ns = times_of(kernel, kernel_methods(kernel)).ns;
        seen_ns += ns;
        all_ns += ns > 0 ? profile_total(kernel).sums[EVIDENCE_GPU_NS] : 0;
    }
    return seen_ns >= MOST * all_ns;
}

/* Where the sides caught so many launches. */
static bool may_be_chance(const struct kernel_pair *pair, struct change time, double head,
                          double base)
{
    bool knows_noise = kernel_pair_knows_noise(pair);
    double deviation = hypot(chance_of_duration(time.before, head, knows_noise),
                             chance_of_duration(time.before, base, knows_noise)) *
                       (time.like_for_like ? 1 : UNLIKE_CHANCE);
    return time.has_risen && time.after / time.before - 1 < CHANCE_DEVIATIONS * deviation;
}

/* Windows catch a few launches of some of a kernel's shapes, and other ones in each run. So what
 * they show of its time must be borne out by the stretches, or else by enough launches. */
static void confirm_sampled_time(const struct kernel_pair *pair, struct change *time)
{
    double threshold = kernel_pair_threshold(pair, KIND_DURATION);
    double head = times_of(pair->head, 1U << METHOD_SAMPLED).launches;
    double base = times_of(pair->base, 1U << METHOD_SAMPLED).launches;
    if (base == 0 && time->has_risen) /* from an earlier base, which had one launch at least */
        base = 1;
    if (head == 0 || base == 0 ||
        kernel_methods(pair->head) & kernel_methods(pair->base) & ~(1U << METHOD_SAMPLED))
        return;
    if (!isnan(pair->counted.before) && !pair->may_be_rerun) {
        if (time->like_for_like &&
            (!time->has_risen || kernel_is_slower(pair->counted, threshold / 2)))
            return;
        *time = pair->counted;
        time->has_risen = kernel_is_slower(*time, threshold);
    } else if (!pair->is_mostly_seen) {
        bool is_unlike = !time->like_for_like && fmin(head, base) < REGULAR_LAUNCHES;
        *time = is_unlike || may_be_chance(pair, *time, head, base) ? UNKNOWN_CHANGE : *time;
    }
}

bool kernel_time_may_be_input(const struct kernel_pair *pair, struct change time)
{
    const struct evidence_list *shapes = &pair->head->shapes;
    double sum = 0, squares = 0;
    if (!pair->link.own.input_varies || !time.has_risen)
        return false;
    for (const struct evidence *own = shapes->items; own < shapes->items + shapes->count; own++) {
        double ns = own->sums[EVIDENCE_TIMED] * evidence_duration_ns(own);
        if (ns > 0 && kernel_pair_counterpart(pair, own)) {
            sum += ns;
            squares += ns * ns;
        }
    }
    return log(time.after / time.before) < VARIED_TIME_CHANGE * (sum > 0 ? sqrt(squares) / sum : 1);
}

void kernel_time_complete(const struct kernel_pair *pair, struct change *time)
{
    if (pair->link.own.input_varies)
        return;
    if (!time->has_risen)
        compare_plain_times(pair, time);
    confirm_sampled_time(pair, time);
}

bool kernel_is_timed(const struct profile_kernel *kernel)
{
    return times_of(kernel, kernel_methods(kernel)).launches > 0;
}
