#include "pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "levels.h"

#define MAX_LEARNED 16
#define RECENT_OBSERVATIONS 6

/* The known shapes speak for all if they are so many, or have so much of the weight. */
#define ENOUGH_SHAPES 32
#define ENOUGH_SHARE 0.2

/* By how much the problems of one class, or of one loose shape, may differ. For a degree it is at
 * least a share of the conflicts, as in cuBLAS's kernels in a recorded server. */
#define CLASS_SPREAD 0.3
#define SHAPE_SPREAD 0.1
#define UNKNOWN_SPREAD 0.1 /* while fewer than MIX_SHAPES are known */
#define FLAT_SPREAD 0.01
#define SURE_DEVIATIONS 2.5

#define MIX_SHAPES 4
#define MANY_SHAPES 8
#define CROWD_SHAPES (LEVELS_MAX_SHAPES / 2)
#define STEADY_OVERLAP 0.6

/* A degree changes little with the size, and a duration in step with it. */
#define DEGREE_CLASSES_PER_DOUBLING 1
#define DURATION_CLASSES_PER_DOUBLING 4

struct shape {
    int64_t key, class_key; /* the second is 0 if it has no size */
    int family;
    const struct evidence *item;
    struct sample sample;
    const struct usual *own, *class; /* or NULL */
    bool is_loose;                   /* its key may stand for several problems */
    bool is_other;                   /* than the problem that its key is known for */
};

struct sums {
    double actual, expected, variance;
    size_t count;
};

static int compare_usuals(const void *left, const void *right)
{
    const struct usual *a = left, *b = right;
    return a->key != b->key ? ORDER_OF(a->key, b->key) : ORDER_OF(a->value, b->value);
}

static int compare_to_key(const void *key, const void *usual)
{
    return ORDER_OF(*(const int64_t *)key, ((const struct usual *)usual)->key);
}

static struct usual *find_usual(const struct usuals *usuals, size_t count, int64_t key)
{
    return count ? bsearch(&key, usuals->items, count, sizeof *usuals->items, compare_to_key)
                 : NULL;
}

static int64_t class_key_of(const struct evidence *item, enum measure measure)
{
    double class =
        evidence_size(item) *
        (measure == MEASURE_DURATION ? DURATION_CLASSES_PER_DOUBLING : DEGREE_CLASSES_PER_DOUBLING);
    if (isnan(class))
        return 0;
    uint64_t kind = hash_mix((uint64_t)VARIANT_BLOCK(item->variant) * FAMILY_COUNT + item->family);
    return (int64_t)(hash_mix(kind ^ (uint64_t)lround(class)) | 1);
}

static double ratio_to(const struct shape *shape, const struct usual *usual, double index)
{
    return sample_at_size(&shape->sample, usual->size, usual->value * index) / usual->value;
}

static void add_ratio(struct sums *sums, const struct shape *shape, const struct usual *usual,
                      double index, double spread)
{
    double weight = shape->sample.weight * usual->value;
    sums->actual += weight * ratio_to(shape, usual, index);
    sums->expected += weight;
    sums->variance += pow(weight * spread, 2);
    sums->count++;
}

/* Among shapes that are also followed one by one, a few that jump are left to that. */
static double ratio_limit(const struct pool *pool, const struct shape *shapes, size_t count,
                          int family)
{
    double ratios[CROWD_SHAPES];
    size_t known = 0;
    for (size_t i = 0; pool->shapes.count <= CROWD_SHAPES && i < count && known < CROWD_SHAPES; i++)
        if (shapes[i].family == family && shapes[i].own)
            ratios[known++] = ratio_to(&shapes[i], shapes[i].own, pool->index[family]);
    return known < MIX_SHAPES ? INFINITY : median_of(ratios, known) * SHAPE_JUMP_FACTOR;
}

static double blend(double old, double new, int64_t count, int64_t most)
{
    return old + (new - old) / (double)(count < most ? count : most);
}

/* The standard deviation of the known shapes' logarithms, a duration's for its size. */
static double spread_of(const struct usuals *usuals, enum measure measure)
{
    double sum = 0, squares = 0, count = (double)usuals->count;
    if (usuals->count < MIX_SHAPES)
        return UNKNOWN_SPREAD;
    for (const struct usual *each = usuals->items; each < usuals->items + usuals->count; each++) {
        double value = log(each->value / (measure == MEASURE_DURATION ? fmax(each->size, 1) : 1));
        sum += value;
        squares += value * value;
    }
    return sqrt(fmax(0, squares / count - pow(sum / count, 2)));
}

/* One family's shapes in an observation. */
struct members {
    size_t count;
    double weight, known_weight, launches, values;
    struct sums own, classes; /* the second has the first too */
};

static struct members gather(const struct pool *pool, enum measure measure,
                             const struct shape *shapes, size_t count, int family)
{
    struct members members = {0};
    double limit = ratio_limit(pool, shapes, count, family), index = pool->index[family];
    double spread = NAN;
    const struct usual *worst = NULL;
    for (size_t i = 0;
         measure != MEASURE_DURATION && pool->scale[family] > 0 && i < pool->classes.count; i++)
        if (!worst || pool->classes.items[i].value > worst->value)
            worst = &pool->classes.items[i];
    for (const struct shape *each = shapes; each < shapes + count; each++) {
        if (each->family != family || (each->own && ratio_to(each, each->own, index) > limit))
            continue;
        members.count++;
        members.weight += each->sample.weight;
        members.launches += each->sample.launches;
        members.values += each->sample.weight * each->sample.value;
        const struct usual *usual = each->own ? each->own : each->class;
        if (!each->own && isnan(spread))
            spread = spread_of(&pool->shapes, measure);
        /* A size that was never seen is held against the worst class, if it is far worse or if the
         * degree is the same at every size. */
        if (!usual && worst &&
            (spread < FLAT_SPREAD ||
             each->sample.value >= SHAPE_JUMP_FACTOR * worst->value * index))
            usual = worst;
        if (!usual)
            continue;
        double conflicts = each->is_loose ? fmax(0, 1 - 1 / (usual->value * fmin(index, 1))) : 0;
        double doubt = conflicts * (each->own ? SHAPE_SPREAD : CLASS_SPREAD);
        if (each->own) {
            members.known_weight += each->sample.weight;
            add_ratio(&members.own, each, usual, index, doubt);
        } else {
            bool is_akin = each->is_other && measure != MEASURE_DURATION;
            doubt = fmax(doubt, is_akin && pool->shapes.count < MIX_SHAPES ? 0 : spread);
        }
        add_ratio(&members.classes, each, usual, index, doubt);
    }
    return members;
}

static void pool_family(struct pool *pool, enum measure measure, const struct shape *shapes,
                        size_t count, int family, struct pooled *pooled)
{
    struct members members = gather(pool, measure, shapes, count, family);
    bool is_known =
        members.own.count >= ENOUGH_SHAPES || members.known_weight >= ENOUGH_SHARE * members.weight;
    struct sums used = is_known ? members.own : members.classes;
    if (members.count > 0 && pool->scale[family] == 0) {
        pool->scale[family] = members.values / members.weight;
        pool->index[family] = 1;
        used = (struct sums){1, 1, 0, 1};
    }
    if (used.count == 0)
        return;
    double index = used.actual / used.expected, noise = sqrt(used.variance) / used.expected;
    /* New shapes are learned at the index, and would keep any error in it for good. */
    if (fabs(log(index / pool->index[family])) >= SURE_DEVIATIONS * noise)
        pool->index[family] = index;
    pooled->noise = fmax(pooled->noise, noise);
    pooled->is_mix |= !is_known || members.count >= MIX_SHAPES;

    double value = pool->scale[family] * index;
    struct evidence *item = &pooled->items[pooled->count++];
    *item = (struct evidence){.key = family, .family = family};
    if (measure == MEASURE_DURATION) {
        item->sums[EVIDENCE_TIMED] = members.launches;
        item->sums[EVIDENCE_LOG_NS] = members.launches * log(value);
    } else {
        item->sums[EVIDENCE_LAUNCHES] = members.launches;
        item->sums[EVIDENCE_WORK] = members.weight;
        item->sums[EVIDENCE_CONFLICTS] = members.weight * (value - 1);
    }
}

/* What is new is appended, after the `sorted` first. */
static bool learn_usual(struct usuals *usuals, size_t sorted, int64_t key,
                        const struct sample *sample, double index)
{
    struct usual *usual = find_usual(usuals, sorted, key);
    if (usual && usual->count < MAX_LEARNED) {
        double value = sample_at_size(sample, usual->size, usual->value * index) / index;
        usual->value += (value - usual->value) / (double)++usual->count;
    }
    if (usual || (sorted == POOL_MAX_USUALS && key > usuals->items[sorted - 1].key))
        return true;
    if (!ARRAY_RESERVE(usuals->items, usuals->capacity, usuals->count + 1))
        return false;
    usuals->items[usuals->count++] = (struct usual){key, sample->value / index, sample->size, 1};
    return true;
}

static void sort_usuals(struct usuals *usuals, size_t sorted)
{
    if (usuals->count == sorted)
        return;
    qsort(usuals->items, usuals->count, sizeof *usuals->items, compare_usuals);
    size_t count = 1;
    for (size_t i = 1; i < usuals->count; i++) {
        struct usual *last = &usuals->items[count - 1], next = usuals->items[i];
        if (next.key == last->key) {
            last->value += (next.value - last->value) / (double)++last->count;
            last->size += (next.size - last->size) / (double)last->count;
        } else if (count < POOL_MAX_USUALS) {
            usuals->items[count++] = next;
        }
    }
    usuals->count = count;
}

static bool learn(struct pool *pool, const struct shape *shapes, size_t count)
{
    size_t old_shapes = pool->shapes.count, old_classes = pool->classes.count;
    bool has_memory = true;
    for (const struct shape *each = shapes; has_memory && each < shapes + count; each++) {
        double index = pool->index[each->family];
        has_memory = (each->is_other ||
                      learn_usual(&pool->shapes, old_shapes, each->key, &each->sample, index)) &&
                     (each->class_key == 0 || learn_usual(&pool->classes, old_classes,
                                                          each->class_key, &each->sample, index));
    }
    sort_usuals(&pool->shapes, old_shapes);
    sort_usuals(&pool->classes, old_classes);
    return has_memory;
}

static void note_repeats(struct pool *pool, const struct shape *shapes, size_t count)
{
    uint64_t latest[COUNT_OF(pool->latest)] = {0};
    double known = 0, repeated = 0;
    for (const struct shape *each = shapes; each < shapes + count; each++) {
        uint64_t bit = hash_mix((uint64_t)each->key) % (64 * COUNT_OF(latest));
        latest[bit / 64] |= UINT64_C(1) << bit % 64;
        repeated += (double)(pool->latest[bit / 64] >> bit % 64 & 1);
        known += each->own != NULL;
    }
    memcpy(pool->latest, latest, sizeof latest);
    int64_t earlier = pool->observations++;
    pool->novelty = earlier ? blend(pool->novelty, known == 0, earlier, RECENT_OBSERVATIONS) : 0;
    pool->overlap =
        earlier ? blend(pool->overlap, repeated / (double)count, earlier, RECENT_OBSERVATIONS) : 1;
}

bool pool_observe(struct pool *pool, enum measure measure, const struct observation *observation,
                  struct pooled *pooled)
{
    struct shape *shapes = reallocarray(NULL, observation->count + 1, sizeof *shapes);
    size_t count = 0;
    *pooled = (struct pooled){0};
    for (size_t i = 0; shapes && i < observation->count; i++) {
        const struct evidence *item = &observation->items[i];
        struct shape *shape = &shapes[count];
        if (!sample_of(item, measure, &shape->sample))
            continue;
        shape->item = item;
        shape->key = item->key;
        shape->class_key = class_key_of(item, measure);
        shape->family = item->family;
        shape->is_loose = observation->input_varies && item->sizing == SIZED_LOOSELY;
        shape->own = find_usual(&pool->shapes, pool->shapes.count, shape->key);
        shape->is_other =
            shape->own && sample_is_other_problem(&shape->sample, shape->own->size, observation);
        shape->own = shape->is_other ? NULL : shape->own;
        shape->class = find_usual(&pool->classes, pool->classes.count, shape->class_key);
        count++;
    }
    double before[FAMILY_COUNT];
    memcpy(before, pool->index, sizeof before);
    for (int family = 0; count > 0 && family < FAMILY_COUNT; family++)
        pool_family(pool, measure, shapes, count, family, pooled);
    for (size_t i = 0; i < count && measure != MEASURE_DURATION; i++) {
        const struct shape *each = &shapes[i];

        if (pooled->leap_count < POOL_MAX_LEAPS && each->own &&
            each->sample.value >= each->own->value * pool->index[each->family] * SHAPE_JUMP_FACTOR)
            pooled->leaps[pooled->leap_count++] =
                (struct leap){each->item, each->own->value * before[each->family]};
    }
    if (count > 0)
        note_repeats(pool, shapes, count);
    bool has_memory = shapes && learn(pool, shapes, count);
    free(shapes);
    return has_memory;
}

bool pool_is_needed(const struct pool *pool, bool input_varies)
{
    size_t shapes = pool->shapes.count;
    return input_varies || shapes > CROWD_SHAPES ||
           (shapes >= MANY_SHAPES && pool->overlap < STEADY_OVERLAP) ||
           (shapes >= MIX_SHAPES && pool->novelty > 0.9);
}

void pool_free(struct pool *pool)
{
    free(pool->shapes.items);
    free(pool->classes.items);
}
