#include "time_track.h"

#include <math.h>
#include <string.h>

#define STREAK 3
#define NOISES 3.5
#define MOST_SKIPPED 3
#define SETTLED_RUNS 16   /* after which the normal level stays, so that a creep adds up */
#define JUMP_THRESHOLDS 2 /* of other kernels, which no slow node brings, to open at once */
#define OWN_SHARE 0.8     /* of a rise, for it to be one kernel's */
#define DEVIATIONS_A_MEDIAN 1.48

struct time_link time_link_of(const struct diff *diff)
{
    const double *parts = diff->parts;
    struct time_link link = {diff->change, diff->uncertainty,
                             parts[PART_MORE_OFTEN] + parts[PART_NEW] + parts[PART_GONE], 0};
    const struct diff_item *first = diff->item_count > 0 ? diff->items : NULL;
    if (first && first->part == PART_SLOWER && first->head.shape->is_timed_alone &&
        first->head.duration_ns >=
            (1 + default_thresholds.of[KIND_DURATION]) * first->base.duration_ns)
        link.of_one_kernel = first->change;
    return link;
}

static size_t copy_levels(const struct time_track *track, double levels[TIME_MEMORY])
{
    memcpy(levels, track->levels, sizeof track->levels);
    return track->count < TIME_MEMORY ? track->count : TIME_MEMORY;
}

static double noise_of(const struct time_track *track)
{
    double levels[TIME_MEMORY];
    size_t count = copy_levels(track, levels);
    double middle = median_of(levels, count);
    for (size_t i = 0; i < count; i++)
        levels[i] = fabs(levels[i] - middle);
    return DEVIATIONS_A_MEDIAN * median_of(levels, count);
}

static void learn(struct time_track *track)
{
    double levels[TIME_MEMORY];
    track->levels[track->count++ % TIME_MEMORY] = track->level;
    double middle = median_of(levels, copy_levels(track, levels));
    track->normal = track->count <= SETTLED_RUNS ? middle : track->normal;
    track->streak = 0;
}

static void start_level(struct time_track *track)
{
    track->count = 0;
    learn(track);
}

static void end_standing(struct time_standing *standing, struct place resolved, int64_t time_ns,
                         struct findings *ended)
{
    standing->finding.resolved = resolved;
    standing->finding.ended_ns = time_ns;
    if (standing->is_used && !standing->is_silent)
        findings_add(ended, &standing->finding);
    *standing = (struct time_standing){0};
}

/* Three quarters of the way back is all the way, once that is clear of the noise or has lasted. */
static void review_standing(struct time_track *track, struct place place, double noise,
                            struct findings *ended)
{
    for (struct time_standing *each = track->standing; each < track->standing + TIME_MARKS;
         each++) {
        double rise = each->level - each->normal;
        bool is_good = each->is_used && track->level - each->normal <= rise / 4;
        each->good_streak = is_good ? each->good_streak + 1 : 0;
        each->first_good = each->good_streak == 1 ? place : each->first_good;
        if (!is_good ||
            (each->good_streak < STREAK && each->level - track->level < 2 * NOISES * noise))
            continue;
        end_standing(each, each->first_good, place.time_ns, ended);
        track->count = 0;
    }
}

static void open_pending(struct time_track *track, struct place place, double noise,
                         struct findings *ended)
{
    struct time_standing *pending = &track->pending, *mark = track->standing;
    double rise = pending->level - pending->normal;
    pending->finding.after = exp(rise);
    pending->finding.cost = 1 - exp(-rise);
    pending->finding.confidence = confidence_in(rise, noise);
    pending->finding.changed_ns = place.time_ns;
    /* With no room, the one that is nearest to this gives way, and stays as it is. */
    for (struct time_standing *each = mark; each < track->standing + TIME_MARKS; each++)
        mark = mark->is_used && (!each->is_used || each->level > mark->level) ? each : mark;
    end_standing(mark, (struct place){0}, place.time_ns, ended);
    *mark = *pending;
    start_level(track);
}

static void count_bad_run(struct time_track *track, struct place last, double threshold,
                          double noise, const struct time_link *link, struct findings *ended)
{
    struct time_standing *pending = &track->pending;
    double rise = track->level - track->normal;
    if (track->streak++ == 0)
        *pending = (struct time_standing){
            .is_used = true,
            .is_silent = link->of_one_kernel >= OWN_SHARE * expm1(rise),
            .normal = track->normal,
            .finding = {KIND_TIME, track->last, last, .ended_ns = -1, .before = 1,
                        .like_for_like = true, .is_gradual = log1p(link->change) < rise / 2}};
    /* The least of them, as a slow node only ever adds. */
    pending->level = track->streak == 1 ? track->level : fmin(pending->level, track->level);
    bool is_jump = track->streak == 1 && link->structural >= JUMP_THRESHOLDS * threshold &&
                   link->structural >= expm1(rise) / 2 && rise >= 2 * NOISES * noise;
    if (is_jump || track->streak == STREAK)
        open_pending(track, track->last, noise, ended);
}

/* The work is no longer what it was, so what stands can never be seen to recover. */
static void start_anew(struct time_track *track, struct place place, struct findings *ended)
{
    for (size_t i = 0; i < TIME_MARKS; i++)
        end_standing(&track->standing[i], place, place.time_ns, ended);
    *track = (struct time_track){.last = place};
    start_level(track);
}

void time_track_step(struct time_track *track, double threshold, struct place place,
                     const struct time_link *link, struct findings *ended)
{
    struct place last = track->last;
    if (last.run_id == 0 || !isfinite(log1p(link->change))) {
        if (last.run_id == 0 || ++track->skipped >= MOST_SKIPPED ||
            track->count + track->streak == 1)
            start_anew(track, place, ended);
        return;
    }
    double noise = fmax(noise_of(track), link->uncertainty / (1 + link->change));
    track->last = place;
    track->skipped = 0;
    track->level += log1p(link->change);
    review_standing(track, place, noise, ended);
    double step = track->level - track->normal;
    bool is_clear = track->count > 0 && fabs(step) >= fmax(log1p(threshold), NOISES * noise);
    if (is_clear && step > 0) {
        count_bad_run(track, last, threshold, noise, link, ended);
        return;
    }
    /* A gain becomes the normal level once most of the latest runs have it. */
    if (is_clear && track->count > SETTLED_RUNS)
        track->count = TIME_MEMORY + track->count % TIME_MEMORY;
    learn(track);
}

int64_t time_track_suspect(const struct time_track *track)
{
    return track->streak == STREAK - 1 && !track->pending.is_silent
               ? track->pending.finding.first.run_id
               : 0;
}

void time_track_list_standing(const struct time_track *track, struct findings *findings)
{
    for (size_t i = 0; i < TIME_MARKS; i++)
        if (track->standing[i].is_used && !track->standing[i].is_silent)
            findings_add(findings, &track->standing[i].finding);
}
