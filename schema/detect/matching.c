/* The surest pairs are made first: the same name and nothing changed; another name and nothing
 * changed; the same place among kernels that are launched alike; and last the name alone. */
#include "matching.h"

#include <math.h>
#include <stdlib.h>

#define SIZE_TOLERANCE 0.15 /* doublings */
/* Below the detector's thresholds, so that taking a kernel for its like opens nothing. */
#define DEGREE_TOLERANCE 0.015
#define DURATION_TOLERANCE 0.06
#define IN_PLACE_TOLERANCE 0.3
#define DURATION_TOLERANCE_NS 300
#define RARE_STRICTNESS 1.5 /* a rare kernel is often absent, and another may look like it */

#define MAX_SHIFT 4       /* places by which a renumbered kernel may move among its like */
#define FEW_UNEXPLAINED 3 /* changes that do not make a renumbering look like chance */

struct entry {
    struct candidate *candidate;
    struct entry *namesake; /* in the other list */
    int index;
    bool is_among_moved; /* kernels of its variant have taken each other's names */
};

struct side {
    struct candidate *all;
    struct entry *entries;
    struct entry **free; /* those without a partner, by variant and then in order */
    size_t count, free_count;
};

struct matching {
    struct side earlier, present;
    long changed_names; /* that came or went */
    bool is_renumbered;
};

struct likeness likeness_of(const struct observation *kernel)
{
    struct evidence total = observation_total(kernel);
    return (struct likeness){total.kernel,
                             total.number,
                             total.first_ns,
                             total.variant,
                             total.key,
                             total.family,
                             evidence_size(&total),
                             evidence_degree(&total),
                             evidence_duration_ns(&total)};
}

static bool has_same_size(const struct likeness *a, const struct likeness *b)
{
    return a->key == b->key || fabs(a->size - b->size) < SIZE_TOLERANCE;
}

static bool is_launched_alike(const struct likeness *a, const struct likeness *b)
{
    return a->variant == b->variant && has_same_size(a, b);
}

static bool is_within(double before, double now, double tolerance)
{
    return !(fabs(log(now / before)) > tolerance);
}

static bool is_near(const struct likeness *before, const struct likeness *now, double strictness)
{
    bool has_same_sort =
        FAMILY_COUNTS_ALL_TRAFFIC(before->family) == FAMILY_COUNTS_ALL_TRAFFIC(now->family);
    return (before->variant == now->variant || !before->variant || !now->variant) &&
           (!has_same_sort ||
            (has_same_size(before, now) &&
             is_within(before->degree, now->degree, DEGREE_TOLERANCE / strictness))) &&
           (is_within(before->duration_ns, now->duration_ns, DURATION_TOLERANCE / strictness) ||
            fabs(before->duration_ns - now->duration_ns) < DURATION_TOLERANCE_NS);
}

bool likeness_is_unchanged(const struct likeness *before, const struct likeness *now)
{
    return is_near(before, now, 1);
}

bool likeness_is_twin(const struct likeness *before, const struct likeness *now)
{
    return FAMILY_COUNTS_ALL_TRAFFIC(before->family) == FAMILY_COUNTS_ALL_TRAFFIC(now->family) &&
           is_near(before, now, RARE_STRICTNESS);
}

static const struct likeness *likeness_at(const void *entry_pointer)
{
    return &(*(struct entry *const *)entry_pointer)->candidate->likeness;
}

static int compare_names(const void *left, const void *right)
{
    return ORDER_OF(likeness_at(left)->kernel, likeness_at(right)->kernel);
}

static int compare_places(const void *left, const void *right)
{
    const struct likeness *a = likeness_at(left), *b = likeness_at(right);
    if (a->number != b->number)
        return ORDER_OF(a->number, b->number);
    return a->first_ns != b->first_ns ? ORDER_OF(a->first_ns, b->first_ns)
                                      : ORDER_OF(a->kernel, b->kernel);
}

/* What kernels must share to be looked at together, from the strictest on. */
enum grouping {
    BY_VARIANT,
    BY_BLOCK,
    BY_STEM
};

static int64_t group_of(const void *entry_pointer, enum grouping grouping)
{
    int64_t variant = likeness_at(entry_pointer)->variant;
    return grouping == BY_VARIANT ? variant : grouping == BY_BLOCK ? VARIANT_BLOCK(variant) : 0;
}

static int compare_groups(const void *left, const void *right, void *grouping)
{
    int64_t a = group_of(left, *(enum grouping *)grouping);
    int64_t b = group_of(right, *(enum grouping *)grouping);
    return a != b ? ORDER_OF(a, b) : compare_places(left, right);
}

static bool is_free(const struct entry *entry)
{
    return entry->candidate->partner == NO_PARTNER;
}

static void pair(struct entry *earlier, struct entry *present)
{
    earlier->candidate->partner = present->index;
    present->candidate->partner = earlier->index;
}

static void list_free(struct side *side, enum grouping grouping)
{
    side->free_count = 0;
    for (struct entry *each = side->entries; each < side->entries + side->count; each++)
        if (is_free(each) && !each->candidate->has_lapsed)
            side->free[side->free_count++] = each;
    qsort_r(side->free, side->free_count, sizeof(struct entry *), compare_groups, &grouping);
}

/* The free kernels of both sides that are in one group. */
struct group {
    struct entry **earlier, **present;
    size_t earlier_count, present_count;
};

static void visit_groups(struct matching *matching, enum grouping grouping,
                         void (*visit)(struct matching *, struct group))
{
    struct side *earlier = &matching->earlier, *present = &matching->present;
    list_free(earlier, grouping);
    list_free(present, grouping);
    for (size_t old = 0, new = 0; new < present->free_count;) {
        int64_t id = group_of(&present->free[new], grouping);
        while (old < earlier->free_count && group_of(&earlier->free[old], grouping) < id)
            old++;
        struct group group = {&earlier->free[old], &present->free[new], 0, 0};
        for (; old < earlier->free_count && group_of(&earlier->free[old], grouping) == id; old++)
            group.earlier_count++;
        for (; new < present->free_count &&group_of(&present->free[new], grouping) == id; new ++)
            group.present_count++;
        visit(matching, group);
    }
}

static void pair_unchanged_namesakes(struct matching *matching)
{
    struct side *earlier = &matching->earlier, *present = &matching->present;
    qsort(earlier->free, earlier->count, sizeof(struct entry *), compare_names);
    for (struct entry *each = present->entries; each < present->entries + present->count; each++) {
        struct entry **found =
            bsearch(&each, earlier->free, earlier->count, sizeof(struct entry *), compare_names);
        matching->changed_names += !found || !(*found)->candidate->was_in_last;
        if (!found)
            continue;
        each->namesake = *found;
        (*found)->namesake = each;
        if (!(*found)->candidate->has_lapsed &&
            is_near(&(*found)->candidate->likeness, &each->candidate->likeness, 1))
            pair(*found, each);
    }
    for (struct entry *each = earlier->entries; each < earlier->entries + earlier->count; each++)
        matching->changed_names += !each->namesake && each->candidate->was_in_last;
}

/* The nearest to `place` of the group's earlier kernels that is unchanged in `present`, or -1. One
 * that keeps its place has the benefit of the doubt, or noise would swap two that are alike. */
static long find_unchanged(struct group group, const struct entry *present, long place, long reach)
{
    for (long step = 0; step <= 2 * reach; step++) {
        long at = place + (step % 2 ? -(step + 1) / 2 : step / 2);
        if (at < 0 || at >= (long)group.earlier_count || !is_free(group.earlier[at]))
            continue;
        const struct candidate *earlier = group.earlier[at]->candidate;
        struct likeness now = present->candidate->likeness;
        if (step == 0 && group.earlier_count == group.present_count && earlier->is_regular &&
            is_within(earlier->likeness.duration_ns, now.duration_ns, IN_PLACE_TOLERANCE))
            now.duration_ns = NAN;
        if (is_near(&earlier->likeness, &now, earlier->is_regular ? 1 : RARE_STRICTNESS))
            return at;
    }
    return -1;
}

static void note_moves(struct matching *matching, struct group group)
{
    bool has_moves = false;
    for (size_t i = 0; i < group.present_count; i++)
        has_moves |= !is_free(group.present[i]) && group.present[i]->namesake;
    for (size_t i = 0; i < group.earlier_count; i++)
        has_moves |= !is_free(group.earlier[i]) && group.earlier[i]->namesake;
    for (size_t i = 0; i < group.present_count; i++)
        group.present[i]->is_among_moved = has_moves;
    matching->is_renumbered |= has_moves;
}

/* Among many kernels that all changed, some look like their neighbours by chance. So these pairs
 * stay only if they explain most of the change, or all of it where no name came or went. */
static void pair_moved(struct matching *matching, struct group group)
{
    size_t moved = 0, unexplained = 0;
    long shift = 0;
    for (long i = 0; i < (long)group.present_count; i++) {
        struct entry *present = group.present[i];
        bool has_order = present->candidate->likeness.number >= 0;
        long at = find_unchanged(group, present, i + shift,
                                 has_order ? MAX_SHIFT : i + (long)group.earlier_count);
        /* Numbers move by no more places than names came or went. */
        if (has_order && matching->changed_names > 0 && labs(at - i) > matching->changed_names)
            at = -1;
        moved += at >= 0;
        unexplained += at < 0;
        if (at >= 0)
            pair(group.earlier[at], present);
        if (at >= 0 && has_order)
            shift = at - i;
    }
    if (matching->changed_names ? unexplained <= FEW_UNEXPLAINED || moved >= 2 * unexplained
                                : unexplained == 0) {
        note_moves(matching, group);
        return;
    }
    for (size_t i = 0; i < group.present_count; i++)
        group.present[i]->candidate->partner = NO_PARTNER;
    for (size_t i = 0; i < group.earlier_count; i++)
        group.earlier[i]->candidate->partner = NO_PARTNER;
}

/* A run's windows may have missed a kernel, which is now back as it was. */
static void pair_returned(struct matching *matching)
{
    struct side *earlier = &matching->earlier, *present = &matching->present;
    list_free(present, BY_STEM);
    for (struct entry *old = earlier->entries; old < earlier->entries + earlier->count; old++) {
        for (size_t i = 0; old->candidate->has_lapsed && is_free(old) && i < present->free_count;
             i++) {
            struct entry *each = present->free[i];
            bool has_own_past = each->namesake && is_free(each->namesake) &&
                                each->namesake != old && !each->is_among_moved &&
                                !each->namesake->candidate->has_lapsed;
            if (is_free(each) && !has_own_past &&
                is_near(&old->candidate->likeness, &each->candidate->likeness, 1))
                pair(old, each);
        }
    }
}

/* A kernel that changed both name and level is known by its place, if nothing else is left. */
static void pair_in_order(struct matching *matching, struct group group)
{
    size_t count = 0;
    (void)matching;
    for (size_t i = 0; i < group.earlier_count; i++)
        if (group.earlier[i]->candidate->is_regular)
            group.earlier[count++] = group.earlier[i];
    bool fits = count == group.present_count;
    for (size_t i = 0; fits && i < count; i++) {
        const struct candidate *earlier = group.earlier[i]->candidate;
        fits = group.earlier[i]->namesake == group.present[i] ||
               (!earlier->is_same_code &&
                has_same_size(&earlier->likeness, &group.present[i]->candidate->likeness));
    }
    for (size_t i = 0; fits && i < count; i++)
        pair(group.earlier[i], group.present[i]);
}

static void pair_the_rest(struct matching *matching)
{
    struct side *earlier = &matching->earlier, *present = &matching->present;
    struct entry *end = present->entries + present->count;
    for (struct entry *each = present->entries; each < end; each++) {
        const struct candidate *old = each->namesake ? each->namesake->candidate : NULL;
        if (old && is_free(each) && is_free(each->namesake) && !old->has_lapsed &&
            !each->is_among_moved &&
            (!matching->is_renumbered ||
             is_launched_alike(&old->likeness, &each->candidate->likeness)))
            pair(each->namesake, each);
    }
    bool is_any_missing = false;
    for (size_t i = 0; i < earlier->count; i++)
        is_any_missing |= earlier->all[i].partner == NO_PARTNER && earlier->all[i].is_regular;
    for (struct entry *each = present->entries; each < end; each++)
        each->candidate->is_in_doubt = is_free(each) && (is_any_missing || each->namesake);
}

static bool open_side(struct side *side, struct candidate *all, size_t count)
{
    *side = (struct side){all, calloc(count + 1, sizeof *side->entries),
                          calloc(count + 1, sizeof(struct entry *)), count, 0};
    for (size_t i = 0; side->entries && side->free && i < count; i++) {
        all[i].partner = NO_PARTNER;
        side->entries[i] = (struct entry){&all[i], .index = (int)i};
        side->free[i] = &side->entries[i];
    }
    return side->entries && side->free;
}

/* Evidence that release 0.1.0 stored has no variants. */
static enum grouping strictest_grouping(const struct side *side)
{
    for (size_t i = 0; i < side->count; i++)
        if (side->all[i].likeness.variant == 0 && side->all[i].is_regular)
            return BY_STEM;
    return BY_VARIANT;
}

bool match_kernels(struct candidate *earlier, size_t earlier_count, struct candidate *present,
                   size_t present_count)
{
    struct matching matching = {0};
    bool has_memory = open_side(&matching.earlier, earlier, earlier_count) &&
                      open_side(&matching.present, present, present_count);
    if (has_memory) {
        enum grouping grouping = strictest_grouping(&matching.earlier);
        pair_unchanged_namesakes(&matching);
        visit_groups(&matching, grouping, pair_moved);
        pair_returned(&matching);
        if (matching.changed_names > 0)
            visit_groups(&matching, grouping, pair_in_order);
        if (matching.changed_names > 0 && grouping == BY_VARIANT)
            visit_groups(&matching, BY_BLOCK, pair_in_order);
        pair_the_rest(&matching);
    }
    free(matching.earlier.entries);
    free(matching.earlier.free);
    free(matching.present.entries);
    free(matching.present.free);
    return has_memory;
}
