#include "configuration.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "hash.h"
#include "text.h"

/* A stem has moved if its mean size has, and its largest too: a window may miss some sizes. In
 * recordings, half the batch moved 70% of the stems and a server's random requests up to 60%. */
#define MEAN_SHIFT 4
#define MOST_SHIFT 2
#define LEAST_MOVED 3
#define MOVED_SHARE 0.45
#define VARIED_MOVED_SHARE 0.7
#define SIZE_WITNESSES 4

#define VARIED_SHAPES 12
#define VARIED_STEMS 2

#define MANY_VALUES 8 /* that never come back, and so are no setting's */
#define WINDOW (CONFIGURATION_LOOK_BACK + 1 + CONFIGURATION_LOOK_AHEAD)

int64_t code_of(const char *commit, const char *branch)
{
    if (!commit || (branch && text_ends_with(branch, "+dirty")))
        return 0;
    return (int64_t)(hash_mix(hash_text(HASH_START, commit)) >> 1 | 1);
}

bool branch_is_private(const char *branch)
{
    return branch && (text_ends_with(branch, "+dirty") || strcmp(branch, "detached") == 0 ||
                      strcmp(branch, "unknown") == 0 || strcmp(branch, "HEAD") == 0);
}

bool branch_is_release(const char *branch)
{
    static const char *const patterns[] = {"refs/tags/*", "v[0-9]*", "[0-9]*.[0-9]*", "release*",
                                           "*/release*"};
    for (size_t i = 0; branch && i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], branch, 0) == 0)
            return !text_ends_with(branch, "+pull");
    return false;
}

/* As `seed`, `ci.seed` and `seed_id` end in "seed", but not `seed_type`. */
static bool ends_in(const char *name, const char *const *words, size_t count)
{
    size_t end = strlen(name) - (text_ends_with(name, "_id")       ? strlen("_id")
                                 : text_ends_with(name, "_number") ? strlen("_number")
                                                                   : 0);
    size_t start = end;
    while (start > 0 && isalpha((unsigned char)name[start - 1]))
        start--;
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == end - start &&
            strncasecmp(name + start, words[i], end - start) == 0)
            return true;
    return false;
}

static bool sounds_like_id(const char *name)
{
    static const char *const words[] = {
        "build",    "commit", "date",      "host",     "image", "job",  "node",
        "pipeline", "pod",    "release",   "revision", "run",   "seed", "sha",
        "tag",      "time",   "timestamp", "uid",      "url",   "uuid", "version"};
    return ends_in(name, words, COUNT_OF(words));
}

static bool counts_tries(const char *name)
{
    static const char *const words[] = {"attempt", "rerun", "retries", "retry", "try"};
    return ends_in(name, words, COUNT_OF(words));
}

void traits_add_label(struct run_traits *traits, const char *name, const char *value)
{
    struct label_trait label = {(uint32_t)hash_mix(hash_text(HASH_START, name)) << 1 |
                                    sounds_like_id(name),
                                (uint32_t)hash_mix(hash_text(HASH_START, value)) | 1};
    if (traits->label_count == TRAITS_MAX_LABELS || counts_tries(name))
        return;
    size_t at = traits->label_count++;
    for (; at > 0 && traits->labels[at - 1].name > label.name; at--)
        traits->labels[at] = traits->labels[at - 1];
    traits->labels[at] = label;
}

void traits_add_stem(struct run_traits *traits, int64_t stem, const struct evidence *shapes,
                     size_t count)
{
    double launches = 0, sum = 0, most = 0;
    size_t own_shapes = 0;
    bool is_varied = false;
    for (size_t i = 0; i < count; i++) {
        own_shapes = i > 0 && shapes[i].kernel == shapes[i - 1].kernel ? own_shapes : 0;
        if (FAMILY_COUNTS_ALL_TRAFFIC(shapes[i].family))
            continue;
        is_varied |= ++own_shapes >= VARIED_SHAPES;
        double size = evidence_size(&shapes[i]) * SIZE_STEPS;
        if (size > 0) {
            launches += shapes[i].sums[EVIDENCE_LAUNCHES];
            sum += shapes[i].sums[EVIDENCE_LAUNCHES] * size;
            most = fmax(most, size);
        }
    }
    traits->varied_stems += is_varied && traits->varied_stems < VARIED_STEMS;
    if (launches == 0)
        return;
    struct size_trait size = {(uint32_t)(stem >> 1), (uint16_t)lround(sum / launches),
                              (uint16_t)lround(most)};
    if (traits->size_count < TRAITS_MAX_SIZES)
        traits->size_count++;
    else if (size.stem > traits->sizes[TRAITS_MAX_SIZES - 1].stem)
        return;
    size_t at = traits->size_count - 1;
    for (; at > 0 && traits->sizes[at - 1].stem > size.stem; at--)
        traits->sizes[at] = traits->sizes[at - 1];
    traits->sizes[at] = size;
}

bool traits_input_varies(const struct run_traits *traits)
{
    return traits->varied_stems >= VARIED_STEMS;
}

static bool has_grown(const struct size_trait *from, const struct size_trait *to)
{
    return to->mean > from->mean + MEAN_SHIFT && to->most > from->most + MOST_SHIFT;
}

/* 1 if the sizes differ, -1 if they agree, and 0 if too few stems are in both. */
static int size_vote(const struct run_traits *a, const struct run_traits *b)
{
    int common = 0, grown = 0;
    for (size_t i = 0, j = 0; i < a->size_count; i++) {
        while (j < b->size_count && b->sizes[j].stem < a->sizes[i].stem)
            j++;
        if (j < b->size_count && b->sizes[j].stem == a->sizes[i].stem) {
            common++;
            grown += has_grown(&a->sizes[i], &b->sizes[j]) - has_grown(&b->sizes[j], &a->sizes[i]);
        }
    }
    double share =
        traits_input_varies(a) || traits_input_varies(b) ? VARIED_MOVED_SHARE : MOVED_SHARE;
    int moved = grown < 0 ? -grown : grown;
    return common < LEAST_MOVED ? 0 : moved >= LEAST_MOVED && moved > share * common ? 1 : -1;
}

bool traits_sizes_differ(const struct run_traits *a, const struct run_traits *b)
{
    return size_vote(a, b) > 0;
}

/* 0 if it has no such label. */
static uint32_t value_of(const struct run_traits *run, uint32_t name)
{
    for (size_t i = 0; i < run->label_count; i++)
        if (run->labels[i].name == name)
            return run->labels[i].value;
    return 0;
}

/* A setting takes several values with one code, or goes back to one after another. An id, or a
 * label that follows the code, takes values that each belong to one commit. */
static bool is_setting(const struct run_traits *runs, size_t count, uint32_t name)
{
    uint32_t values[WINDOW];
    bool varies_in_code = false, comes_back = false, has_codes = false, outlasts_code = false;
    size_t distinct = 0, with_code = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = value_of(&runs[i], name);
        bool is_new = values[i] != 0;
        with_code += is_new && runs[i].code != 0;
        for (size_t j = 0; j < i; j++) {
            bool has_same_code = runs[i].code == runs[j].code;
            bool has_same_value = values[i] == values[j];
            is_new &= !has_same_value;
            varies_in_code |= has_same_code && !has_same_value;
            comes_back |= has_same_value && values[i - 1] != values[i];
            has_codes |= values[i] && values[j] && !has_same_code;
            outlasts_code |= values[i] && has_same_value && !has_same_code;
        }
        distinct += is_new;
    }
    if (has_codes && !outlasts_code)
        return false;
    bool is_id = (name & 1) && distinct >= with_code;
    return comes_back || (varies_in_code && !is_id && (with_code || distinct < MANY_VALUES));
}

struct setting_labels configuration_settings(const struct run_traits *runs, size_t count, size_t at)
{
    size_t first = at > CONFIGURATION_LOOK_BACK ? at - CONFIGURATION_LOOK_BACK : 0;
    size_t end = at + CONFIGURATION_LOOK_AHEAD < count ? at + CONFIGURATION_LOOK_AHEAD + 1 : count;
    struct setting_labels seen = {0}, settings = {0};
    for (size_t i = end; i-- > first;) {
        for (size_t j = 0; j < runs[i].label_count && seen.count < COUNT_OF(seen.names); j++) {
            uint32_t name = seen.names[seen.count] = runs[i].labels[j].name;
            size_t known = 0;
            while (seen.names[known] != name)
                known++;
            if (known < seen.count)
                continue;
            seen.count++;
            if (is_setting(runs + first, end - first, name))
                settings.names[settings.count++] = name;
        }
    }
    return settings;
}

bool traits_settings_differ(const struct setting_labels *settings, const struct run_traits *a,
                            const struct run_traits *b)
{
    for (size_t i = 0; i < settings->count; i++)
        if (value_of(a, settings->names[i]) != value_of(b, settings->names[i]))
            return true;
    return false;
}

/* Of the latest runs of the configuration that can tell. */
static int size_votes(const struct run_traits *first, const struct run_traits *latest,
                      const struct run_traits *run)
{
    int votes = 0, witnesses = 0;
    for (size_t back = 0; back <= (size_t)(latest - first) && witnesses < SIZE_WITNESSES; back++) {
        const struct run_traits *each = latest - back;
        int vote = each->configuration == latest->configuration ? size_vote(each, run) : 0;
        votes += vote;
        witnesses += vote != 0;
    }
    return votes;
}

const struct run_traits *configuration_find(const struct run_traits *runs, size_t count, size_t at)
{
    struct setting_labels settings = configuration_settings(runs, count, at);
    size_t first = at > CONFIGURATION_MEMORY ? at - CONFIGURATION_MEMORY : 0, seen_count = 0;
    int64_t seen[CONFIGURATION_MEMORY + 1];
    const struct run_traits *best = NULL;
    int best_votes = 1;
    for (size_t i = at; i-- > first && best_votes > -SIZE_WITNESSES;) {
        size_t known = 0;
        for (seen[seen_count] = runs[i].configuration; seen[known] != seen[seen_count];)
            known++;
        if (known < seen_count)
            continue;
        seen_count++;
        if (traits_settings_differ(&settings, &runs[i], &runs[at]))
            continue;
        int votes = size_votes(runs + first, &runs[i], &runs[at]);
        if (votes < best_votes) {
            best = &runs[i];
            best_votes = votes;
        }
    }
    return best;
}
