#include "detector.h"

#include <math.h>
#include <string.h>

#define EXPLAINED_MARGIN 1.1
#define TRACK_HEAD_BYTES offsetof(struct track, levels.shapes)

void detector_reset(struct detector *detector, bool is_workload)
{
    if (is_workload)
        memset(&detector->share, 0, sizeof detector->share);
    for (size_t i = 0; i < MEASURE_COUNT && !is_workload; i++)
        memset(&detector->tracks[i], 0, TRACK_HEAD_BYTES);
}

/* By how much the conflicts that still stand, and began or grew no earlier than this rise in
 * duration, have raised a degree. */
static double factor_since(const struct track *conflicts, const struct finding *duration)
{
    double factor = 1;
    for (size_t mark = 0; mark < LEVELS_MARKS; mark++) {
        const struct standing *standing = &conflicts->standing[mark];
        if (standing->first_index > 0 && standing->finding.first.time_ns <= duration->changed_ns &&
            standing->finding.changed_ns >= duration->first.time_ns)
            factor *= standing->finding.after / standing->finding.before;
    }
    return factor;
}

/* Whether the other degree shows a rise that came since this one was last good. */
static bool shows_same_rise(const struct track *other, const struct finding *rise)
{
    for (size_t mark = 0; mark < LEVELS_MARKS; mark++) {
        const struct standing *standing = &other->standing[mark];
        const struct finding *shown = &standing->finding;
        bool is_since = (shown->is_gradual ? shown->changed_ns : shown->first.time_ns) >
                            rise->last_good.time_ns ||
                        shown->first.time_ns == rise->first.time_ns;
        if (standing->first_index > 0 && !standing->is_hidden && is_since &&
            shown->first.time_ns <= rise->changed_ns)
            return true;
    }
    return false;
}

/* Conflicts cannot slow a kernel by a larger factor than their own. */
static bool is_explained(const struct detector *detector, enum measure measure,
                         const struct finding *finding)
{
    const struct track *degree = &detector->tracks[MEASURE_DEGREE];
    const struct track *all_degree = &detector->tracks[MEASURE_ALL_DEGREE];
    if (measure != MEASURE_DURATION)
        return shows_same_rise(measure == MEASURE_DEGREE ? all_degree : degree, finding);
    double factor = fmax(factor_since(degree, finding), factor_since(all_degree, finding));
    return factor > 1 && factor * EXPLAINED_MARGIN >= finding->after / finding->before;
}

/* One change is one regression, however many measures it raises. One that stays high once the
 * others are back then shows. */
static void hide_explained(struct detector *detector, enum measure measure, struct standing *opened)
{
    if (opened)
        opened->is_hidden = is_explained(detector, measure, &opened->finding);
    for (size_t mark = 0; mark < LEVELS_MARKS; mark++) {
        struct standing *standing = &detector->tracks[measure].standing[mark];
        if (standing->is_hidden && !is_explained(detector, measure, &standing->finding))
            standing->is_hidden = ++standing->unexplained < TRACK_STREAK;
    }
}

void detector_step(struct detector *detector, const struct detector_rules *rules,
                   const struct observation *observation, struct findings *findings)
{
    if (rules->is_workload) {
        share_step(&detector->share, rules->thresholds.of[KIND_WORKLOAD], observation, findings);
        return;
    }
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        struct track *track = &detector->tracks[measure];
        struct track_rules track_rules = {measure, rules->thresholds.of[MEASURE_KIND(measure)],
                                          rules->accepted};
        int64_t index = track->levels.index;
        struct standing *opened = track_step(track, &track_rules, observation, findings);
        if (track->levels.index > index)
            hide_explained(detector, measure, opened);
    }
}

void detector_list_standing(const struct detector *detector, const struct detector_rules *rules,
                            struct findings *findings)
{
    for (size_t mark = 0; mark < SHARE_MARKS && rules->is_workload; mark++)
        if (detector->share.standing[mark].is_used)
            findings_add(findings, &detector->share.standing[mark].finding);
    for (size_t i = 0; i < MEASURE_COUNT && !rules->is_workload; i++) {
        for (size_t mark = 0; mark < LEVELS_MARKS; mark++) {
            const struct standing *standing = &detector->tracks[i].standing[mark];
            if (standing->first_index > 0 && !standing->is_hidden)
                findings_add(findings, &standing->finding);
        }
    }
}
