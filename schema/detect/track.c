/* Changes are logarithms of ratios throughout. */
#include "track.h"

#include <math.h>

#define BAND_SHARE 0.6       /* of the threshold: within this, an observation is normal */
#define BAND_DEVIATIONS 2.5  /* ... as it is within this much noise */
#define SURE_DEVIATIONS 15.0 /* a recovery this clear needs no second observation */
#define RECOVERY_TOLERANCE 0.05
#define INHERITED_TOLERANCE 0.18

/* For the confidence: a few equal observations do not prove that there is no noise. */
static const double least_noise[] = {[KIND_CONFLICTS] = 0.002, [KIND_DURATION] = 0.01};

struct judging {
    struct track *track;
    const struct track_rules *rules;
    enum regression_kind kind;
    const struct observation *observation;
    struct findings *ended;
    double threshold, band;
    struct step_search search;
    struct level_view view;
};

void track_drop(struct track *track, struct standing *standing)
{
    size_t mark = (size_t)(standing - track->standing);
    for (size_t i = 0; i < track->levels.shape_count; i++)
        track->levels.shapes[i].before[mark] = 0;
    for (int family = 0; family < FAMILY_COUNT; family++)
        track->levels.overall[family].before[mark] = 0;
    *standing = (struct standing){0};
}

static void end_standing(struct judging *judging, size_t mark, struct place resolved)
{
    struct levels *levels = &judging->track->levels;
    struct standing *standing = &judging->track->standing[mark];
    standing->finding.resolved = resolved;
    standing->finding.ended_ns = judging->observation->place.time_ns;
    if (!standing->is_hidden)
        findings_add(judging->ended, &standing->finding);
    for (size_t i = 0; i < levels->shape_count; i++) {
        struct level *level = &levels->shapes[i];
        /* A shape that came with the regression and left with it is a relapse if it returns. One
         * that comes and goes a second time is taken for part of the workload. */
        if (resolved.run_id && !standing->finding.like_for_like && level->is_inherited &&
            level->before[mark] > 0 && level->last_index < levels->index && !level->was_forgotten &&
            level->normal > level->before[mark] * exp(INHERITED_TOLERANCE))
            level->is_forgotten = true;
    }
    track_drop(judging->track, standing);
}

/* Only the shapes that rose can recover. Returns the observations that it took, or 0. */
static int check_recovery(struct judging *judging, size_t mark)
{
    const struct level_view *view = &judging->view;
    struct standing *standing = &judging->track->standing[mark];
    double actual = 0, before = 0, tolerance = RECOVERY_TOLERANCE;
    for (size_t i = 0; i < view->match_count; i++) {
        const struct match *match = &view->matches[i];
        if (match->level->before[mark] > 0) {
            actual += match->weight * match->value;
            before += match->weight * match->level->before[mark];
            tolerance = match->level->is_inherited ? INHERITED_TOLERANCE : tolerance;
        }
    }
    if (before == 0)
        return 0;
    double rise = log(standing->finding.after / standing->finding.before);
    double excess = log(actual / before);
    /* A fall that is under way would pass for noise, and a part of the way back for all of it. */
    double noise = fmin(view->noise, fmin(view_noise(view, 2), view_noise(view, TRACK_STREAK)));
    double band = fmax(judging->threshold * BAND_SHARE, BAND_DEVIATIONS * noise);
    if (excess > fmin(rise / 2, fmax(band, fmin(tolerance, rise / 4)))) {
        standing->good_streak = 0;
        return 0;
    }
    if (standing->good_streak++ == 0)
        standing->first_good = judging->observation->place;
    int streak = standing->good_streak;
    if (streak < TRACK_STREAK && rise - excess < SURE_DEVIATIONS * view->noise &&
        !step_is_jump(judging->kind, rise, 0))
        return 0;
    end_standing(judging, mark, standing->first_good);
    return streak;
}

/* A step has an edge: its first observation adds much more than those after it. */
static bool is_gradual(const struct judging *judging, struct step step)
{
    const struct sighting *first = &judging->view.sightings[step.length - 1];
    if (step.length < TRACK_STREAK)
        return false;
    double edge = first->residual - first[1].residual;
    double slope =
        fmin(first[-1].residual - first->residual, first[-2].residual - first[-1].residual);
    return edge < judging->threshold * BAND_SHARE || edge < 2 * slope;
}

static double cost_of(const struct judging *judging, double before, double after)
{
    if (judging->kind == KIND_DURATION)
        return 1 - before / after;
    struct evidence total = observation_total(judging->observation);
    if (total.sums[EVIDENCE_LOST_BASIS_NS] == 0)
        return NAN;
    return total.sums[EVIDENCE_LOST_NS] / total.sums[EVIDENCE_LOST_BASIS_NS] *
           fmin(1, (after - before) / (after - 1));
}

static struct finding finding_of(const struct judging *judging, struct step step)
{
    const struct level_view *view = &judging->view;
    enum regression_kind kind = judging->kind;
    double earlier = (double)(view->sighting_count - step.length);
    double noise = fmax(view_noise(view, step.length), least_noise[kind]) *
                   sqrt(1 / (double)step.length + 1 / earlier);
    double after = view->normal * exp(step.size);
    return (struct finding){
        .kind = kind,
        .first = view->sightings[step.length - 1].place,
        .last_good = view->sightings[step.length].place,
        .changed_ns = judging->observation->place.time_ns,
        .ended_ns = -1,
        .before = view->normal,
        .after = after,
        .confidence = confidence_in(step.size, noise),
        .cost = cost_of(judging, view->normal, after),
        .like_for_like = view->like_for_like,
        .counts_all_traffic = judging->rules->measure == MEASURE_ALL_DEGREE,
        .is_gradual = is_gradual(judging, step),
    };
}

static bool is_accepted_below(const struct judging *judging, const struct finding *finding,
                              double after)
{
    const struct findings *accepted = judging->rules->accepted;
    for (size_t i = 0; accepted && i < accepted->count; i++) {
        const struct finding *each = &accepted->items[i];
        if (each->kind == finding->kind && each->kernel == finding->kernel &&
            each->first.run_id == finding->first.run_id && each->first.hour == finding->first.hour)
            return after > each->after * exp(judging->threshold / 2);
    }
    return false;
}

/* The standing finding that a rise is part of: one that began since these shapes were last good,
 * or one that they creep on from. */
static struct standing *continued_by(struct judging *judging, struct step step,
                                     const struct finding *rise)
{
    struct standing *latest = judging->track->standing;
    for (size_t mark = 1; mark < LEVELS_MARKS; mark++)
        if (judging->track->standing[mark].first_index > latest->first_index)
            latest = &judging->track->standing[mark];
    if (latest->first_index == 0)
        return NULL;
    if (judging->view.sightings[step.length].index < latest->first_index)
        return latest;
    double after = latest->finding.after * exp(step.size);
    if (!rise->is_gradual || latest->is_hidden ||
        is_accepted_below(judging, &latest->finding, after))
        return NULL;
    latest->finding.after = after;
    latest->finding.cost = cost_of(judging, latest->finding.before, after);
    latest->finding.changed_ns = rise->changed_ns;
    return latest;
}

/* A free place or, failing that, the oldest finding's, which then stays as it is for good. */
static struct standing *free_standing(struct judging *judging)
{
    struct standing *standing = judging->track->standing;
    size_t oldest = 0;
    for (size_t mark = 1; mark < LEVELS_MARKS; mark++)
        if (standing[mark].first_index < standing[oldest].first_index)
            oldest = mark;
    if (standing[oldest].first_index > 0)
        end_standing(judging, oldest, (struct place){0});
    return &standing[oldest];
}

static void mark_level(struct level *level, size_t mark)
{
    if (level->before[mark] == 0)
        level->before[mark] = level->normal;
}

static void mark_risen(struct judging *judging, size_t mark)
{
    struct levels *levels = &judging->track->levels;
    for (size_t i = 0; i < judging->view.match_count; i++) {
        const struct match *match = &judging->view.matches[i];
        if (match->value >= match->level->normal * exp(judging->threshold / 2)) {
            mark_level(match->level, mark);
            mark_level(&levels->overall[match->level->family], mark);
        }
    }
    /* Where new shapes brought the rise, a return to the old ones undoes it. */
    for (size_t i = 0; i < levels->shape_count && !judging->view.like_for_like; i++)
        if (levels->overall[levels->shapes[i].family].before[mark] > 0)
            mark_level(&levels->shapes[i], mark);
}

static struct standing *take_rise(struct judging *judging, struct step step)
{
    struct finding finding = finding_of(judging, step);
    struct standing *standing = continued_by(judging, step, &finding), *opened = NULL;
    if (!standing) {
        standing = opened = free_standing(judging);
        standing->first_index = judging->view.sightings[step.length - 1].index;
        standing->finding = finding;
    }
    mark_risen(judging, (size_t)(standing - judging->track->standing));
    return opened;
}

/* What may be the start of a step must not move the level, so it waits until that is known. Nor may
 * an outlier, which among few observations passes for noise. */
static void learn(const struct judging *judging)
{
    const struct level_view *view = &judging->view;
    bool knows_noise = view->sighting_count > LEVELS_FEW;
    double band = knows_noise ? judging->band : fmin(judging->band, 2 * judging->threshold);
    size_t waiting = 0;
    while (waiting + 1 < TRACK_STREAK && waiting < view->sighting_count &&
           view->sightings[waiting].residual >= judging->threshold * BAND_SHARE)
        waiting++;
    for (size_t i = TRACK_STREAK; i-- > waiting;)
        if (i < view->sighting_count && fabs(view->sightings[i].residual) < band)
            levels_learn(&judging->track->levels, view, view->sightings[i].index);
}

/* A rise in some shapes that the others would average away. Leaves the view at those shapes. */
static struct step find_partial_rise(struct judging *judging, bool is_trusted)
{
    if (!judging->view.like_for_like || (is_trusted && judging->view.match_count < 2))
        return (struct step){0};
    const struct level_view whole = judging->view;
    int64_t variants[LEVELS_MAX_VARIANTS + 1];
    size_t count = is_trusted ? view_variants(&whole, variants) : 0;
    if (judging->kind == KIND_CONFLICTS)
        variants[count++] = 0;
    for (size_t i = 0; i < count; i++) {
        view_narrow(&judging->track->levels, &whole, variants[i], &judging->view);
        struct step step = judging->view.match_count > 0
                               ? step_find(&judging->view, &judging->search, 1)
                               : (struct step){0};
        if (step.length > 0)
            return step;
    }
    judging->view = whole;
    return (struct step){0};
}

static void learn_by_variant(struct judging *judging)
{
    int64_t variants[LEVELS_MAX_VARIANTS + 1];
    size_t count = view_variants(&judging->view, variants);
    if (count == 0) {
        learn(judging);
        return;
    }
    const struct level_view whole = judging->view;
    for (size_t i = 0; i < count; i++) {
        view_narrow(&judging->track->levels, &whole, variants[i], &judging->view);
        learn(judging);
    }
}

static struct standing *judge(struct judging *judging)
{
    const struct level_view *view = &judging->view;
    struct standing *opened = NULL;
    size_t recovered = 0;
    judging->band = fmax(judging->threshold * BAND_SHARE, BAND_DEVIATIONS * view->noise);
    for (size_t mark = 0; mark < LEVELS_MARKS; mark++) {
        bool stands = judging->track->standing[mark].first_index > 0;
        size_t streak = stands ? (size_t)check_recovery(judging, mark) : 0;
        recovered = streak > 0 && streak < view->sighting_count ? streak : recovered;
    }
    bool is_trusted = view->share >= judging->rules->least_share;
    struct step step =
        is_trusted ? step_find(&judging->view, &judging->search, 1) : (struct step){0};
    if (step.length == 0 && recovered == 0)
        step = find_partial_rise(judging, is_trusted);
    if (step.length > 0)
        opened = judging->rules->is_silent || step.is_fluke ? NULL : take_rise(judging, step);
    else if (recovered > 0 || !view->like_for_like)
        step.length = recovered > 0 ? recovered : 1;
    else
        step = step_find(&judging->view, &judging->search, -1);

    if (step.length > 0)
        levels_rebase(&judging->track->levels, view, view->sightings[step.length - 1].index);
    else
        learn_by_variant(judging);
    return opened;
}

struct standing *track_step(struct track *track, const struct track_rules *rules,
                            const struct observation *observation, struct findings *ended)
{
    struct judging judging = {.track = track,
                              .rules = rules,
                              .kind = MEASURE_KIND(rules->measure),
                              .observation = observation,
                              .ended = ended,
                              .threshold = step_of_threshold(rules->threshold)};
    judging.search = (struct step_search){
        judging.kind,          judging.threshold,   rules->is_wary,  rules->ignores_jumps,
        rules->is_across_runs, rules->trusts_falls, rules->sees_part};
    levels_observe(&track->levels, rules->measure, observation, !rules->ignores_new_shapes,
                   &judging.view);
    view_raise_noise(&judging.view, rules->least_noise);
    struct standing *opened = judging.view.match_count > 0 ? judge(&judging) : NULL;
    levels_settle(&track->levels);
    ended->failed |= track->levels.lacks_memory;
    return opened;
}
