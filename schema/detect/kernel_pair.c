#include "kernel_pair.h"

#include <stdlib.h>
#include <string.h>

/* Above the detector's own, which wait for three runs. */
static const struct thresholds single_run_thresholds = {
    {[KIND_CONFLICTS] = 0.04, [KIND_DURATION] = 0.10, [KIND_WORKLOAD] = 0.01}};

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

bool kernel_names_share_template(const char *a, const char *b)
{
    size_t length = strcspn(a, "<");
    return a[length] && strncmp(a, b, length + 1) == 0;
}

double kernel_pair_threshold(const struct kernel_pair *pair, enum regression_kind kind)
{
    double own = kind == KIND_DURATION ? pair->limits.max_slowdown : pair->limits.degree_threshold;
    return own > 0 ? own : check_threshold(&pair->head->thresholds, kind);
}

bool evidence_is_sampled(const struct evidence *shape)
{
    return FAMILY_METHOD(shape->family) == METHOD_SAMPLED;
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

const struct evidence *kernel_pair_counterpart(const struct kernel_pair *pair,
                                               const struct evidence *own)
{
    const struct evidence *old = find_shape(&pair->base->shapes, own, false);
    return old && find_shape(&pair->head->shapes, old, false) == own ? old : NULL;
}

bool kernel_pair_is_pooled(const struct kernel_pair *pair, enum measure measure)
{
    const struct pool *pool = pair->link.lineage->pools[measure];
    return pool && pool_is_needed(pool, pair->link.own.input_varies);
}

bool kernel_pair_knows_noise(const struct kernel_pair *pair)
{
    return pair->link.lineage->observations > LEVELS_FEW; /* of which the head is one */
}
