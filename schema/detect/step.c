#include "step.h"

#include <math.h>

#include "chance.h"

#define ALONE_DEVIATIONS 5.0 /* for a verdict from one observation */
#define VISIT_TOLERANCE 0.4  /* of a step */

/* A level that one observation set may be an outlier. A rise from it must reach one of these. */
#define FLUKE_DEVIATIONS 15.0
#define FLUKE_THRESHOLDS 2.5

/* A run's hours are many, and so are their chances of a false alarm. There, and for times whose
 * input varies, the noise counts for this much more, and for yet more while little has been seen.
 */
#define WARY_FACTOR 2.5
#define WARY_SIGHTINGS 6.0
#define WARY_STREAK 5 /* of observations that have only a few launches */
#define THIN_LAUNCHES 8

/* In sampled GPT-2 training, a kernel with no shared memory caught up to 1,600 conflicts a launch
 * from its neighbours. A streak rules that out. */
#define MIN_CONFLICTS_ALONE 2500.0
static const double min_added_per_launch[] = {[KIND_CONFLICTS] = 200, [KIND_DURATION] = 500};

/* The second finds, later, a step that a noisy kernel hides from the first. */
static const struct streak_rule {
    size_t length;
    double each_share;        /* of the median, for every observation */
    double each_deviations;   /* likewise, of the noise */
    double median_deviations; /* for the median, which must also reach the threshold */
} streak_rules[] = {{TRACK_STREAK, 0.5, 2.5, 3.5}, {12, 0.1, 0, 2}};

bool step_is_jump(enum regression_kind kind, double change, double threshold)
{
    return kind == KIND_CONFLICTS && change >= fmax(log(TRACK_JUMP_FACTOR), threshold);
}

double step_least_added(enum regression_kind kind, bool is_sampled)
{
    return kind == KIND_CONFLICTS && is_sampled ? MIN_CONFLICTS_ALONE : min_added_per_launch[kind];
}

/* A hair less, so that a change of exactly the threshold counts however it was rounded. */
double step_of_threshold(double threshold)
{
    return log1p(threshold) * (1 - 1e-5);
}

bool step_rises_alone(const struct level_view *view, enum regression_kind kind, double threshold,
                      bool trusts_last)
{
    double change = view->sightings[0].residual, least = step_of_threshold(threshold);
    double own_change = trusts_last ? change - fmax(view->sightings[1].residual, 0) : change;
    /* An earlier try of the same run must not pass for noise. */
    double noise = view->noise;
    for (size_t length = 1;
         !trusts_last && length < TRACK_STREAK && length + 1 < view->sighting_count &&
         view->sightings[length].residual >= least;
         length++)
        noise = fmin(noise, view_noise(view, length + 1));
    return view_added_per_launch(view, 1 + threshold / 2) >=
               step_least_added(kind, view->is_sampled) &&
           own_change >= least / 2 &&
           (step_is_jump(kind, change, fmax(least, ALONE_DEVIATIONS * view->least_noise)) ||
            (view->like_for_like && change >= fmax(least, ALONE_DEVIATIONS * noise)));
}

/* Whether a rise may begin at the sighting that ends a streak of this length. */
static bool may_begin(const struct level_view *view, const struct step_search *search,
                      size_t length)
{
    const struct sighting *first = &view->sightings[length - 1];
    return !search->is_across_runs || first->place.run_id != first[1].place.run_id;
}

static double launches_in(const struct level_view *view)
{
    double launches = 0;
    for (size_t i = 0; i < view->match_count; i++)
        launches += view->matches[i].launches;
    return launches;
}

/* A few runs that each caught a few launches may be alike by luck, and so hide their noise. */
static double least_young_noise(const struct level_view *view, enum regression_kind kind,
                                size_t length)
{
    if (view->sighting_count >= length + LEVELS_FEW)
        return 0;
    return kind == KIND_DURATION ? chance_of_duration(view->normal, launches_in(view), false)
                                 : chance_of_degree(view->normal, launches_in(view), true);
}

/* Whether the level has come and gone before. One shape may stand for several problems, of which
 * an observation catches now one and now another. */
static bool has_been_there(const struct level_view *view, size_t length, double size)
{
    int visits = 0;
    for (size_t i = length; i < view->sighting_count && !view->sightings[i - 1].is_edge; i++)
        visits += fabs(view->sightings[i].residual - size) <= VISIT_TOLERANCE * size;
    return visits >= 2;
}

static struct step find_streak(const struct level_view *view, const struct step_search *search,
                               const struct streak_rule *rule, double sign)
{
    double values[LEVELS_MEMORY], least = INFINITY;
    if (view->sighting_count <= rule->length)
        return (struct step){0};
    for (size_t i = 0; i < rule->length; i++) {
        values[i] = sign * view->sightings[i].residual;
        least = fmin(least, values[i]);
    }
    double size = median_of(values, rule->length);
    if (size < search->threshold)
        return (struct step){0};
    double noise = view_noise(view, rule->length);
    if (sign > 0 && search->sees_part)
        noise = fmax(noise, least_young_noise(view, search->kind, rule->length));
    bool is_fluke = sign > 0 && view->learned < 2 &&
                    size < fmin(FLUKE_DEVIATIONS * noise, FLUKE_THRESHOLDS * search->threshold);
    /* A normal level that rests on few observations has their noise too. */
    if (sign > 0)
        noise *= sqrt((1 + TRACK_STREAK / view->learned) / (1 + TRACK_STREAK / LEVELS_MAX_LEARNED));
    bool is_wary = sign > 0 && noise > 0 &&
                   (search->is_wary || view->sightings[0].place.run_id ==
                                           view->sightings[rule->length - 1].place.run_id);
    if (is_wary)
        noise *= WARY_FACTOR * (1 + WARY_SIGHTINGS / (double)(view->sighting_count - rule->length));
    if (size < rule->median_deviations * noise ||
        least < fmax(rule->each_share * size, rule->each_deviations * noise))
        return (struct step){0};
    size_t length = rule->length;
    while (length + 1 < view->sighting_count && sign * view->sightings[length].residual >= size / 2)
        length++;
    if (sign > 0 && rule->length == TRACK_STREAK &&
        (has_been_there(view, length, size) ||
         (is_wary && length < WARY_STREAK && launches_in(view) < THIN_LAUNCHES)))
        return (struct step){0};
    while (sign > 0 && length >= rule->length && !may_begin(view, search, length))
        length--;
    return length < rule->length ? (struct step){0} : (struct step){length, size, is_fluke};
}

struct step step_find(const struct level_view *view, const struct step_search *search, double sign)
{
    enum regression_kind kind = search->kind;
    double change = sign * view->sightings[0].residual;
    double added = sign > 0 ? view_added_per_launch(view, exp(search->threshold / 2)) : INFINITY;
    if (step_is_jump(kind, change, fmax(search->threshold, ALONE_DEVIATIONS * view->least_noise)) &&
        added >= step_least_added(kind, view->is_sampled) && !search->ignores_jumps &&
        (sign < 0 || may_begin(view, search, 1)))
        return (struct step){1, change, false};
    if (sign < 0 && search->trusts_falls && !search->is_wary &&
        change >= fmax(search->threshold, ALONE_DEVIATIONS * view->noise))
        return (struct step){1, change, false};
    struct step step = {0};
    if (added >= min_added_per_launch[kind])
        for (size_t i = 0; i < COUNT_OF(streak_rules) && step.length == 0; i++)
            step = find_streak(view, search, &streak_rules[i], sign);
    /* The latest observation may be an outlier on top of a step that adds too little. */
    bool is_slight = change > step.size && added * step.size / change < min_added_per_launch[kind];
    return is_slight ? (struct step){0} : step;
}
