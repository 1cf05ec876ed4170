/* One walk over the fields both saves and loads them, so the two cannot disagree. */
#include "detector_state.h"

#include <endian.h>
#include <string.h>

_Static_assert(LEVELS_MEMORY == 24 && LEVELS_MARKS == 8 && LEVELS_RARE == 8 && FAMILY_COUNT == 6 &&
                   MEASURE_COUNT == 3 && SHARE_MEMORY == 3 && SHARE_MARKS == 4,
               "these lengths are a part of the saved format");

struct walk {
    unsigned char *output; /* NULL when loading */
    const unsigned char *input;
    size_t at, length;
    bool is_damaged;
};

static void align(struct walk *walk, size_t size)
{
    for (; walk->at % size != 0; walk->at++)
        if (walk->output)
            walk->output[walk->at] = 0;
}

/* Saves `value` and returns it, or returns the one that it loads. */
static uint64_t visit_bytes(struct walk *walk, uint64_t value, size_t size)
{
    align(walk, size);
    uint64_t stored = walk->output ? htole64(value) : 0;
    if (walk->at + size > walk->length)
        walk->is_damaged = true;
    else if (walk->output)
        memcpy(walk->output + walk->at, &stored, size);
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
}

static void visit_level(struct walk *walk, struct level *level)
{
    WORD(level->key);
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
        INDEX(level->older[i].index);
        visit_place(walk, &level->older[i].place);
        WORD(level->older[i].value);
    }
}

static void visit_track(struct walk *walk, struct track *track)
{
    for (struct standing *each = track->standing; each < track->standing + LEVELS_MARKS; each++) {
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
        visit_level(walk, &levels->overall[family]);
    BOUNDED(levels->shape_count, 8, LEVELS_MAX_SHAPES + 1);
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

static void visit_detector(struct walk *walk, struct detector *detector, bool is_workload)
{
    if (is_workload)
        visit_share(walk, &detector->share);
    for (int measure = 0; measure < MEASURE_COUNT && !is_workload; measure++)
        visit_track(walk, &detector->tracks[measure]);
}

size_t detector_save(const struct detector *detector, bool is_workload, unsigned char *bytes)
{
    struct walk walk = {.output = bytes, .length = DETECTOR_STATE_MAX_BYTES};
    visit_detector(&walk, (struct detector *)detector, is_workload);
    return walk.at;
}

bool detector_load(struct detector *detector, bool is_workload, const unsigned char *bytes,
                   size_t length)
{
    struct walk walk = {.input = bytes, .length = length};
    visit_detector(&walk, detector, is_workload);
    return !walk.is_damaged && walk.at == length;
}
