#include "diff_pairs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "closed_kernels.h"
#include "hash.h"
#include "matching.h"
#include "tally.h"

#define SIZE_TOLERANCE 0.01  /* as padding a vocabulary makes; the next batch size is more */
#define MOST_REPLACED 256    /* of a side's shapes, the costliest */
#define STRANGERS_RATIO 4    /* between the times of two kernels that have nothing else in common */
#define STRANGERS_SHARE 0.01 /* of the time; smaller ones would meet by chance */

static double threads_of(const struct side_shape *shape)
{
    double threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *=
            fmax(1, (double)shape->launch.grid[axis]) * fmax(1, (double)shape->launch.block[axis]);
    return threads;
}

bool shape_pair_has_one_size(const struct shape_pair *pair)
{
    return pair->base && pair->head &&
           fabs(log(threads_of(pair->head) / threads_of(pair->base))) <= SIZE_TOLERANCE;
}

/* Each shape counts as a kernel. Its registers are left out, as they change with its code. */
static struct candidate candidate_of(const struct side_shape *shape)
{
    struct batch_kernel launch = shape->launch;
    launch.registers = 0;
    int64_t variant = tally_variant_of(&launch);
    uint64_t key = hash_bytes((uint64_t)variant, launch.grid, sizeof launch.grid);
    return (struct candidate){
        .likeness = {.kernel = (int64_t)hash_mix(hash_text(key, shape->kernel->key)),
                     .number = shape->kernel->stem.number,
                     .first_ns = (int64_t)log2(threads_of(shape)),
                     .variant = variant,
                     .key = (int64_t)key,
                     .size = log2(threads_of(shape)),
                     .degree = NAN,
                     .duration_ns = shape->share / shape->rate},
        .was_in_last = true,
        .is_regular = true};
}

static const struct side_shape *either(const struct shape_pair *pair)
{
    return pair->base ? pair->base : pair->head;
}

static int compare_stems(const void *left, const void *right)
{
    const struct shape_pair *a = left, *b = right;
    int64_t of_a = either(a)->kernel->stem.hash, of_b = either(b)->kernel->stem.hash;
    return of_a != of_b ? ORDER_OF(of_a, of_b) : ORDER_OF(!a->base, !b->base);
}

static void drop_emptied(struct shape_pairs *pairs)
{
    size_t kept = 0;
    for (size_t i = 0; i < pairs->count; i++)
        if (either(&pairs->items[i]))
            pairs->items[kept++] = pairs->items[i];
    pairs->count = kept;
}

static bool match_stems(struct shape_pairs *pairs, struct candidate *candidates)
{
    struct shape_pair *items = pairs->items;
    for (size_t first = 0, end; first < pairs->count; first = end) {
        int64_t stem = either(&items[first])->kernel->stem.hash;
        size_t earlier = 0;
        for (end = first; end < pairs->count && either(&items[end])->kernel->stem.hash == stem;
             end++) {
            candidates[end - first] = candidate_of(either(&items[end]));
            earlier += items[end].base != NULL;
        }
        if (!match_kernels(candidates, earlier, candidates + earlier, end - first - earlier))
            return false;
        for (size_t i = 0; i < earlier; i++) {
            if (candidates[i].partner == NO_PARTNER)
                continue;
            struct shape_pair *partner = &items[first + earlier + (size_t)candidates[i].partner];
            items[first + i].head = partner->head;
            partner->head = NULL;
        }
    }
    drop_emptied(pairs);
    return true;
}

bool shape_pairs_make(struct shape_pairs *pairs, const struct diff_side *base,
                      const struct diff_side *head)
{
    size_t most = base->shapes.count + head->shapes.count + 1;
    *pairs = (struct shape_pairs){calloc(most, sizeof *pairs->items), 0};
    struct candidate *candidates = calloc(most, sizeof *candidates);
    bool has_memory = pairs->items && candidates;
    if (has_memory) {
        const struct side_shape *shape;
        MAP_FOR_EACH (shape, &base->shapes)
            if (shape->rate > 0)
                pairs->items[pairs->count++].base = shape;
        MAP_FOR_EACH (shape, &head->shapes)
            if (shape->rate > 0)
                pairs->items[pairs->count++].head = shape;
        qsort(pairs->items, pairs->count, sizeof *pairs->items, compare_stems);
        has_memory = match_stems(pairs, candidates);
    }
    free(candidates);
    return has_memory;
}

/* From the surest on. */
enum kinship {
    KIN_BY_NAME,
    KIN_BY_TEMPLATE,
    KIN_BY_LIBRARY,
    KIN_BY_TIME,
    KINSHIP_COUNT
};

static bool is_kin(const struct side_shape *old, const struct side_shape *now, double speed,
                   enum kinship kinship)
{
    if (kinship == KIN_BY_NAME)
        return strcmp(old->kernel->key, now->kernel->key) == 0;
    if (kinship == KIN_BY_TEMPLATE)
        return old->kernel->stem.hash == now->kernel->stem.hash ||
               strncmp(old->kernel->name, now->kernel->name, strcspn(old->kernel->name, "<") + 1) ==
                   0;
    if (kinship == KIN_BY_LIBRARY)
        return kernel_is_closed(old->kernel->name) && kernel_is_closed(now->kernel->name);
    return old->share >= STRANGERS_SHARE &&
           fabs(log(now->share / speed / old->share)) <= log(STRANGERS_RATIO);
}

/* Those that went, those that came and then the rest, each the costliest first. */
static int compare_fates(const void *left, const void *right)
{
    const struct shape_pair *a = left, *b = right;
    int of_a = !!a->head + (a->head && a->base), of_b = !!b->head + (b->head && b->base);
    return of_a != of_b ? of_a - of_b : ORDER_OF(either(b)->share, either(a)->share);
}

void shape_pairs_join_replacements(struct shape_pairs *pairs, double speed, double tolerance)
{
    struct shape_pair *gone = pairs->items, *end = gone + pairs->count, *came = gone;
    qsort(gone, pairs->count, sizeof *gone, compare_fates);
    while (came < end && !came->head)
        came++;
    for (int kinship = 0; kinship < KINSHIP_COUNT; kinship++)
        for (struct shape_pair *now = came; now < end && now - came < MOST_REPLACED; now++)
            for (struct shape_pair *old = gone;
                 !now->base && old < came && old - gone < MOST_REPLACED; old++)
                if (old->base &&
                    fabs(log(now->head->rate / old->base->rate / speed)) <= tolerance &&
                    is_kin(old->base, now->head, speed, (enum kinship)kinship)) {
                    *now = (struct shape_pair){old->base, now->head, kinship != KIN_BY_NAME};
                    old->base = NULL;
                }
    drop_emptied(pairs);
}
