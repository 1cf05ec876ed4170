/* One walk over the fields both saves and loads them, so the two cannot disagree. */
#include "detector_state.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FIXED(length, value) _Static_assert((length) == (value), "it is a part of the saved format")
FIXED(LEVELS_MEMORY, 24);
FIXED(LEVELS_MARKS, 8);
FIXED(LEVELS_RARE, 8);
FIXED(FAMILY_COUNT, 6);
FIXED(MEASURE_COUNT, 3);
FIXED(SHARE_MEMORY, 3);
FIXED(SHARE_MARKS, 4);
FIXED(TIME_MEMORY, 8);
FIXED(TIME_MARKS, 4);
FIXED(RECENT_RUNS, 8);
FIXED(LINEAGE_PARTS, 8);

struct walk {
    struct buffer *output; /* NULL when loading */
    const unsigned char *input;
    size_t at, length;
    bool is_first_format, is_damaged;
};

static void align(struct walk *walk, size_t size)
{
    size_t gap = (size - walk->at % size) % size;
    if (walk->output && gap > 0)
        buffer_append(walk->output, &(uint64_t){0}, gap);
    walk->at += gap;
}

/* Saves `value` and returns it, or returns the one that it loads. */
static uint64_t visit_bytes(struct walk *walk, uint64_t value, size_t size)
{
    align(walk, size);
    uint64_t stored = walk->output ? htole64(value) : 0;
    if (walk->output)
        buffer_append(walk->output, &stored, size);
    else if (walk->at + size > walk->length)
        walk->is_damaged = true;
    else
        memcpy(&stored, walk->input + walk->at, size);
    walk->at += size;
    return le64toh(stored);
}

/* `count` integers or reals of 8 bytes each. */
static void visit_words(struct walk *walk, void *words, size_t count)
{
    for (char *word = words; count-- > 0; word += sizeof(uint64_t)) {
        uint64_t value = 0;
        if (walk->output)
            memcpy(&value, word, sizeof value);
        value = visit_bytes(walk, value, sizeof value);
        if (!walk->output)
            memcpy(word, &value, sizeof value);
    }
}

#define WORD(field) visit_words(walk, &(field), 1)
#define WORDS(array) visit_words(walk, array, COUNT_OF(array))

/* A field whose values lie from 0 up to, but not including, `limit`. */
#define BOUNDED(field, size, limit)                                                                \
    do {                                                                                           \
        uint64_t value = visit_bytes(walk, walk->output ? (uint64_t)(field) : 0, size);            \
        walk->is_damaged |= value >= (uint64_t)(limit);                                            \
        if (!walk->output)                                                                         \
            (field) = value < (uint64_t)(limit) ? (__typeof__(field))value : 0;                    \
    } while (false)
#define FLAG(field) BOUNDED(field, 1, 2)
#define SMALL(field) BOUNDED(field, 4, INT32_MAX)
#define INDEX(field) BOUNDED(field, 8, INT64_MAX / 2)

/* Whether a group of fields follows. */
static bool visit_presence(struct walk *walk, bool is_present)
{
    if (!walk->is_first_format)
        FLAG(is_present);
    return !walk->is_damaged && (is_present || walk->is_first_format);
}

/* Likewise for what a pointer owns. Loading allocates it. */
#define VISIT_OWNED(pointer)                                                                       \
    (visit_presence(walk, pointer) &&                                                              \
     (walk->output || has_memory(walk, (pointer) = calloc(1, sizeof *(pointer)))))

static bool has_memory(struct walk *walk, const void *allocated)
{
    walk->is_damaged |= !allocated;
    return allocated != NULL;
}

/* The count of an array that has room for no more. Loading allocates it. */
#define VISIT_COUNT(items, count, capacity, limit)                                                 \
    do {                                                                                           \
        BOUNDED(count, 8, (limit) + 1);                                                            \
        if (!walk->output && (count) > 0)                                                          \
            (count) = (capacity) =                                                                 \
                has_memory(walk, (items) = calloc(count, sizeof *(items))) ? (count) : 0;          \
    } while (false)

static void visit_place(struct walk *walk, struct place *place)
{
    WORD(place->run_id);
    WORD(place->hour);
    WORD(place->time_ns);
}

static void visit_finding(struct walk *walk, struct finding *finding)
{
    align(walk, 8);
    BOUNDED(finding->kind, 4, KIND_COUNT);
    visit_place(walk, &finding->first);
    visit_place(walk, &finding->last_good);
    visit_place(walk, &finding->resolved);
    WORD(finding->changed_ns);
    WORD(finding->ended_ns);
    WORD(finding->before);
    WORD(finding->after);
    WORD(finding->confidence);
    WORD(finding->cost);
    FLAG(finding->like_for_like);
    FLAG(finding->counts_all_traffic);
    FLAG(finding->is_gradual);
    align(walk, 8);
    if (!walk->is_first_format)
        WORD(finding->kernel);
}

static void visit_level(struct walk *walk, struct level *level)
{
    WORD(level->key);
    if (!walk->is_first_format)
        WORD(level->variant);
    BOUNDED(level->family, 4, FAMILY_COUNT);
    SMALL(level->learned);
    WORD(level->normal);
    WORD(level->size);
    WORD(level->weight);
    INDEX(level->last_index);
    INDEX(level->learned_index);
    INDEX(level->edge_index);
    visit_place(walk, &level->last);
    WORDS(level->values);
    WORDS(level->before);
    FLAG(level->is_inherited);
    FLAG(level->is_forgotten);
    FLAG(level->was_forgotten);
    for (size_t i = 0; i < COUNT_OF(level->older); i++) {
        if (!visit_presence(walk, level->older[i].index > 0))
            continue;
        INDEX(level->older[i].index);
        visit_place(walk, &level->older[i].place);
        WORD(level->older[i].value);
    }
}

static void visit_track(struct walk *walk, struct track *track)
{
    for (struct standing *each = track->standing; each < track->standing + LEVELS_MARKS; each++) {
        if (!visit_presence(walk, each->first_index > 0))
            continue;
        INDEX(each->first_index);
        visit_finding(walk, &each->finding);
        SMALL(each->good_streak);
        visit_place(walk, &each->first_good);
        FLAG(each->is_hidden);
        SMALL(each->unexplained);
    }
    struct levels *levels = &track->levels;
    INDEX(levels->index);
    for (size_t i = 0; i < LEVELS_MEMORY; i++)
        visit_place(walk, &levels->places[i]);
    for (size_t i = 0; i < LEVELS_MEMORY; i++)
        FLAG(levels->is_edge[i]);
    for (int family = 0; family < FAMILY_COUNT; family++)
        if (visit_presence(walk, levels->overall[family].normal > 0))
            visit_level(walk, &levels->overall[family]);
    VISIT_COUNT(levels->shapes, levels->shape_count, levels->shape_capacity, LEVELS_MAX_SHAPES);
    for (size_t i = 0; i < levels->shape_count; i++)
        visit_level(walk, &levels->shapes[i]);
}

static void visit_share_standing(struct walk *walk, struct share_standing *standing)
{
    align(walk, 8);
    FLAG(standing->is_used);
    BOUNDED(standing->method, 4, METHOD_COUNT);
    SMALL(standing->good_streak);
    visit_place(walk, &standing->first_good);
    visit_finding(walk, &standing->finding);
    WORDS(standing->culprits.bits);
}

static void visit_share(struct walk *walk, struct share_track *track)
{
    INDEX(track->runs);
    WORDS(track->known[0].bits);
    WORDS(track->known[1].bits);
    for (int method = 0; method < METHOD_COUNT; method++) {
        INDEX(track->levels[method].count);
        WORDS(track->levels[method].shares);
        visit_place(walk, &track->levels[method].last);
    }
    SMALL(track->streak);
    visit_share_standing(walk, &track->pending);
    for (size_t i = 0; i < SHARE_MARKS; i++)
        visit_share_standing(walk, &track->standing[i]);
}

static void visit_time_standing(struct walk *walk, struct time_standing *standing)
{
    FLAG(standing->is_used);
    FLAG(standing->is_silent);
    SMALL(standing->good_streak);
    WORD(standing->normal);
    WORD(standing->level);
    visit_place(walk, &standing->first_good);
    visit_finding(walk, &standing->finding);
}

static void visit_time(struct walk *walk, struct time_track *track)
{
    visit_place(walk, &track->last);
    WORD(track->level);
    SMALL(track->skipped);
    WORDS(track->levels);
    WORD(track->normal);
    INDEX(track->count);
    SMALL(track->streak);
    visit_place(walk, &track->halfway);
    visit_place(walk, &track->before_halfway);
    visit_time_standing(walk, &track->pending);
    for (size_t i = 0; i < TIME_MARKS; i++)
        visit_time_standing(walk, &track->standing[i]);
}

static void visit_usuals(struct walk *walk, struct usuals *usuals)
{
    VISIT_COUNT(usuals->items, usuals->count, usuals->capacity, POOL_MAX_USUALS);
    for (size_t i = 0; i < usuals->count; i++) {
        WORD(usuals->items[i].key);
        WORD(usuals->items[i].value);
        WORD(usuals->items[i].size);
        INDEX(usuals->items[i].count);
    }
}

static void visit_pool(struct walk *walk, struct pool *pool)
{
    visit_usuals(walk, &pool->shapes);
    visit_usuals(walk, &pool->classes);
    WORDS(pool->scale);
    WORDS(pool->index);
    WORD(pool->novelty);
    WORD(pool->overlap);
    INDEX(pool->observations);
    WORDS(pool->latest);
}

static void visit_likeness(struct walk *walk, struct likeness *likeness)
{
    WORD(likeness->kernel);
    WORD(likeness->number);
    WORD(likeness->first_ns);
    WORD(likeness->variant);
    WORD(likeness->key);
    BOUNDED(likeness->family, 4, FAMILY_COUNT);
    WORD(likeness->size);
    WORD(likeness->degree);
    WORD(likeness->duration_ns);
}

static void visit_lineage(struct walk *walk, struct lineage *lineage)
{
    visit_likeness(walk, &lineage->likeness);
    visit_likeness(walk, &lineage->former);
    WORD(lineage->code);
    WORD(lineage->rule_kernel);
    INDEX(lineage->observations);
    INDEX(lineage->runs);
    WORD(lineage->last_run_id);
    INDEX(lineage->last_index);
    INDEX(lineage->streak);
    WORDS(lineage->run_times_ns);
    for (struct part *part = lineage->parts; part < lineage->parts + LINEAGE_PARTS; part++) {
        WORD(part->variant);
        WORD(part->origin);
        INDEX(part->last_index);
    }
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        if (VISIT_OWNED(lineage->pools[measure]))
            visit_pool(walk, lineage->pools[measure]);
        for (int way = 0; way < WAY_COUNT; way++)
            if (VISIT_OWNED(lineage->tracks[way][measure]))
                visit_track(walk, lineage->tracks[way][measure]);
    }
}

static void visit_detector(struct walk *walk, struct detector *detector)
{
    INDEX(detector->index);
    FLAG(detector->has_renames);
    VISIT_COUNT(detector->lineages, detector->count, detector->capacity, DETECTOR_MAX_KERNELS);
    for (size_t i = 0; i < detector->count; i++)
        visit_lineage(walk, &detector->lineages[i]);
    if (VISIT_OWNED(detector->share))
        visit_share(walk, detector->share);
    if (VISIT_OWNED(detector->time))
        visit_time(walk, detector->time);
}

void detector_save(const struct detector *detector, struct buffer *bytes)
{
    visit_detector(&(struct walk){.output = bytes}, (struct detector *)detector);
}

bool detector_load(struct detector *detector, const void *bytes, size_t length)
{
    struct walk walk = {.input = bytes, .length = length};
    visit_detector(&walk, detector);
    return !walk.is_damaged && walk.at == length;
}

/* Format 1 knew a kernel by its name alone, and no variants. */
static void load_named_kernel(struct walk *walk, struct lineage *lineage, int64_t kernel)
{
    *lineage = (struct lineage){.likeness = {kernel, -1, .size = NAN, NAN, NAN},
                                .observations = 1,
                                .runs = 1,
                                .parts[0].last_index = 1};
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        if (!VISIT_OWNED(lineage->tracks[BY_SHAPE][measure]))
            return;
        struct track *track = lineage->tracks[BY_SHAPE][measure];
        visit_track(walk, track);
        for (size_t mark = 0; mark < LEVELS_MARKS; mark++)
            track->standing[mark].finding.kernel = kernel;
        int64_t time_ns = track->levels.places[track->levels.index % LEVELS_MEMORY].time_ns;
        if (time_ns > lineage->run_times_ns[0])
            lineage->run_times_ns[0] = time_ns;
    }
}

bool detector_load_first_format(struct detector *detector, int64_t kernel, const void *bytes,
                                size_t length)
{
    struct walk reading = {.input = bytes, .length = length, .is_first_format = true};
    struct walk *walk = &reading;
    if (kernel == 0 && !detector->share && VISIT_OWNED(detector->share))
        visit_share(walk, detector->share);
    if (kernel != 0 && detector->count < DETECTOR_MAX_KERNELS &&
        has_memory(walk, detector_add_lineage(detector))) {
        load_named_kernel(walk, &detector->lineages[detector->count - 1], kernel);
        if (walk->is_damaged)
            lineage_free(&detector->lineages[--detector->count]);
    }
    return !walk->is_damaged && walk->at == length;
}
