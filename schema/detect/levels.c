#include "levels.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MIN_LAUNCHES 0.5
#define OTHER_SIZE_FACTOR 1.5
#define OTHER_SIZE_JUMP 3.0
#define SAME_PROBLEM_CHANGE 0.03
#define FEW_MARGIN 2.0 /* widens the noise by this over its degrees of freedom */

/* The median distance between two draws of a normal variable, in standard deviations. */
#define MEDIAN_STEP_DEVIATIONS 0.954

bool sample_of(const struct evidence *item, enum measure measure, struct sample *sample)
{
    const double *sums = item->sums;
    double launches = sums[EVIDENCE_LAUNCHES], work = sums[EVIDENCE_WORK];
    double timed = sums[EVIDENCE_TIMED];
    enum measure degree =
        FAMILY_COUNTS_ALL_TRAFFIC(item->family) ? MEASURE_ALL_DEGREE : MEASURE_DEGREE;
    if (measure == degree && launches >= MIN_LAUNCHES && work > 0)
        *sample = (struct sample){evidence_degree(item), work, launches, work / launches, false};
    else if (measure == MEASURE_DURATION && timed > 0)
        *sample = (struct sample){evidence_duration_ns(item), timed, timed,
                                  launches > 0 ? work / launches : 0, true};
    else
        return false;
    return true;
}

static struct level *find_level(struct levels *levels, int64_t key)
{
    for (size_t i = 0; i < levels->shape_count; i++)
        if (levels->shapes[i].key == key)
            return &levels->shapes[i];
    return NULL;
}

/* A shape that has just leapt, or has yet to recover, keeps its place. */
static double importance(const struct levels *levels, const struct level *level)
{
    double latest = level->values[levels->index % LEVELS_MEMORY];
    bool is_marked = latest >= level->normal * SHAPE_JUMP_FACTOR;
    for (size_t mark = 0; mark < LEVELS_MARKS; mark++)
        is_marked |=
            level->before[mark] > 0 && level->normal >= level->before[mark] * SHAPE_JUMP_FACTOR;
    if (is_marked && level->last_index > levels->index - LEVELS_MEMORY)
        return DBL_MAX;
    return level->weight * level->normal / (double)(1 + levels->index - level->last_index);
}

/* A full table gives up its least important shape, if that matters less than the new one. */
static struct level *make_room(struct levels *levels, const struct sample *sample)
{
    if (levels->shape_count == levels->shape_capacity && levels->shape_count < LEVELS_MAX_SHAPES) {
        size_t room = levels->shape_count + levels->shape_count / 2 + 1;
        struct level *shapes = reallocarray(levels->shapes, room, sizeof *shapes);
        levels->lacks_memory |= !shapes;
        if (!shapes)
            return NULL;
        levels->shapes = shapes;
        levels->shape_capacity = room;
    }
    if (levels->shape_count < LEVELS_MAX_SHAPES)
        return &levels->shapes[levels->shape_count++];
    struct level *least = levels->shapes;
    for (size_t i = 1; i < LEVELS_MAX_SHAPES; i++)
        if (importance(levels, &levels->shapes[i]) < importance(levels, least))
            least = &levels->shapes[i];
    return importance(levels, least) < sample->weight * sample->value ? least : NULL;
}

static double growth_of(const struct sample *sample, double size)
{
    return size > 0 && sample->size > 0 ? sample->size / size : 1;
}

bool sample_is_other_problem(const struct sample *sample, double size,
                             const struct observation *observation)
{
    return observation->input_varies && fabs(log(growth_of(sample, size))) > SAME_PROBLEM_CHANGE;
}

/* A size class spans 19%. */
double sample_at_size(const struct sample *sample, double size, double normal)
{
    double growth = growth_of(sample, size);
    if (!sample->grows_with_size || (growth < SAME_SIZE_FACTOR && growth > 1 / SAME_SIZE_FACTOR))
        return sample->value;
    return sample->value / fmin(fmax(sample->value / normal, fmin(growth, 1)), fmax(growth, 1));
}

/* What one observation says of the shapes, by their place in the table. */
struct recording {
    bool may_inherit, any_sample, any_known;
    double weight;
    double launches[LEVELS_MAX_SHAPES]; /* 0 for one that is not to be compared */
    struct sighting previous[LEVELS_MAX_SHAPES];
};

static void record(struct levels *levels, struct recording *recording, struct level *level,
                   const struct sample *sample, bool is_compared)
{
    size_t slot = (size_t)levels->index % LEVELS_MEMORY, at = (size_t)(level - levels->shapes);
    recording->launches[at] = is_compared ? sample->launches : 0;
    recording->previous[at] = (struct sighting){.index = level->last_index, .place = level->last};
    level->values[slot] = sample_at_size(sample, level->size, level->normal);
    level->weight = sample->weight;
    level->last_index = levels->index;
    level->last = levels->places[slot];
}

/* A shape that few observations have, such as the exact one of a job that is mostly sampled, would
 * never make a streak within the memory. So it keeps the values that leave. */
static void retire_value(struct level *level, int64_t index, struct place place)
{
    double value = level->values[index % LEVELS_MEMORY];
    size_t count = 0;
    for (size_t slot = 0; slot < LEVELS_MEMORY; slot++)
        count += level->values[slot] > 0;
    if (count >= LEVELS_RARE) {
        memset(level->older, 0, sizeof level->older);
        return;
    }
    memmove(&level->older[1], level->older, sizeof level->older - sizeof *level->older);
    level->older[0] = (struct past_value){index, place, value};
}

static void advance(struct levels *levels, struct place place)
{
    size_t slot = (size_t)++levels->index % LEVELS_MEMORY;
    for (size_t i = 0; i < levels->shape_count; i++) {
        if (levels->shapes[i].values[slot] > 0)
            retire_value(&levels->shapes[i], levels->index - LEVELS_MEMORY, levels->places[slot]);
        levels->shapes[i].values[slot] = 0;
    }
    levels->places[slot] = place;
    levels->is_edge[slot] = false;
}

static void record_known(struct levels *levels, enum measure measure,
                         const struct observation *observation, struct recording *recording)
{
    for (size_t i = 0; i < observation->count; i++) {
        struct sample sample;
        if (!sample_of(&observation->items[i], measure, &sample))
            continue;
        if (!recording->any_sample)
            advance(levels, observation->place);
        recording->any_sample = true;
        recording->weight += sample.weight;
        struct level *level = find_level(levels, observation->items[i].key);
        if (level && sample_is_other_problem(&sample, level->size, observation)) {
            recording->any_known = true;
        } else if (level && !level->is_forgotten) {
            record(levels, recording, level, &sample, true);
            level->variant = observation->items[i].variant;
            recording->any_known = true;
        }
    }
}

/* A new tile does about as much work. At another size, only a new commit with a far higher degree
 * is suspect. */
static bool may_be_same_problem(const struct level *overall, const struct sample *sample,
                                const struct observation *observation)
{
    return observation->has_same_input ||
           fabs(log(growth_of(sample, overall->size))) < log(OTHER_SIZE_FACTOR) ||
           (observation->code != 0 && sample->value >= OTHER_SIZE_JUMP * overall->normal);
}

static void record_new(struct levels *levels, enum measure measure,
                       const struct observation *observation, struct recording *recording)
{
    for (size_t i = 0; i < observation->count; i++) {
        const struct evidence *item = &observation->items[i];
        struct level *level = find_level(levels, item->key);
        struct sample sample;
        if ((level && !level->is_forgotten) || !sample_of(item, measure, &sample))
            continue;
        bool was_forgotten = level != NULL;
        if (!level)
            level = make_room(levels, &sample);
        if (!level)
            continue;
        const struct level *overall = &levels->overall[item->family];
        bool inherits = recording->may_inherit && !recording->any_known && overall->normal > 0 &&
                        may_be_same_problem(overall, &sample, observation);
        *level = inherits ? *overall : (struct level){.normal = sample.value, .learned = 1};
        level->key = item->key;
        level->variant = item->variant;
        level->learned_index = levels->index;
        level->family = item->family;
        level->size = sample.size;
        level->is_inherited = inherits;
        level->was_forgotten = was_forgotten;
        record(levels, recording, level, &sample, inherits);
    }
}

static bool is_in_memory(const struct levels *levels, int64_t index)
{
    return index > 0 && index > levels->index - LEVELS_MEMORY;
}

/* 0 if it did not run then, or that is forgotten. */
static double value_at(const struct levels *levels, const struct level *level, int64_t index)
{
    if (is_in_memory(levels, index))
        return level->values[index % LEVELS_MEMORY];
    for (size_t i = 0; i < COUNT_OF(level->older); i++)
        if (level->older[i].index == index)
            return level->older[i].value;
    return 0;
}

static void add_sighting(const struct levels *levels, struct level_view *view, int64_t index,
                         struct place place)
{
    double whole = 0, actual = 0, expected = 0;
    for (size_t i = 0; i < view->match_count; i++) {
        const struct match *match = &view->matches[i];
        double value = value_at(levels, match->level, index);
        whole += match->weight * match->level->normal;
        if (value > 0) {
            actual += match->weight * value;
            expected += match->weight * match->level->normal;
        }
    }
    if (expected >= whole / 2)
        view->sightings[view->sighting_count++] =
            (struct sighting){index, place, log(actual / expected), false};
}

static void find_sightings(const struct levels *levels, const struct level *heaviest,
                           struct level_view *view)
{
    for (int64_t index = levels->index; is_in_memory(levels, index); index--)
        add_sighting(levels, view, index, levels->places[index % LEVELS_MEMORY]);
    for (size_t i = 0; i < COUNT_OF(heaviest->older) && view->sighting_count < LEVELS_RARE; i++)
        if (heaviest->older[i].index > 0)
            add_sighting(levels, view, heaviest->older[i].index, heaviest->older[i].place);
}

static void mark_edges(const struct levels *levels, const struct level *heaviest,
                       struct level_view *view)
{
    for (size_t i = 0; i + 1 < view->sighting_count; i++) {
        struct sighting *sighting = &view->sightings[i];
        int64_t index = sighting->index, earlier = sighting[1].index;
        sighting->is_edge = heaviest->edge_index > earlier && heaviest->edge_index <= index;
        for (; index > earlier && is_in_memory(levels, index); index--)
            sighting->is_edge |= levels->is_edge[index % LEVELS_MEMORY];
    }
}

/* From the steps between neighbours, of which an unknown change in level spoils only one. */
static double noise_of_steps(double *steps, size_t count)
{
    double trend = median_of(steps, count);
    for (size_t i = 0; i < count; i++)
        steps[i] = fabs(steps[i] - trend);
    return median_of(steps, count) / MEDIAN_STEP_DEVIATIONS;
}

/* An outlier spoils two steps, which is too many of a few. So this goes by the distances from each
 * level's median, less the largest. */
static double noise_of_few(const struct level_view *view, size_t length)
{
    double values[LEVELS_MEMORY + 1], squares = 0, largest = 0;
    size_t count = 0, freedom = 0;
    for (size_t i = 0; i < view->sighting_count; i++) {
        values[count++] = view->sightings[i].residual;
        if (!view->sightings[i].is_edge && i + 1 != length && i + 1 < view->sighting_count)
            continue;
        double median = median_of(values, count);
        for (freedom += count - 1; count > 0; count--) {
            double square = pow(values[count - 1] - median, 2);
            squares += square;
            largest = fmax(largest, square);
        }
    }
    if (freedom < 2)
        return 0;
    if (freedom > 3)
        squares = fmax(0, squares - largest);
    return sqrt(squares / (double)freedom) * (1 + FEW_MARGIN / (double)freedom);
}

double view_noise(const struct level_view *view, size_t length)
{
    double steps[LEVELS_MEMORY];
    size_t count = 0;
    for (size_t i = 0; i + 1 < view->sighting_count; i++)
        if (!view->sightings[i].is_edge && i + 1 != length)
            steps[count++] = view->sightings[i].residual - view->sightings[i + 1].residual;
    return fmax(view->least_noise,
                count >= LEVELS_FEW ? noise_of_steps(steps, count) : noise_of_few(view, length));
}

void view_raise_noise(struct level_view *view, double least)
{
    view->least_noise = least;
    view->noise = view->match_count > 0 ? fmax(view->noise, least) : least;
}

static void complete_view(const struct levels *levels, struct level_view *view)
{
    const struct match *heaviest = NULL;
    double weight = 0, expected = 0;
    view->sighting_count = 0;
    view->is_sampled = false;
    for (const struct match *each = view->matches; each < view->matches + view->match_count;
         each++) {
        view->is_sampled |= FAMILY_METHOD(each->level->family) == METHOD_SAMPLED;
        weight += each->weight;
        expected += each->weight * each->level->normal;
        if (!heaviest ||
            each->weight * each->level->normal > heaviest->weight * heaviest->level->normal)
            heaviest = each;
    }
    if (!heaviest)
        return;
    view->normal = expected / weight;
    view->learned = fmin(fmax(heaviest->level->learned, 1), LEVELS_MAX_LEARNED);
    find_sightings(levels, heaviest->level, view);
    if (view->sighting_count < 2)
        view->sightings[view->sighting_count++] =
            (struct sighting){.index = heaviest->previous_index, .place = heaviest->previous};
    mark_edges(levels, heaviest->level, view);
    view->noise = view_noise(view, 1);
}

void levels_adopt(struct levels *levels, enum measure measure, const struct evidence *item,
                  double normal)
{
    struct sample sample;
    if (!sample_of(item, measure, &sample) || find_level(levels, item->key))
        return;
    struct level *level = make_room(levels, &(struct sample){.value = 1, .weight = INFINITY});
    if (level)
        *level = (struct level){.key = item->key,
                                .family = item->family,
                                .learned = 1,
                                .normal = normal,
                                .size = sample.size,
                                .weight = sample.weight,
                                .last_index = levels->index,
                                .last = levels->places[levels->index % LEVELS_MEMORY]};
}

void levels_observe(struct levels *levels, enum measure measure,
                    const struct observation *observation, bool may_inherit,
                    struct level_view *view)
{
    struct recording recording = {.may_inherit = may_inherit && measure != MEASURE_DURATION};
    record_known(levels, measure, observation, &recording);
    record_new(levels, measure, observation, &recording);

    view->match_count = 0;
    view->like_for_like = recording.any_known;
    view->share = view->least_noise = 0;
    for (size_t i = 0; i < levels->shape_count; i++) {
        struct level *level = &levels->shapes[i];
        if (recording.launches[i] == 0)
            continue;
        view->matches[view->match_count++] = (struct match){
            level,
            level->values[levels->index % LEVELS_MEMORY],
            level->weight,
            recording.launches[i],
            recording.previous[i].index,
            recording.previous[i].place,
        };
        view->share += level->weight / recording.weight;
    }
    complete_view(levels, view);
}

size_t view_variants(const struct level_view *view, int64_t variants[LEVELS_MAX_VARIANTS + 1])
{
    size_t count = 0;
    for (size_t i = 0; i < view->match_count && count <= LEVELS_MAX_VARIANTS; i++) {
        variants[count] = view->matches[i].level->variant;
        size_t first = 0;
        while (variants[first] != variants[count])
            first++;
        count += first == count && variants[count] != 0;
    }
    return count < 2 || count > LEVELS_MAX_VARIANTS ? 0 : count;
}

void view_narrow(const struct levels *levels, const struct level_view *whole, int64_t variant,
                 struct level_view *view)
{
    view->like_for_like = whole->like_for_like;
    view->least_noise = whole->least_noise;
    view->share = whole->share;
    view->match_count = 0;
    for (const struct match *each = whole->matches; each < whole->matches + whole->match_count;
         each++)
        if (variant ? each->level->variant == variant
                    : each->value >= each->level->normal * SHAPE_JUMP_FACTOR)
            view->matches[view->match_count++] = *each;
    complete_view(levels, view);
}

double view_added_per_launch(const struct level_view *view, double factor)
{
    double added = 0, launches = 0;
    for (size_t i = 0; i < view->match_count; i++) {
        const struct match *match = &view->matches[i];
        if (match->value >= match->level->normal * factor) {
            added += match->weight * (match->value - match->level->normal);
            launches += match->launches;
        }
    }
    return launches > 0 ? added / launches : 0;
}

void levels_learn(const struct levels *levels, const struct level_view *view, int64_t index)
{
    for (size_t i = 0; i < view->match_count; i++) {
        struct level *level = view->matches[i].level;
        double value = value_at(levels, level, index);
        if (level->learned < LEVELS_MAX_LEARNED && level->learned_index < index && value > 0) {
            level->normal += (value - level->normal) / ++level->learned;
            level->learned_index = index;
        }
    }
}

void levels_rebase(struct levels *levels, const struct level_view *view, int64_t first_index)
{
    if (is_in_memory(levels, first_index))
        levels->is_edge[first_index % LEVELS_MEMORY] = true;
    for (size_t i = 0; i < view->match_count; i++) {
        struct level *level = view->matches[i].level;
        double values[LEVELS_MEMORY + LEVELS_RARE] = {view->matches[i].value};
        size_t count = 1;
        for (int64_t index = levels->index - 1;
             index >= first_index && index > levels->index - LEVELS_MEMORY; index--)
            if (level->values[index % LEVELS_MEMORY] > 0)
                values[count++] = level->values[index % LEVELS_MEMORY];
        for (size_t j = 0; j < COUNT_OF(level->older); j++)
            if (level->older[j].index > 0 && level->older[j].index >= first_index)
                values[count++] = level->older[j].value;
        level->normal = median_of(values, count);
        level->edge_index = first_index;
        level->learned = (int)count;
        level->learned_index = levels->index;
    }
}

void levels_settle(struct levels *levels)
{
    double weights[FAMILY_COUNT] = {0}, sums[FAMILY_COUNT] = {0}, sizes[FAMILY_COUNT] = {0};
    for (size_t i = 0; i < levels->shape_count; i++) {
        const struct level *level = &levels->shapes[i];
        if (level->last_index == levels->index) {
            weights[level->family] += level->weight;
            sums[level->family] += level->weight * level->normal;
            sizes[level->family] += level->weight * level->size;
        }
    }
    for (int family = 0; family < FAMILY_COUNT; family++) {
        struct level *overall = &levels->overall[family];
        if (weights[family] > 0) {
            overall->normal = sums[family] / weights[family];
            overall->size = sizes[family] / weights[family];
            overall->last_index = levels->index;
            overall->last = levels->places[levels->index % LEVELS_MEMORY];
        }
    }
}

void levels_free(struct levels *levels)
{
    free(levels->shapes);
}
