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

/* Overwrites the values. */
static double deviation_of(double *values, size_t count)
{
    double middle = median_of(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - middle);
    return DEVIATIONS_A_MEDIAN * median_of(values, count);
}

/* Where the levels keep rising, they are spread by that. The steps between them are not. */
static double noise_of(const struct time_track *track)
{
    double levels[TIME_MEMORY], steps[TIME_MEMORY - 1];
    size_t count = copy_levels(track, levels);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        steps[i] =
            levels[(track->count + i + 1) % TIME_MEMORY] - levels[(track->count + i) % TIME_MEMORY];
    double trend = median_of(steps, COUNT_OF(steps)),
           of_steps = deviation_of(steps, COUNT_OF(steps));
    return count == TIME_MEMORY && trend > of_steps ? of_steps : deviation_of(levels, count);
}

static void learn(struct time_track *track)
{
    double levels[TIME_MEMORY];
    track->levels[track->count++ % TIME_MEMORY] = track->level;
    double middle = median_of(levels, copy_levels(track, levels));
    bool may_be_creep = track->halfway.run_id != 0 && track->count > TIME_MEMORY / 2 + 1;
    track->normal = track->count <= SETTLED_RUNS && !may_be_creep ? middle : track->normal;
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

/* The creep that the pending rise goes on from, or NULL. */
static struct time_standing *find_creep(struct time_track *track)
{
    for (struct time_standing *each = track->standing; each < track->standing + TIME_MARKS; each++)
        if (each->is_used && each->finding.is_gradual && track->pending.finding.is_gradual &&
            each->level == track->pending.normal)
            return each;
    return NULL;
}

static void open_pending(struct time_track *track, struct place place, double noise,
                         struct findings *ended)
{
    struct time_standing *mark = find_creep(track);
    if (mark) {
        mark->level = track->pending.level;
    } else {
        mark = track->standing;
        /* With no room, the one that is nearest to this gives way, and stays as it is. */
        for (struct time_standing *each = mark; each < track->standing + TIME_MARKS; each++)
            mark = mark->is_used && (!each->is_used || each->level > mark->level) ? each : mark;
        end_standing(mark, (struct place){0}, place.time_ns, ended);
        *mark = track->pending;
    }
    double rise = mark->level - mark->normal;
    mark->finding.after = exp(rise);
    mark->finding.cost = 1 - exp(-rise);
    mark->finding.confidence = confidence_in(rise, noise);
    mark->finding.changed_ns = place.time_ns;
    track->halfway = (struct place){0};
    /* A normal level that settled anew would follow the rest of a creep. */
    bool stays = mark->finding.is_gradual && track->count >= TIME_MEMORY;
    track->count = stays ? SETTLED_RUNS + track->count % TIME_MEMORY : 0;
    track->normal = mark->level;
    learn(track);
}

static void count_bad_run(struct time_track *track, struct place last, double threshold,
                          double noise, const struct time_link *link, struct findings *ended)
{
    struct time_standing *pending = &track->pending;
    double rise = track->level - track->normal;
    bool is_gradual = log1p(link->change) < rise / 2;
    if (track->streak++ == 0)
        *pending = (struct time_standing){
            .is_used = true,
            .is_silent = link->of_one_kernel >= OWN_SHARE * expm1(rise),
            .normal = track->normal,
            .finding = {KIND_TIME, is_gradual ? track->halfway : track->last,
                        is_gradual ? track->before_halfway : last, .ended_ns = -1, .before = 1,
                        .like_for_like = true, .is_gradual = is_gradual}};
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
    if (step < log1p(threshold) / 2) {
        track->halfway = (struct place){0};
    } else if (track->halfway.run_id == 0) {
        track->halfway = place;
        track->before_halfway = last;
    }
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
