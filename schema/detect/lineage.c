#include "lineage.h"

#include <math.h>
#include <stdlib.h>

#define EXPLAINED_MARGIN 1.1
#define POOLED_SHAPES 4 /* with fewer and a steady input, a pool is never needed */

static struct part *find_part(struct lineage *lineage, int64_t variant)
{
    for (struct part *each = lineage->parts; each < lineage->parts + LINEAGE_PARTS; each++)
        if (each->last_index > 0 && each->variant == variant)
            return each;
    return NULL;
}

static bool may_replace(int64_t old, int64_t new, bool is_same_code)
{
    return old == 0 || new == 0 ||
           (is_same_code ? VARIANT_BLOCK_AND_SHARED(old) == VARIANT_BLOCK_AND_SHARED(new)
                         : VARIANT_BLOCK(old) == VARIANT_BLOCK(new));
}

/* Of the one part that has just gone and that the variant may replace, or else its own. */
static int64_t origin_for(const struct lineage *lineage, int64_t variant, bool is_same_code)
{
    int64_t origin = variant, count = 0;
    for (const struct part *each = lineage->parts; each < lineage->parts + LINEAGE_PARTS; each++) {
        if (each->last_index > 0 && each->last_index == lineage->observations - 1 &&
            may_replace(each->variant, variant, is_same_code)) {
            origin = each->origin;
            count++;
        }
    }
    return count == 1 ? origin : variant;
}

/* Two that run side by side are two after all, and the later of them starts afresh. */
static void separate_parts(struct lineage *lineage)
{
    for (struct part *a = lineage->parts; a < lineage->parts + LINEAGE_PARTS; a++)
        for (struct part *b = lineage->parts; b < lineage->parts + LINEAGE_PARTS; b++)
            if (a != b && a->last_index == lineage->observations &&
                b->last_index == a->last_index && a->origin == b->origin && a->origin != a->variant)
                a->origin = a->variant;
}

static void update_parts(struct lineage *lineage, const struct observation *kernel)
{
    struct part added[LINEAGE_PARTS];
    size_t count = 0;
    lineage->observations++;
    for (size_t i = 0; i < kernel->count; i++) {
        struct part *part = find_part(lineage, kernel->items[i].variant);
        size_t at = 0;
        while (at < count && added[at].variant != kernel->items[i].variant)
            at++;
        if (part)
            part->last_index = lineage->observations;
        else if (at == count && count < LINEAGE_PARTS)
            added[count++] = (struct part){kernel->items[i].variant, 0, lineage->observations};
    }
    bool is_same_code = kernel->code != 0 && kernel->code == lineage->code;
    for (size_t i = 0; i < count; i++) {
        size_t rivals = 0;
        for (size_t j = 0; j < count; j++)
            rivals += j != i && VARIANT_BLOCK(added[j].variant) == VARIANT_BLOCK(added[i].variant);
        added[i].origin =
            rivals > 0 ? added[i].variant : origin_for(lineage, added[i].variant, is_same_code);
    }
    for (size_t i = 0; i < count; i++) {
        struct part *oldest = lineage->parts;
        for (struct part *each = oldest; each < lineage->parts + LINEAGE_PARTS; each++)
            oldest = each->last_index < oldest->last_index ? each : oldest;
        if (oldest->last_index < lineage->observations)
            *oldest = added[i];
    }
    separate_parts(lineage);
}

bool lineage_rekey(struct lineage *lineage, const struct observation *kernel,
                   struct evidence_list *shapes)
{
    update_parts(lineage, kernel);
    shapes->count = 0;
    if (!ARRAY_RESERVE(shapes->items, shapes->capacity, kernel->count + 1))
        return false;
    for (; shapes->count < kernel->count; shapes->count++) {
        struct evidence *item = &shapes->items[shapes->count];
        *item = kernel->items[shapes->count];
        const struct part *part = find_part(lineage, item->variant);
        item->key ^= part ? part->origin : item->variant;
        if (item->sizing >= (kernel->input_varies ? SIZED_LOOSELY : SIZED_BY_NOTHING))
            item->sums[EVIDENCE_TIMED] = item->sums[EVIDENCE_LOG_NS] = 0;
    }
    return true;
}

/* By how much the conflicts that still stand, and began or grew no earlier than this rise in
 * duration, have raised a degree. */
static double factor_since(const struct track *conflicts, const struct finding *duration)
{
    double factor = 1;
    for (size_t mark = 0; conflicts && mark < LEVELS_MARKS; mark++) {
        const struct standing *standing = &conflicts->standing[mark];
        if (standing->first_index > 0 && standing->finding.first.time_ns <= duration->changed_ns &&
            standing->finding.changed_ns >= duration->first.time_ns)
            factor *= standing->finding.after / standing->finding.before;
    }
    return factor;
}

/* Whether the other track has a rise that came since this one was last good. */
static bool has_same_rise(const struct track *other, const struct finding *rise, bool if_hidden)
{
    for (size_t mark = 0; other && mark < LEVELS_MARKS; mark++) {
        const struct standing *standing = &other->standing[mark];
        const struct finding *shown = &standing->finding;
        bool is_since = (shown->is_gradual ? shown->changed_ns : shown->first.time_ns) >
                            rise->last_good.time_ns ||
                        shown->first.time_ns == rise->first.time_ns;
        if (standing->first_index > 0 && (if_hidden || !standing->is_hidden) && is_since &&
            shown->first.time_ns <= rise->changed_ns)
            return true;
    }
    return false;
}

/* Conflicts cannot slow a kernel by a larger factor than their own. */
static bool is_explained(const struct lineage *lineage, enum measure measure,
                         const struct finding *finding)
{
    double factor = 1;
    for (enum way way = 0; way < WAY_COUNT; way++) {
        const struct track *degree = lineage->tracks[way][MEASURE_DEGREE];
        const struct track *all_degree = lineage->tracks[way][MEASURE_ALL_DEGREE];
        if (measure == MEASURE_DURATION)
            factor = fmax(factor,
                          fmax(factor_since(degree, finding), factor_since(all_degree, finding)));
        else if (has_same_rise(measure == MEASURE_DEGREE ? all_degree : degree, finding, false))
            return true;
    }
    return factor > 1 && factor * EXPLAINED_MARGIN >= finding->after / finding->before;
}

/* One change is one regression, however many measures it raises. One that stays high once the
 * others are back then shows. */
static void hide_explained(struct lineage *lineage, struct track *track, enum measure measure,
                           struct standing *opened)
{
    if (opened)
        opened->is_hidden = is_explained(lineage, measure, &opened->finding);
    for (struct standing *each = track->standing; each < track->standing + LEVELS_MARKS; each++)
        if (each->is_hidden && !is_explained(lineage, measure, &each->finding))
            each->is_hidden = ++each->unexplained < TRACK_STREAK;
}

static void step_track(struct lineage *lineage, enum way way, const struct track_rules *rules,
                       const struct observation *observation, struct findings *ended)
{
    struct track **track = &lineage->tracks[way][rules->measure];
    if (!*track && !(*track = calloc(1, sizeof **track))) {
        ended->failed = true;
        return;
    }
    int64_t index = (*track)->levels.index;
    struct standing *opened = track_step(*track, rules, observation, ended);
    if (opened && has_same_rise(lineage->tracks[!way][rules->measure], &opened->finding, true)) {
        track_drop(*track, opened);
        opened = NULL;
    }
    if (opened)
        opened->finding.kernel = lineage->likeness.kernel;
    if ((*track)->levels.index > index)
        hide_explained(lineage, *track, rules->measure, opened);
}

static bool has_measure(const struct observation *kernel, enum measure measure)
{
    struct sample sample;
    for (size_t i = 0; i < kernel->count; i++)
        if (sample_of(&kernel->items[i], measure, &sample))
            return true;
    return false;
}

static bool is_seen_in_part(const struct observation *kernel)
{
    double seen_ns = 0, all_ns = 0;
    for (const struct evidence *each = kernel->items; each < kernel->items + kernel->count;
         each++) {
        if (FAMILY_METHOD(each->family) != METHOD_SAMPLED || each->sums[EVIDENCE_TIMED] == 0)
            continue;
        seen_ns += each->sums[EVIDENCE_TIMED] * evidence_duration_ns(each);
        all_ns += each->sums[EVIDENCE_GPU_NS];
    }
    return seen_ns < all_ns / 2;
}

static void step_measure(struct lineage *lineage, struct track_rules rules,
                         const struct observation *kernel, struct findings *ended)
{
    struct pool **pool = &lineage->pools[rules.measure];
    struct pooled pooled;
    if ((!*pool && !(*pool = calloc(1, sizeof **pool))) ||
        !pool_observe(*pool, rules.measure, kernel, &pooled)) {
        ended->failed = true;
        return;
    }
    bool is_pooled = pool_is_needed(*pool, kernel->input_varies);
    if ((*pool)->shapes.count >= POOLED_SHAPES || kernel->input_varies) {
        struct track_rules pool_rules = rules;
        pool_rules.least_noise = pooled.noise;
        pool_rules.is_silent = !is_pooled;
        pool_rules.ignores_jumps = !pooled.is_mix;
        step_track(lineage, BY_POOL, &pool_rules,
                   &(struct observation){.place = kernel->place, pooled.items, pooled.count},
                   ended);
    }
    struct track *shapes = lineage->tracks[BY_SHAPE][rules.measure];
    for (size_t i = 0; shapes && i < pooled.leap_count; i++)
        levels_adopt(&shapes->levels, rules.measure, pooled.leaps[i].item, pooled.leaps[i].usual);
    /* Where the input varies, only a jump says anything of a single shape. */
    rules.least_share = !is_pooled ? 0 : kernel->input_varies ? INFINITY : 0.5;
    rules.ignores_new_shapes |= is_pooled;
    step_track(lineage, BY_SHAPE, &rules, kernel, ended);
}

static void note_sighting(struct lineage *lineage, const struct observation *kernel)
{
    if (kernel->place.run_id != lineage->last_run_id)
        lineage->run_times_ns[lineage->runs++ % RECENT_RUNS] = kernel->place.time_ns;
    lineage->last_run_id = kernel->place.run_id;
    lineage->code = kernel->code;
}

void lineage_step(struct lineage *lineage, const struct lineage_rules *rules,
                  const struct observation *kernel, struct findings *ended)
{
    struct evidence_list shapes = {0};
    size_t first_ended = ended->count;
    ended->failed |= !lineage_rekey(lineage, kernel, &shapes);
    struct observation rekeyed = {.place = kernel->place,
                                  shapes.items,
                                  shapes.count,
                                  .code = kernel->code,
                                  .input_varies = kernel->input_varies};
    bool sees_part = is_seen_in_part(&rekeyed);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        /* The same code in other shapes has been given another problem. */
        struct track_rules track_rules = {
            .measure = measure,
            .threshold = rules->thresholds.of[MEASURE_KIND(measure)],
            .accepted = rules->accepted,
            .ignores_new_shapes = kernel->code != 0 && kernel->code == lineage->code,
            .is_across_runs = rules->is_across_runs,
            .trusts_falls = rules->trusts_falls,
            .is_wary = kernel->input_varies && measure == MEASURE_DURATION,
            .sees_part = sees_part,
        };
        if (has_measure(&rekeyed, measure))
            step_measure(lineage, track_rules, &rekeyed, ended);
    }
    for (size_t i = first_ended; i < ended->count; i++)
        ended->items[i].rule_kernel = lineage->rule_kernel;
    note_sighting(lineage, kernel);
    free(shapes.items);
}

size_t lineage_list_standing(const struct lineage *lineage, struct findings *findings)
{
    size_t count = 0;
    int64_t runs = lineage->runs < RECENT_RUNS ? lineage->runs : RECENT_RUNS;
    for (size_t i = 0; i < (size_t)WAY_COUNT * MEASURE_COUNT; i++) {
        const struct track *track = lineage->tracks[i / MEASURE_COUNT][i % MEASURE_COUNT];
        for (size_t mark = 0; track && mark < LEVELS_MARKS; mark++) {
            const struct standing *standing = &track->standing[mark];
            if (standing->first_index == 0 || standing->is_hidden)
                continue;
            struct finding finding = standing->finding;
            finding.rule_kernel = lineage->rule_kernel;
            finding.seen_runs = runs;
            if (runs > 0) {
                finding.seen_from_ns = lineage->run_times_ns[(lineage->runs - runs) % RECENT_RUNS];
                finding.seen_until_ns = lineage->run_times_ns[(lineage->runs - 1) % RECENT_RUNS];
            }
            if (findings)
                findings_add(findings, &finding);
            count++;
        }
    }
    return count;
}

void lineage_free(struct lineage *lineage)
{
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (lineage->pools[measure])
            pool_free(lineage->pools[measure]);
        free(lineage->pools[measure]);
        for (enum way way = 0; way < WAY_COUNT; way++) {
            if (lineage->tracks[way][measure])
                levels_free(&lineage->tracks[way][measure]->levels);
            free(lineage->tracks[way][measure]);
        }
    }
    *lineage = (struct lineage){0};
}
