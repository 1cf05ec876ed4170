/* The unit of work is the largest group of shapes whose counts kept their proportions. How fast
 * each side gets through that group is all that the change rests on; the parts only divide it. */
#include "diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "closed_kernels.h"
#include "diff_pairs.h"
#include "times.h"

/* Of the logarithms of the ratios of counts in one group. */
#define LEAST_TOLERANCE 0.02
#define MOST_TOLERANCE 0.2
#define TOLERATED_ERRORS 3

#define LEAST_UNIT_SHARE 0.2 /* of the kernels' time, on either side */
#define RIVAL_WEIGHT 0.8     /* another group that is this large could as well be the unit */
#define RESIZED_SHARE 0.2
#define RESIZED_KERNELS 2

/* What two runs of one program differ by, and their stretches do not show. */
#define BETWEEN_RUNS 0.003

static enum diff_lack lack_of_counts(const struct diff_side *base, const struct diff_side *head)
{
    const struct diff_side *empty = base->stretch_count == 0 ? base : head;
    if (empty->stretch_count > 0)
        return base->is_exact == head->is_exact ? DIFF_LACKS_NOTHING : DIFF_LACKS_ONE_METHOD;
    if (empty->has_partial_exact)
        return DIFF_LACKS_WHOLE_RUN;
    return empty == base ? DIFF_LACKS_BASE_COUNTS : DIFF_LACKS_HEAD_COUNTS;
}

/* Whether the input has another size. An optimizer's kernels and those that fill the GPU with one
 * wave of blocks look the same at any batch size, so a unit would be found all the same. The others
 * tell: they come back with other grids. Closed libraries choose their grids as they like. */
static bool find_resizing(const struct shape_pairs *pairs, bool *is_resized)
{
    struct map kernels = {0};
    double all[2] = {0}, resized[2] = {0}, *shares = all;
    size_t count = 0;
    for (size_t i = 0; shares && i < 2 * pairs->count; i++) {
        const struct shape_pair *pair = &pairs->items[i / 2];
        const struct side_shape *shape = i % 2 ? pair->head : pair->base;
        if (!shape || kernel_is_closed(shape->kernel->name))
            continue;
        const char *key = (pair->base ? pair->base : shape)->kernel->key;
        all[i % 2] += shape->share;
        if (!shape_pair_has_one_size(pair) &&
            (shares = map_add(&kernels, MAP_TEXT(key), sizeof all, NULL)))
            shares[i % 2] += shape->share;
    }
    bool has_memory = shares;
    MAP_FOR_EACH (shares, &kernels)
        if (shares[0] > 0 && shares[1] > 0) {
            resized[0] += shares[0];
            resized[1] += shares[1];
            count++;
        }
    *is_resized = count >= RESIZED_KERNELS && resized[0] >= RESIZED_SHARE * all[0] &&
                  resized[1] >= RESIZED_SHARE * all[1];
    map_free(&kernels);
    return has_memory;
}

/* Stretches of whole steps have their counts in exact proportions. */
static double looseness_of(const struct diff_side *side)
{
    double looseness = 0;
    for (const struct side_stretch *each = side->stretches;
         each < side->stretches + side->stretch_count; each++)
        looseness += each->is_cut ? 0 : each->weight * each->span_ns * each->uncertainty;
    return looseness;
}

static double ratio_of(const struct shape_pair *pair)
{
    return shape_pair_has_one_size(pair) ? log(pair->head->rate / pair->base->rate) : INFINITY;
}

static int compare_ratios(const void *left, const void *right)
{
    return ORDER_OF(ratio_of(left), ratio_of(right));
}

struct group {
    size_t first, end;
    double weight;
};

/* Among pairs in the order of their ratios. A shape weighs the root of its time: by time alone one
 * large kernel would outvote all others, and by number a start-up's many small ones would. */
static struct group largest_group(const struct shape_pair *pairs, size_t first, size_t end,
                                  double tolerance)
{
    struct group best = {first, first, 0}, group = best;
    while (group.end < end && shape_pair_has_one_size(&pairs[group.end])) {
        double ratio = ratio_of(&pairs[group.end]);
        group.weight += sqrt(pairs[group.end++].base->share);
        while (ratio - ratio_of(&pairs[group.first]) > tolerance)
            group.weight -= sqrt(pairs[group.first++].base->share);
        if (group.weight > best.weight)
            best = group;
    }
    return best;
}

/* Sets the change and its uncertainty, or the lack. */
static bool measure_unit(struct diff *diff, struct shape_pairs *pairs, double tolerance)
{
    const struct diff_side *base = diff->base, *head = diff->head;
    qsort(pairs->items, pairs->count, sizeof *pairs->items, compare_ratios);
    struct group unit = largest_group(pairs->items, 0, pairs->count, tolerance);
    double rival = fmax(largest_group(pairs->items, 0, unit.first, tolerance).weight,
                        largest_group(pairs->items, unit.end, pairs->count, tolerance).weight);
    double *worths = calloc(base->shapes.count + head->shapes.count, sizeof *worths);
    if (!worths)
        return false;
    double *head_worths = worths + base->shapes.count, base_share = 0, head_share = 0;
    for (const struct shape_pair *pair = pairs->items + unit.first; pair < pairs->items + unit.end;
         pair++) {
        worths[pair->base->index] = pair->base->share / pair->base->rate;
        head_worths[pair->head->index] = worths[pair->base->index];
        base_share += pair->base->share / (1 - base->idle_share);
        head_share += pair->head->share / (1 - head->idle_share);
    }
    if (rival >= RIVAL_WEIGHT * unit.weight ||
        !(fmax(base_share, head_share) >= LEAST_UNIT_SHARE)) {
        diff->lack = DIFF_LACKS_UNIT;
    } else {
        struct side_pace before = diff_side_pace(base, worths);
        struct side_pace after = diff_side_pace(head, head_worths);
        diff->change = before.work / after.work - 1;
        diff->uncertainty =
            (1 + diff->change) * hypot(BETWEEN_RUNS, hypot(before.uncertainty, after.uncertainty));
        diff->unit_share = base_share;
    }
    free(worths);
    return true;
}

/* An item while its pairs are added up. */
struct item_sums {
    struct diff_item item;
    double largest_change;
};

static struct item_side item_side_of(const struct side_shape *shape, double scale)
{
    return shape ? (struct item_side){shape, shape->share * scale,
                                      shape->rate * scale * (double)SECOND_NS, NAN}
                 : (struct item_side){0};
}

static void add_to_side(struct item_side *sum, const struct item_side *part, bool is_largest)
{
    sum->shape = is_largest ? part->shape : sum->shape;
    sum->time += part->time;
    sum->launches += part->launches;
    sum->duration_ns = sum->time / sum->launches * (double)SECOND_NS;
}

static bool add_pair(struct diff *diff, struct map *items, const struct shape_pair *pair)
{
    struct item_side base = item_side_of(pair->base, 1);
    struct item_side head = item_side_of(pair->head, 1 + diff->change);
    const void *key[] = {pair->base ? pair->base->kernel : NULL,
                         pair->head ? pair->head->kernel : NULL};
    struct item_sums *sums = map_add(items, MAP_BYTES(key), sizeof *sums, NULL);
    if (!sums)
        return false;
    struct diff_item *item = &sums->item;
    double change = head.time - base.time;
    bool is_largest = fabs(change) >= sums->largest_change;
    sums->largest_change = fmax(sums->largest_change, fabs(change));
    add_to_side(&item->base, &base, is_largest);
    add_to_side(&item->head, &head, is_largest);
    item->change += change;
    if (pair->base && pair->head && !pair->is_replacement) {
        double slower = head.time - base.time / base.launches * head.launches;
        diff->parts[PART_SLOWER] += slower;
        diff->parts[PART_MORE_OFTEN] += change - slower;
        item->slower += slower;
        item->part =
            fabs(item->slower) >= fabs(item->change - item->slower) ? PART_SLOWER : PART_MORE_OFTEN;
    } else {
        diff->parts[PART_NEW] += head.time;
        diff->parts[PART_GONE] -= base.time;
        item->part = pair->head ? PART_NEW : PART_GONE;
    }
    return true;
}

static int compare_items(const void *left, const void *right)
{
    return ORDER_OF(((const struct diff_item *)right)->change,
                    ((const struct diff_item *)left)->change);
}

static bool divide_change(struct diff *diff, const struct shape_pairs *pairs)
{
    struct map items = {0};
    const struct item_sums *sums;
    memset(diff->parts, 0, sizeof diff->parts);
    diff->parts[PART_IDLE] =
        diff->base->is_exact ? NAN
                             : diff->head->idle_share * (1 + diff->change) - diff->base->idle_share;
    bool has_memory = (diff->items = calloc(pairs->count + 1, sizeof *diff->items));
    for (size_t i = 0; has_memory && i < pairs->count; i++)
        has_memory = add_pair(diff, &items, &pairs->items[i]);
    if (has_memory) {
        MAP_FOR_EACH (sums, &items) {
            struct diff_item *item = &diff->items[diff->item_count++];
            *item = sums->item;
            if (item->part == PART_SLOWER)
                item->why = why_slower(diff->base, item->base.shape, diff->head, item->head.shape);
        }
        qsort(diff->items, diff->item_count, sizeof *diff->items, compare_items);
    }
    map_free(&items);
    return has_memory;
}

/* Where kernels were replaced, the new ones count for what they add to those that went. */
enum diff_part diff_largest_part(const struct diff *diff)
{
    double sign = diff->change < 0 ? -1 : 1, parts[PART_COUNT];
    memcpy(parts, diff->parts, sizeof parts);
    double replaced = parts[PART_NEW] + parts[PART_GONE];
    parts[PART_NEW] = fmax(replaced, 0);
    parts[PART_GONE] = fmin(replaced, 0);
    enum diff_part largest = PART_SLOWER;
    for (enum diff_part part = 0; part < PART_COUNT; part++)
        largest = sign * parts[part] > sign * parts[largest] ? part : largest;
    return largest;
}

bool diff_sides(struct diff_side *base, struct diff_side *head, struct diff *diff)
{
    *diff = (struct diff){base, head, .change = NAN, .uncertainty = NAN, .unit_share = NAN};
    for (int part = 0; part < PART_COUNT; part++)
        diff->parts[part] = NAN;
    diff_sides_keep_common_lanes(base, head);
    if (!diff_side_settle(base) || !diff_side_settle(head))
        return false;
    if ((diff->lack = lack_of_counts(base, head)))
        return true;
    diff->is_across_models = !diff_sides_have_one_model(base, head);
    double tolerance =
        fmin(MOST_TOLERANCE,
             LEAST_TOLERANCE + TOLERATED_ERRORS * (looseness_of(base) + looseness_of(head)));
    struct shape_pairs pairs;
    bool is_resized = false;
    bool has_memory = shape_pairs_make(&pairs, base, head) && find_resizing(&pairs, &is_resized);
    if (is_resized)
        diff->lack = DIFF_LACKS_ONE_SIZE;
    else if (has_memory)
        has_memory = measure_unit(diff, &pairs, tolerance);
    if (has_memory && !diff->lack) {
        shape_pairs_join_replacements(&pairs, 1 / (1 + diff->change), tolerance);
        has_memory = divide_change(diff, &pairs);
        diff->is_of_clock =
            diff_largest_part(diff) == PART_SLOWER && why_is_clock(base, head, 1 + diff->change);
    }
    free(pairs.items);
    return has_memory;
}

void diff_free(struct diff *diff)
{
    free(diff->items);
    diff->items = NULL;
    diff->item_count = 0;
}
