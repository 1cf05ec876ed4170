/* Pools a side's stretches. Every lane weighs the same however many stretches it has, since the
 * stages of a pipeline launch different kernels. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "diff_side.h"
#include "evidence.h"

#define TYPICAL_CANDIDATES 16
#define LEAST_ODD_DISTANCE 0.04
#define ODD_SPREADS 4

/* A start-up's kernels are in no stretch, and rightly. More than that may come and go. */
#define USUAL_UNSEEN_SHARE 0.05
#define UNSEEN_ERROR 0.25

/* An exact run's durations vary together by a share, and one by one by some nanoseconds. */
#define EXACT_NOISE 0.01
#define EXACT_LAUNCH_NOISE_NS 300

static int compare_origins(const void *left, const void *right)
{
    const struct side_stretch *a = left, *b = right;
    if (a->lane != b->lane)
        return ORDER_OF(a->lane, b->lane);
    return a->run != b->run ? ORDER_OF(a->run, b->run) : ORDER_OF(a->time_ns, b->time_ns);
}

static size_t lane_size(const struct diff_side *side, size_t first)
{
    size_t end = first;
    while (end < side->stretch_count && side->stretches[end].lane == side->stretches[first].lane)
        end++;
    return end - first;
}

void diff_sides_keep_common_lanes(struct diff_side *base, struct diff_side *head)
{
    struct diff_side *sides[] = {base, head};
    struct map lanes = {0}; /* a bit for each side that has it */
    bool has_common = false;
    for (unsigned at = 0; at < 2; at++)
        for (size_t i = 0; i < sides[at]->stretch_count; i++) {
            const struct side_stretch *each = &sides[at]->stretches[i];
            unsigned *bits = map_add(&lanes, MAP_BYTES(each->lane), sizeof *bits, NULL);
            sides[at]->failed |= !bits;
            has_common |= bits && !each->is_exact && (*bits |= 1U << at) == 3;
        }
    for (unsigned at = 0; has_common && at < 2; at++)
        for (size_t i = 0; !sides[at]->is_settled && i < sides[at]->stretch_count; i++) {
            struct side_stretch *each = &sides[at]->stretches[i];
            const unsigned *bits = map_find(&lanes, MAP_BYTES(each->lane));
            while (bits && *bits != 3 && each->count > 0)
                each->counts[--each->count].shape->kernel->is_counted = true;
        }
    map_free(&lanes);
}

/* Stretches know the idle time, so exact launches serve only where there are none. */
static void keep_one_method(struct diff_side *side)
{
    size_t kept = 0;
    side->is_exact = true;
    for (size_t i = 0; i < side->stretch_count; i++)
        side->is_exact &= side->stretches[i].is_exact;
    for (size_t i = 0; i < side->stretch_count; i++) {
        struct side_stretch each = side->stretches[i];
        double launches = 0, busy_ns = 0;
        for (size_t k = 0; k < each.count; k++) {
            launches += each.counts[k].launches;
            busy_ns += each.counts[k].busy_ns;
        }
        each.span_ns = busy_ns + each.idle_ns;
        each.weight = 1;
        if (each.is_exact)
            each.uncertainty = hypot(EXACT_NOISE, EXACT_LAUNCH_NOISE_NS * sqrt(launches) / busy_ns);
        bool is_partial = each.is_exact &&
                          (side->lacks_exact || map_find(&side->partial_runs, MAP_BYTES(each.run)));
        side->has_partial_exact |= is_partial;
        if (busy_ns > 0 && each.is_exact == side->is_exact && !is_partial)
            side->stretches[kept++] = each;
        else
            free(each.counts);
    }
    side->stretch_count = kept;
    if (kept > 0)
        qsort(side->stretches, kept, sizeof *side->stretches, compare_origins);
}

/* Arrays by the index of a shape, and one with a place for each stretch. */
struct scratch {
    double *duration_ns, *left, *distances;
};

/* The share of the time that is not launches that both have as often: 0 for two that are alike,
 * and more if they launch other kernels or go at another pace. */
static double distance_between(const struct side_stretch *a, const struct side_stretch *b,
                               const struct scratch *scratch)
{
    double of_a = 0, of_b = 0, common = 0;
    for (const struct side_count *each = a->counts; each < a->counts + a->count; each++) {
        double share = each->launches * scratch->duration_ns[each->shape->index] / a->span_ns;
        scratch->left[each->shape->index] += share;
        of_a += share;
    }
    for (const struct side_count *each = b->counts; each < b->counts + b->count; each++) {
        double share = each->launches * scratch->duration_ns[each->shape->index] / b->span_ns;
        double both = fmin(share, scratch->left[each->shape->index]);
        scratch->left[each->shape->index] -= both;
        of_b += share;
        common += both;
    }
    for (size_t i = 0; i < a->count; i++)
        scratch->left[a->counts[i].shape->index] = 0;
    return 1 - common / fmax(of_a, of_b);
}

/* The distance from `center` within which more than half of the lane's stretches lie. */
static double spread_around(const struct side_stretch *center, const struct side_stretch *lane,
                            size_t count, const struct scratch *scratch)
{
    for (size_t i = 0; i < count; i++)
        scratch->distances[i] = distance_between(center, &lane[i], scratch);
    scratch->distances[count] = 1;
    return median_of(scratch->distances, count | 1);
}

/* Where most agree, each run may have one that does not, such as its warm-up. More than one are
 * part of what the job does, and a stall that keeps coming back must count. */
static void leave_out_odd(struct diff_side *side, struct side_stretch *lane, size_t count,
                          const struct scratch *scratch)
{
    const struct side_stretch *typical = lane;
    double spread = INFINITY;
    for (size_t i = 0; i < count; i += 1 + count / TYPICAL_CANDIDATES) {
        double around = spread_around(&lane[i], lane, count, scratch);
        if (around < spread) {
            spread = around;
            typical = &lane[i];
        }
    }
    for (size_t first = 0, end; first < count; first = end) {
        struct side_stretch *odd = NULL;
        double furthest = fmax(LEAST_ODD_DISTANCE, ODD_SPREADS * spread);
        for (end = first; end < count && lane[end].run == lane[first].run; end++) {
            double distance = distance_between(typical, &lane[end], scratch);
            if (distance > furthest) {
                furthest = distance;
                odd = &lane[end];
            }
        }
        /* Two cannot outvote each other, but the first may have caught the start. */
        if (count == 2 && end - first == 2)
            odd = !lane[0].is_cut && lane[1].is_cut ? lane : NULL;
        if (odd && end - first > 1) {
            odd->weight = 0;
            side->odd_count++;
        }
    }
}

static void weigh_lanes(struct diff_side *side)
{
    for (size_t first = 0, count; (count = lane_size(side, first)); first += count) {
        struct side_stretch *lane = &side->stretches[first];
        double span_ns = 0;
        for (size_t i = 0; i < count; i++)
            span_ns += lane[i].weight > 0 ? lane[i].span_ns : 0;
        for (size_t i = 0; i < count; i++)
            lane[i].weight = lane[i].weight > 0 ? 1 / span_ns / (double)side->lane_count : 0;
    }
}

static void pool(struct diff_side *side)
{
    struct side_shape *shape;
    weigh_lanes(side);
    side->idle_share = 0;
    MAP_FOR_EACH (shape, &side->shapes)
        shape->rate = shape->share = 0;
    for (size_t i = 0; i < side->stretch_count; i++) {
        const struct side_stretch *each = &side->stretches[i];
        side->idle_share += each->weight * each->idle_ns;
        for (size_t k = 0; k < each->count; k++) {
            each->counts[k].shape->rate += each->weight * each->counts[k].launches;
            each->counts[k].shape->share += each->weight * each->counts[k].busy_ns;
        }
    }
}

static void count_origins(struct diff_side *side)
{
    struct map runs = {0};
    for (size_t i = 0; i < side->stretch_count; i++) {
        const struct side_stretch *origin = &side->stretches[i];
        side->lane_count += i == 0 || origin->lane != side->stretches[i - 1].lane;
        side->failed |= !map_add(&runs, MAP_BYTES(origin->run), 1, NULL);
    }
    side->run_count = runs.count;
    map_free(&runs);
}

/* The rows come from other moments than the stretches, and so tell what those have missed. */
static void find_unseen(struct diff_side *side)
{
    double all = 0, unseen = 0;
    const struct side_shape *shape;
    MAP_FOR_EACH (shape, &side->shapes)
        shape->kernel->is_counted |= shape->rate > 0;
    MAP_FOR_EACH (shape, &side->shapes) {
        double seconds = fmax(shape->figures.seconds[ESTIMATE_GPU], 0);
        all += seconds;
        unseen += shape->kernel->is_counted ? 0 : seconds;
    }
    side->unseen_share = all > 0 ? unseen / all : 0;
}

bool diff_side_settle(struct diff_side *side)
{
    if (side->failed || side->is_settled)
        return !side->failed;
    side->is_settled = true;
    keep_one_method(side);
    count_origins(side);
    pool(side);
    size_t shapes = side->shapes.count;
    double *numbers = calloc(2 * shapes + side->stretch_count + 1, sizeof *numbers);
    if (!numbers) {
        side->failed = true;
        return false;
    }
    struct scratch scratch = {numbers, numbers + shapes, numbers + 2 * shapes};
    const struct side_shape *shape;
    MAP_FOR_EACH (shape, &side->shapes)
        scratch.duration_ns[shape->index] = shape->share / shape->rate;
    for (size_t first = 0, count; (count = lane_size(side, first)); first += count)
        leave_out_odd(side, &side->stretches[first], count, &scratch);
    free(numbers);
    pool(side);
    find_unseen(side);
    return !side->failed;
}

static double work_of(const struct side_stretch *stretch, const double *worths)
{
    double work = 0;
    for (size_t i = 0; i < stretch->count; i++)
        work += stretch->counts[i].launches * worths[stretch->counts[i].shape->index];
    return work;
}

/* A standard error that is taken from few values is often too small. This is about Student's t at
 * two standard errors, over 2. */
static double allowance_for(double values)
{
    return 1 + 1.5 / (values - 1);
}

/* The error is the larger of what the stretches state and of how they disagree. Lanes keep in step,
 * so their errors are taken to add up and not to cancel. */
struct side_pace diff_side_pace(const struct diff_side *side, const double *worths)
{
    double work = 0, error = 0;
    for (size_t first = 0, count; (count = lane_size(side, first)); first += count) {
        const struct side_stretch *lane = &side->stretches[first];
        double lane_work = 0, kept = 0, stated = 0, seen = 0;
        for (size_t i = 0; i < count; i++) {
            lane_work += lane[i].weight * work_of(&lane[i], worths);
            kept += lane[i].weight > 0;
        }
        for (const struct side_stretch *each = lane; each < lane + count; each++) {
            double due = lane_work * each->weight * each->span_ns * (double)side->lane_count;
            stated += pow(due * each->uncertainty, 2);
            seen += pow(each->weight * work_of(each, worths) - due, 2);
        }
        work += lane_work;
        error +=
            fmax(sqrt(stated), kept > 1 ? sqrt(seen * kept / (kept - 1)) * allowance_for(kept) : 0);
    }
    return (struct side_pace){
        work, hypot(error / work, UNSEEN_ERROR * fmax(side->unseen_share - USUAL_UNSEEN_SHARE, 0))};
}
