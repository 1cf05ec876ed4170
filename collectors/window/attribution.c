#include "attribution.h"

#include <math.h>
#include <stdlib.h>

#include "split.h"

/* The most that a launch's summed doubt may amount to. */
#define DEGREE_TOLERANCE 0.02
#define COUNT_TOLERANCE 0.08

/* Of a sample's wavefronts. */
#define NEGLIGIBLE_SHARE 0.002

/* Of a launch cut by the window's edge, fewer samples than this say little about the whole. */
#define FEWEST_SAMPLES_OF_CUT 4

/* This close to a launch's recorded ends, the GPU may be idle anyway. */
#define IDLE_ENDS_NS 2000

/* Traffic over time, from samples that belong to one launch or kernel alone. */
struct rate_samples {
    struct traffic traffic;
    double ns;
};

struct tally {
    size_t first, end; /* the samples it touches */
    struct rate_samples own;
    enum rate_source source;
    struct traffic rate, total, uncertain;
    double misplaced;
};

struct work {
    const struct sample *samples;
    size_t sample_count;
    const struct launch *launches;
    size_t launch_count;
    struct tally *tallies;         /* one a launch */
    struct rate_samples *siblings; /* one a kernel */
    uint32_t *crowd;               /* one a sample: launches with shared memory that touch it */
    size_t *listed;                /* one a sample: where its launches start in `touching` */
    uint32_t *touching;
};

static struct traffic traffic_of(const struct sample *sample)
{
    const int64_t *counts = sample->counts;
    return (struct traffic){{
        [LOAD_NEEDED] = (double)(counts[LOAD_WAVEFRONTS] - counts[LOAD_CONFLICTS]),
        [LOAD_EXCESS] = (double)counts[LOAD_CONFLICTS],
        [STORE_NEEDED] = (double)(counts[STORE_WAVEFRONTS] - counts[STORE_CONFLICTS]),
        [STORE_EXCESS] = (double)counts[STORE_CONFLICTS],
    }};
}

static int64_t wavefronts_of(const struct sample *sample)
{
    return sample->counts[LOAD_WAVEFRONTS] + sample->counts[STORE_WAVEFRONTS];
}

static int64_t overlap_ns(const struct launch *launch, int64_t start_ns, int64_t end_ns)
{
    int64_t from_ns = launch->start_ns > start_ns ? launch->start_ns : start_ns;
    int64_t until_ns = launch->end_ns < end_ns ? launch->end_ns : end_ns;
    return until_ns > from_ns ? until_ns - from_ns : 0;
}

static size_t samples_ended_by(const struct work *work, int64_t time_ns)
{
    size_t low = 0, high = work->sample_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (work->samples[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A launch needs no slack at its end: its traffic stops about that long before its record does. */
static void find_samples(struct work *work, size_t index)
{
    const struct launch *launch = &work->launches[index];
    struct tally *tally = &work->tallies[index];
    tally->first = samples_ended_by(work, launch->start_ns - CLOCK_SLACK_NS);
    tally->end = samples_ended_by(work, launch->end_ns);
    if (tally->end < work->sample_count && work->samples[tally->end].start_ns < launch->end_ns)
        tally->end++;
    for (size_t i = tally->first; launch->uses_shared && i < tally->end; i++)
        work->crowd[i]++;
}

static bool list_touching(struct work *work)
{
    size_t total = 0;
    for (size_t i = 0; i < work->sample_count; i++)
        work->listed[i] = total += work->crowd[i];
    work->touching = calloc(total + 1, sizeof *work->touching);
    if (!work->touching)
        return false;
    for (size_t index = work->launch_count; index-- > 0;) {
        const struct tally *tally = &work->tallies[index];
        for (size_t i = tally->first; work->launches[index].uses_shared && i < tally->end; i++)
            work->touching[--work->listed[i]] = (uint32_t)index;
    }
    return true;
}

static bool needs_split(const struct work *work, size_t sample)
{
    return work->crowd[sample] > 1 && wavefronts_of(&work->samples[sample]) > 0;
}

/* Whether next to all of a sample's traffic must be that of launch `index`. */
static bool is_own(const struct work *work, size_t sample_index, size_t index)
{
    const struct sample *sample = &work->samples[sample_index];
    if (!needs_split(work, sample_index))
        return true;
    if (work->crowd[sample_index] > SPLIT_MAX_CLAIMS)
        return false;
    double others = 0;
    for (size_t i = 0; i < work->crowd[sample_index]; i++) {
        size_t other = work->touching[work->listed[sample_index] + i];
        if (other == index)
            continue;
        if (work->tallies[other].source == RATE_UNKNOWN)
            return false;
        others += traffic_wavefronts(&work->tallies[other].rate) *
                  (double)(sample->end_ns - sample->start_ns);
    }
    return others <= NEGLIGIBLE_SHARE * (double)wavefronts_of(sample);
}

/* A launch is idle at its ends, so its own samples show its rate only if one of them
 * lies inside it, or if they cover all of it. */
static struct rate_samples own_samples(const struct work *work, size_t index)
{
    const struct launch *launch = &work->launches[index];
    const struct tally *tally = &work->tallies[index];
    struct rate_samples own = {0};
    bool has_inner = false;
    for (size_t i = tally->first; launch->uses_shared && i < tally->end; i++) {
        const struct sample *sample = &work->samples[i];
        if (!is_own(work, i, index))
            continue;
        struct traffic traffic = traffic_of(sample);
        traffic_add(&own.traffic, &traffic, 1);
        own.ns += (double)overlap_ns(launch, sample->start_ns, sample->end_ns);
        has_inner |= sample->start_ns >= launch->start_ns && sample->end_ns <= launch->end_ns;
    }
    bool is_whole = own.ns >= (double)(launch->end_ns - launch->start_ns);
    return has_inner || is_whole ? own : (struct rate_samples){0};
}

static void set_rate(struct tally *tally, const struct rate_samples *siblings)
{
    const struct rate_samples *samples = tally->own.ns > 0 ? &tally->own : siblings;
    if (samples->ns <= 0)
        return;
    tally->source = tally->own.ns > 0 ? RATE_OWN : RATE_OF_SIBLINGS;
    for (int kind = 0; kind < TRAFFIC_KINDS; kind++)
        tally->rate.of[kind] = fmax(samples->traffic.of[kind], 0) / samples->ns;
}

/* Learns the rates of launches that have none of their own yet. */
static void learn_rates(struct work *work)
{
    for (size_t i = 0; i < work->launch_count; i++) {
        struct tally *tally = &work->tallies[i];
        struct rate_samples *siblings = &work->siblings[work->launches[i].kernel];
        if (tally->source == RATE_OWN)
            continue;
        tally->own = own_samples(work, i);
        traffic_add(&siblings->traffic, &tally->own.traffic, 1);
        siblings->ns += tally->own.ns;
    }
    for (size_t i = 0; i < work->launch_count; i++)
        set_rate(&work->tallies[i], &work->siblings[work->launches[i].kernel]);
}

static void doubt_sample(struct work *work, size_t sample, const struct traffic *traffic)
{
    for (size_t i = 0; i < work->crowd[sample]; i++)
        traffic_add(&work->tallies[work->touching[work->listed[sample] + i]].uncertain, traffic, 1);
}

static void share_out(struct work *work, size_t sample_index)
{
    const struct sample *sample = &work->samples[sample_index];
    const uint32_t *touching = &work->touching[work->listed[sample_index]];
    size_t count = work->crowd[sample_index];
    struct traffic counted = traffic_of(sample);
    if (count == 1)
        traffic_add(&work->tallies[touching[0]].total, &counted, 1);
    if (!needs_split(work, sample_index))
        return;
    if (count > SPLIT_MAX_CLAIMS) {
        doubt_sample(work, sample_index, &counted);
        return;
    }
    struct claim claims[SPLIT_MAX_CLAIMS];
    for (size_t i = 0; i < count; i++) {
        const struct launch *launch = &work->launches[touching[i]];
        claims[i] = (struct claim){
            .start_ns = launch->start_ns,
            .end_ns = launch->end_ns,
            .overlap_ns = (double)overlap_ns(launch, sample->start_ns, sample->end_ns),
            .source = work->tallies[touching[i]].source,
            .rate = work->tallies[touching[i]].rate,
        };
    }
    split_sample(&counted, claims, count);
    for (size_t i = 0; i < count; i++) {
        struct tally *tally = &work->tallies[touching[i]];
        traffic_add(&tally->total, &claims[i].share, 1);
        traffic_add(&tally->uncertain, &claims[i].uncertain, 1);
        tally->misplaced += claims[i].misplaced;
    }
}

/* Traffic that no launch accounts for comes from a kernel that left no record: one queued before
 * tracing began, or another process's. Walking from each gap in direction `step`, this assumes
 * that what filled the gap's last two samples goes on until the next gap, and that what was only
 * in its last one reaches a single sample further. */
static void doubt_strangers(struct work *work, int step)
{
    struct traffic last = {0}, lasting = {0};
    bool in_gap = false;
    for (size_t walked = 0; walked < work->sample_count; walked++) {
        size_t i = step > 0 ? walked : work->sample_count - 1 - walked;
        if (work->crowd[i] > 0) {
            doubt_sample(work, i, in_gap ? &last : &lasting);
            in_gap = false;
            continue;
        }
        struct traffic traffic = traffic_of(&work->samples[i]);
        for (int kind = 0; kind < TRAFFIC_KINDS; kind++) {
            traffic.of[kind] = fmax(traffic.of[kind], 0);
            lasting.of[kind] = fmin(traffic.of[kind], in_gap ? last.of[kind] : lasting.of[kind]);
        }
        last = traffic;
        in_gap = true;
    }
}

static bool is_trusted(const struct tally *tally)
{
    const double *total = tally->total.of, *uncertain = tally->uncertain.of;
    double wavefronts = traffic_wavefronts(&tally->total);
    double doubt = traffic_wavefronts(&tally->uncertain) + tally->misplaced;
    if (wavefronts <= 0)
        return doubt <= 0;
    /* The degree is 1 + excess / needed. */
    double needed = total[LOAD_NEEDED] + total[STORE_NEEDED];
    double needed_error = (uncertain[LOAD_NEEDED] + uncertain[STORE_NEEDED]) / needed;
    double degree_error =
        (uncertain[LOAD_EXCESS] + uncertain[STORE_EXCESS] + (wavefronts - needed) * needed_error) /
        wavefronts;
    return needed > 0 && degree_error <= DEGREE_TOLERANCE && doubt <= COUNT_TOLERANCE * wavefronts;
}

/* Chips that do not count context switches show one as an idle spell in the middle of a launch. */
static bool shows_preemption(const struct sample *sample, const struct launch *launch)
{
    return sample->switch_cycles > 0 || (3 * sample->idle_cycles > sample->cycles &&
                                         sample->start_ns > launch->start_ns + IDLE_ENDS_NS &&
                                         sample->end_ns < launch->end_ns - IDLE_ENDS_NS);
}

static enum outcome judge(const struct work *work, size_t index, int64_t covered_ns)
{
    const struct launch *launch = &work->launches[index];
    const struct tally *tally = &work->tallies[index];
    if (covered_ns == 0)
        return OUTCOME_OUTSIDE;
    for (size_t i = tally->first; i < tally->end; i++)
        if (shows_preemption(&work->samples[i], launch))
            return OUTCOME_PREEMPTED;
    if (!launch->uses_shared)
        return OUTCOME_MEASURED;
    bool is_cut = covered_ns < launch->end_ns - launch->start_ns;
    if (is_cut && tally->end - tally->first < FEWEST_SAMPLES_OF_CUT)
        return OUTCOME_BLURRED;
    return is_trusted(tally) ? OUTCOME_MEASURED : OUTCOME_BLURRED;
}

static struct attribution conclude(const struct work *work, size_t index)
{
    struct attribution result = {
        .covered_ns = overlap_ns(&work->launches[index], work->samples[0].start_ns,
                                 work->samples[work->sample_count - 1].end_ns),
        .counts = {NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED},
    };
    result.outcome = judge(work, index, result.covered_ns);
    if (result.outcome != OUTCOME_MEASURED)
        return result;
    int64_t rounded[TRAFFIC_KINDS];
    for (int kind = 0; kind < TRAFFIC_KINDS; kind++)
        rounded[kind] = llround(fmax(work->tallies[index].total.of[kind], 0));
    result.counts[LOAD_CONFLICTS] = rounded[LOAD_EXCESS];
    result.counts[STORE_CONFLICTS] = rounded[STORE_EXCESS];
    result.counts[LOAD_WAVEFRONTS] = rounded[LOAD_NEEDED] + rounded[LOAD_EXCESS];
    result.counts[STORE_WAVEFRONTS] = rounded[STORE_NEEDED] + rounded[STORE_EXCESS];
    return result;
}

static bool attribute(struct work *work, struct attribution *results)
{
    for (size_t i = 0; i < work->launch_count; i++)
        find_samples(work, i);
    if (!list_touching(work))
        return false;
    /* The first round finds the quiet launches, and the second those that they overlap. */
    learn_rates(work);
    learn_rates(work);
    for (size_t i = 0; i < work->sample_count; i++)
        share_out(work, i);
    doubt_strangers(work, +1);
    doubt_strangers(work, -1);
    for (size_t i = 0; i < work->launch_count; i++)
        results[i] = conclude(work, i);
    return true;
}

bool attribute_samples(const struct sample *samples, size_t sample_count, const struct trace *trace,
                       struct attribution *results)
{
    struct work work = {
        .samples = samples,
        .sample_count = sample_count,
        .launches = trace->launches,
        .launch_count = trace->launch_count,
        .tallies = calloc(trace->launch_count + 1, sizeof *work.tallies),
        .siblings = calloc(trace->kernel_count + 1, sizeof *work.siblings),
        .crowd = calloc(sample_count, sizeof *work.crowd),
        .listed = calloc(sample_count, sizeof *work.listed),
    };
    bool done =
        work.tallies && work.siblings && work.crowd && work.listed && attribute(&work, results);
    free(work.tallies);
    free(work.siblings);
    free(work.crowd);
    free(work.listed);
    free(work.touching);
    return done;
}
