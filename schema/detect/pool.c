#include "pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "track.h"

#define MAX_LEARNED 16
#define RECENT_OBSERVATIONS 6

/* The known shapes speak for all if they are so many, or have so much of the weight. */
#define ENOUGH_SHAPES 32
#define ENOUGH_SHARE 0.2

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
    struct sample sample;
    const struct usual *own, *class; /* or NULL */
};

struct sums {
    double actual, expected, squared_weights;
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
                      double index)
{
    double weight = shape->sample.weight * usual->value;
    sums->actual += weight * ratio_to(shape, usual, index);
    sums->expected += weight;
    sums->squared_weights += weight * weight;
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
    return known < MIX_SHAPES ? INFINITY : median_of(ratios, known) * TRACK_SHAPE_JUMP_FACTOR;
}

static double blend(double old, double new, int64_t count, int64_t most)
{
    return old + (new - old) / (double)(count < most ? count : most);
}

/* Of a duration's logarithm, with the size taken out. */
static double log_value(const struct sample *sample)
{
    return log(sample->size > 0 ? sample->value / sample->size : sample->value);
}

static void pool_family(struct pool *pool, enum measure measure, const struct shape *shapes,
                        size_t count, int family, struct pooled *pooled)
{
    struct sums own = {0}, classes = {0};
    double weight = 0, known_weight = 0, launches = 0, values = 0, logs = 0, squares = 0;
    double limit = ratio_limit(pool, shapes, count, family), index = pool->index[family];
    size_t members = 0;
    for (const struct shape *each = shapes; each < shapes + count; each++) {
        if (each->family != family || (each->own && ratio_to(each, each->own, index) > limit))
            continue;
        members++;
        weight += each->sample.weight;
        launches += each->sample.launches;
        values += each->sample.weight * each->sample.value;
        logs += log_value(&each->sample);
        squares += pow(log_value(&each->sample), 2);
        known_weight += each->own ? each->sample.weight : 0;
        if (each->own)
            add_ratio(&own, each, each->own, index);
        if (each->own || each->class)
            add_ratio(&classes, each, each->own ? each->own : each->class, index);
    }
    if (members == 0)
        return;
    double spread = fmax(0, squares / (double)members - pow(logs / (double)members, 2));
    bool is_first = pool->scale[family] == 0;
    bool is_known = own.count >= ENOUGH_SHAPES || known_weight >= ENOUGH_SHARE * weight;
    struct sums used = is_known ? own : classes;
    if (is_first) {
        pool->scale[family] = values / weight;
        pool->index[family] = 1;
        pool->spread[family] = spread;
    } else if (used.count > 0) {
        pool->index[family] = used.actual / used.expected;
    } else {
        return;
    }
    if (!is_first && !is_known)
        pooled->noise =
            fmax(pooled->noise,
                 sqrt(fmax(spread, pool->spread[family]) * used.squared_weights) / used.expected);
    pool->spread[family] = blend(pool->spread[family], spread, MAX_LEARNED, MAX_LEARNED);
    pooled->is_mix |= !is_known || members >= MIX_SHAPES;

    double value = pool->scale[family] * pool->index[family];
    struct evidence *item = &pooled->items[pooled->count++];
    *item = (struct evidence){.key = family, .family = family};
    if (measure == MEASURE_DURATION) {
        item->sums[EVIDENCE_TIMED] = launches;
        item->sums[EVIDENCE_LOG_NS] = launches * log(value);
    } else {
        item->sums[EVIDENCE_LAUNCHES] = launches;
        item->sums[EVIDENCE_WORK] = weight;
        item->sums[EVIDENCE_CONFLICTS] = weight * (value - 1);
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
        has_memory = learn_usual(&pool->shapes, old_shapes, each->key, &each->sample, index) &&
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
        shape->key = item->key;
        shape->class_key = class_key_of(item, measure);
        shape->family = item->family;
        shape->own = find_usual(&pool->shapes, pool->shapes.count, shape->key);
        shape->class = find_usual(&pool->classes, pool->classes.count, shape->class_key);
        count++;
    }
    for (int family = 0; count > 0 && family < FAMILY_COUNT; family++)
        pool_family(pool, measure, shapes, count, family, pooled);
    if (count > 0)
        note_repeats(pool, shapes, count);
    bool has_memory = shapes && learn(pool, shapes, count);
    free(shapes);
    return has_memory;
}

bool pool_is_needed(const struct pool *pool)
{
    size_t shapes = pool->shapes.count;
    return shapes > CROWD_SHAPES || (shapes >= MANY_SHAPES && pool->overlap < STEADY_OVERLAP) ||
           (shapes >= MIX_SHAPES && pool->novelty > 0.9);
}

void pool_free(struct pool *pool)
{
    free(pool->shapes.items);
    free(pool->classes.items);
}
