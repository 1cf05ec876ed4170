#include "share.h"

#include <math.h>
#include <string.h>

#include "hash.h"
#include "track.h"

#define JUMP_SHARE 0.05 /* needs no second run */
#define GENERATION_RUNS 32
#define SET_PROBES 3
#define SET_BITS (64 * COUNT_OF(((struct kernel_set *)0)->bits))
#define LEAST_NOISE 0.001

static uint64_t probe(int64_t key, int number)
{
    return (hash_mix((uint64_t)key) >> (16 * number)) % SET_BITS;
}

static void set_add_key(struct kernel_set *set, int64_t key)
{
    for (int i = 0; i < SET_PROBES; i++)
        set->bits[probe(key, i) / 64] |= UINT64_C(1) << (probe(key, i) % 64);
}

/* The inverted key says that it may use shared memory: one that begins to counts as new. */
static void set_add(struct kernel_set *set, const struct evidence *kernel)
{
    bool may_use_shared =
        kernel->sums[EVIDENCE_LAUNCHES] > 0 || kernel->sums[EVIDENCE_MEASURED] == 0;
    set_add_key(set, kernel->key);
    if (may_use_shared)
        set_add_key(set, ~kernel->key);
    if (may_use_shared && kernel->variant != 0)
        set_add_key(set, kernel->variant);
}

static bool set_has_key(const struct kernel_set *set, int64_t key)
{
    for (int i = 0; i < SET_PROBES; i++)
        if (!(set->bits[probe(key, i) / 64] >> (probe(key, i) % 64) & 1))
            return false;
    return true;
}

/* Traffic other than loads and stores proves nothing, as few windows count it. */
static bool set_has(const struct kernel_set *set, const struct evidence *kernel)
{
    bool uses_shared =
        kernel->sums[EVIDENCE_LAUNCHES] > 0 && !FAMILY_COUNTS_ALL_TRAFFIC(kernel->family);
    return set_has_key(set, uses_shared ? ~kernel->key : kernel->key) ||
           (kernel->variant != 0 && set_has_key(set, kernel->variant));
}

static bool is_culprit(const struct share_track *track, const struct evidence *kernel)
{
    for (size_t mark = 0; mark < SHARE_MARKS; mark++)
        if (track->standing[mark].is_used && set_has(&track->standing[mark].culprits, kernel))
            return true;
    return false;
}

static bool is_new(const struct share_track *track, const struct evidence *kernel)
{
    return !set_has(&track->known[0], kernel) && !set_has(&track->known[1], kernel) &&
           !is_culprit(track, kernel);
}

bool share_add_stem(struct evidence_list *kernels, int64_t stem, const struct evidence_list *shapes)
{
    struct observation all = {.items = shapes->items, .count = shapes->count};
    size_t count = 0;
    for (size_t at = 0; at < all.count; at += observation_span(&all, at))
        count++;
    if (!ARRAY_RESERVE(kernels->items, kernels->capacity, kernels->count + count + 1))
        return false;
    for (size_t at = 0; at < all.count; at += observation_span(&all, at)) {
        struct evidence total = observation_total(
            &(struct observation){.items = all.items + at, .count = observation_span(&all, at)});
        uint64_t alias =
            hash_mix(hash_mix((uint64_t)stem ^ count) ^ (uint64_t)VARIANT_BLOCK(total.variant));
        total.variant = (int64_t)hash_mix(alias ^ (uint64_t)lround(fmax(evidence_size(&total), 0)));
        total.key = total.kernel;
        kernels->items[kernels->count++] = total;
    }
    return true;
}

struct share_view share_assess(const struct share_track *track,
                               const struct observation *observation)
{
    double bases[METHOD_COUNT] = {0}, basis = 0, lost = 0, new_lost = 0;
    struct share_view view = {.normal = NAN, .share = NAN, .rise = NAN};
    for (size_t i = 0; i < observation->count; i++) {
        const struct evidence *kernel = &observation->items[i];
        bases[FAMILY_METHOD(kernel->family)] += kernel->sums[EVIDENCE_LOST_BASIS_NS];
        basis += kernel->sums[EVIDENCE_LOST_BASIS_NS];
        lost += kernel->sums[EVIDENCE_LOST_NS];
        new_lost += is_new(track, kernel) ? kernel->sums[EVIDENCE_LOST_NS] : 0;
    }
    for (int method = 1; method < METHOD_COUNT; method++)
        view.method = bases[method] > bases[view.method] ? method : view.method;
    struct share_level level = track->levels[view.method];
    if (basis > 0)
        view.share = lost / basis;
    if (basis > 0 && level.count > 0) {
        view.normal =
            median_of(level.shares, level.count < SHARE_MEMORY ? level.count : SHARE_MEMORY);
        view.rise = fmin(view.share - view.normal, new_lost / basis);
    }
    return view;
}

static void end_standing(struct share_standing *standing, struct place resolved, int64_t time_ns,
                         struct findings *ended)
{
    standing->finding.resolved = resolved;
    standing->finding.ended_ns = time_ns;
    findings_add(ended, &standing->finding);
    memset(standing, 0, sizeof *standing);
}

/* The share is back, or the kernels that raised it no longer do. */
static bool recovers(struct share_standing *standing, double threshold,
                     const struct observation *observation, const struct share_view *view)
{
    double lost = 0, basis = observation_total(observation).sums[EVIDENCE_LOST_BASIS_NS];
    for (size_t i = 0; i < observation->count; i++)
        if (set_has(&standing->culprits, &observation->items[i]))
            lost += observation->items[i].sums[EVIDENCE_LOST_NS];
    if (fmin(view->share - standing->finding.before, lost / basis) >= threshold / 2) {
        standing->good_streak = 0;
        return false;
    }
    if (standing->good_streak++ == 0)
        standing->first_good = observation->place;
    return standing->good_streak >= TRACK_STREAK || standing->finding.cost >= JUMP_SHARE;
}

static void open_pending(struct share_track *track, int64_t time_ns, struct findings *ended)
{
    struct share_standing *place = track->standing;
    for (size_t mark = 1; mark < SHARE_MARKS && place->is_used; mark++)
        if (!track->standing[mark].is_used ||
            track->standing[mark].finding.changed_ns < place->finding.changed_ns)
            place = &track->standing[mark];
    if (place->is_used)
        end_standing(place, (struct place){0}, time_ns, ended);
    *place = track->pending;
}

/* Returns whether the rise is now certain. */
static bool extend_pending(struct share_track *track, const struct observation *observation,
                           const struct share_view *view)
{
    struct share_standing *pending = &track->pending;
    if (track->streak++ == 0)
        *pending = (struct share_standing){
            .is_used = true,
            .method = view->method,
            .finding = {.kind = KIND_WORKLOAD,
                        .first = observation->place,
                        .last_good = track->levels[view->method].last,
                        .ended_ns = -1,
                        .before = view->normal},
        };
    pending->finding.changed_ns = observation->place.time_ns;
    pending->finding.after = view->share;
    pending->finding.cost = view->rise;
    pending->finding.confidence = confidence_in(view->rise, fmax(LEAST_NOISE, view->normal / 10));
    for (size_t i = 0; i < observation->count; i++)
        if (is_new(track, &observation->items[i]))
            set_add(&pending->culprits, &observation->items[i]);
    return track->streak >= TRACK_STREAK || view->rise >= JUMP_SHARE;
}

static void learn(struct share_track *track, const struct observation *observation,
                  const struct share_view *view)
{
    struct share_level *level = &track->levels[view->method];
    struct kernel_set *known = &track->known[track->runs / GENERATION_RUNS % 2];
    if (track->runs++ % GENERATION_RUNS == 0)
        memset(known, 0, sizeof *known);
    for (size_t i = 0; i < observation->count; i++)
        if (!is_culprit(track, &observation->items[i]))
            set_add(known, &observation->items[i]);
    level->shares[level->count++ % SHARE_MEMORY] = view->share;
    level->last = observation->place;
    track->streak = 0;
}

void share_step(struct share_track *track, double threshold, const struct observation *observation,
                struct findings *ended)
{
    struct share_view view = share_assess(track, observation);
    int64_t time_ns = observation->place.time_ns;
    if (isnan(view.share))
        return;
    bool has_moved = false;
    for (size_t mark = 0; mark < SHARE_MARKS; mark++) {
        struct share_standing *standing = &track->standing[mark];
        if (standing->is_used && standing->method == view.method &&
            recovers(standing, threshold, observation, &view)) {
            end_standing(standing, standing->first_good, time_ns, ended);
            has_moved = true;
        }
    }
    if (view.rise >= threshold) {
        if (!extend_pending(track, observation, &view))
            return;
        open_pending(track, time_ns, ended);
        has_moved = true;
    }
    if (has_moved)
        track->levels[view.method].count = 0;
    learn(track, observation, &view);
}
