#include "counted_times.h"

#include <string.h>

#include "kernel_time.h"

#define BASES_THAT_SHOW_NOISE 4

static const char *name_of(const struct item_side *side)
{
    return side->shape->kernel->name;
}

struct counted {
    const struct diff_item *item; /* of the kernel's, the one that added most */
    bool has_row;                 /* in the head, once it has been judged */
};

static bool remember(struct map *kernels, const char *name, const struct diff_item *item)
{
    struct counted *counted = map_add(kernels, MAP_TEXT(name), sizeof *counted, NULL);
    if (counted && !counted->item)
        counted->item = item;
    return counted != NULL;
}

static struct counted *find(const struct counted_times *times, const char *name)
{
    struct counted *counted = map_find(&times->stayed, MAP_TEXT(name));
    return counted ? counted : map_find(&times->replaced, MAP_TEXT(name));
}

bool counted_times_find(struct counted_times *times, const struct diff *diff)
{
    for (size_t i = 0; i < diff->item_count && !diff->head->is_exact && !diff->is_across_models;
         i++) {
        const struct diff_item *item = &diff->items[i];
        if (!item->base.shape || !item->head.shape)
            continue;
        const char *old = name_of(&item->base), *now = name_of(&item->head);
        bool is_replaced = item->part == PART_NEW;
        if (is_replaced && !kernel_names_share_template(old, now))
            continue;
        struct map *items = is_replaced ? &times->replaced : &times->stayed;
        if (!remember(items, now, item) || !remember(items, old, item))
            return false;
    }
    return true;
}

static struct change time_in(const struct diff_item *item)
{
    double after = item->head.duration_ns;
    return item->part == PART_NEW
               ? (struct change){.before = item->base.duration_ns, after}
               : (struct change){after * (1 - item->slower / item->head.time), after, false, true};
}

struct change counted_time_of(const struct counted_times *times, const char *name)
{
    const struct counted *counted = map_find(&times->stayed, MAP_TEXT(name));
    return counted ? time_in(counted->item) : UNKNOWN_CHANGE;
}

/* A kernel goes by the head's name, or by the base's if no window of the head caught it. The head's
 * kernels must come first. NULL if there is no item. */
static const struct diff_item *take_item(struct counted_times *times,
                                         const struct compared_kernel *kernel)
{
    struct counted *own = find(times, kernel->name);
    if (!own)
        return NULL;
    own->has_row = kernel->is_in_head;
    const struct counted *in_head = find(times, name_of(&own->item->head));
    return (kernel->is_in_head ? in_head == own : !in_head->has_row) ? own->item : NULL;
}

void counted_times_judge(struct counted_times *times, const struct policy *policy,
                         struct comparison *comparison)
{
    for (struct compared_kernel *each = comparison->kernels;
         each < comparison->kernels + comparison->kernel_count; each++) {
        const struct diff_item *item = take_item(times, each);
        if (!item || each->verdict == CHANGE_REGRESSED || !item->head.shape->is_timed_alone)
            continue;
        struct limits limits = policy_limits_of(policy, each->name);
        if (limits.max_slowdown == 0 || !kernel_is_slower(time_in(item), limits.max_slowdown))
            continue;
        /* Its rows show the rise too, and the bases that it is usual. */
        if (comparison->base_count >= BASES_THAT_SHOW_NOISE && each->duration_ns.like_for_like &&
            kernel_is_slower(
                (struct change){.before = time_in(item).before, each->duration_ns.after},
                limits.max_slowdown / 2))
            continue;
        each->duration_ns = time_in(item);
        each->duration_ns.has_risen = true;
        each->is_too_slow = item->part != PART_NEW;
        each->is_muted |= limits.is_ignored;
        each->verdict = CHANGE_REGRESSED;
        each->result = each->is_muted ? CHECK_PASSED : CHECK_FAILED;
        each->reason = each->is_too_slow  ? "it is slower than the limit allows"
                       : each->is_in_head ? "it is slower than the kernel that it replaces"
                                          : "the kernel that replaces it is slower";
        if (item->part == PART_NEW && each->is_in_head)
            each->base_name = name_of(&item->base);
    }
}

void counted_times_free(struct counted_times *times)
{
    map_free(&times->stayed);
    map_free(&times->replaced);
}
