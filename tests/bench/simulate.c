/* Runs the detector over simulated histories, for detection.py.
 *
 *     bench_simulate SEED HISTORIES RUNS STEP_AT DEGREE_STEP DURATION_STEP
 *     bench_simulate < VALUES
 *
 * The first writes a struct record for each run, taking the kernels in turn. The second takes one
 * series of durations and prints the index at which each regression begins. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "batch_reader.h"
#include "detector.h"
#include "hash.h"
#include "noise.h"
#include "profile.h"
#include "windows.h"

#define MIN_DURATION_NS 10000
#define MIN_WAVEFRONTS 10000
#define KINDS NOISY_KINDS

struct record {
    float value[KINDS];  /* like for like: the logarithm of the run over the whole recording */
    float blamed[KINDS]; /* the first bad run of a regression that this one opened; else -1 */
    float missed;        /* runs just before it whose windows did not catch the kernel */
};

static struct profile windows[WINDOW_COUNT], whole;
static uint64_t seed;

static bool is_counted(const struct profile_kernel *kernel)
{
    struct evidence total = profile_total(kernel);
    const double *sums = total.sums;
    return exp(sums[EVIDENCE_LOG_NS] / sums[EVIDENCE_TIMED]) >= MIN_DURATION_NS &&
           (sums[EVIDENCE_WORK] + sums[EVIDENCE_CONFLICTS]) / sums[EVIDENCE_MEASURED] >=
               MIN_WAVEFRONTS;
}

static void resample(const struct profile_kernel *like, struct evidence_list *run)
{
    run->count = 0;
    for (int i = 0; i < WINDOW_COUNT; i++) {
        const struct profile_kernel *kernel = profile_find(
            &windows[(int)(noise_uniform(&seed) * WINDOW_COUNT)], like->stem, like->identity);
        for (size_t shape = 0; kernel && shape < kernel->shapes.count; shape++)
            require(evidence_list_add(run, &kernel->shapes.items[shape]), "out of memory");
    }
    evidence_list_sort(run);
}

static void perturb(struct evidence_list *run, const double factors[KINDS])
{
    for (size_t i = 0; i < run->count; i++) {
        double *sums = run->items[i].sums, work = sums[EVIDENCE_WORK];
        sums[EVIDENCE_CONFLICTS] =
            fmax(0, (work + sums[EVIDENCE_CONFLICTS]) * factors[KIND_CONFLICTS] - work);
        sums[EVIDENCE_LOG_NS] += sums[EVIDENCE_TIMED] * log(factors[KIND_DURATION]);
    }
}

/* The other methods get the mix of shapes taken out too, and by the true levels. */
static void set_values(struct record *record, const struct evidence_list *run,
                       const struct evidence_list *truth)
{
    double actual[KINDS] = {0}, expected[KINDS] = {0};
    const struct evidence *like = truth->items;
    for (size_t i = 0; i < run->count; i++) {
        while (like->key != run->items[i].key)
            like++;
        const double *sums = run->items[i].sums, *all = like->sums;
        double work = sums[EVIDENCE_WORK], timed = sums[EVIDENCE_TIMED];
        if (work > 0) {
            actual[KIND_CONFLICTS] += work + sums[EVIDENCE_CONFLICTS];
            expected[KIND_CONFLICTS] += work * (1 + all[EVIDENCE_CONFLICTS] / all[EVIDENCE_WORK]);
        }
        if (timed > 0) {
            actual[KIND_DURATION] += timed * exp(sums[EVIDENCE_LOG_NS] / timed);
            expected[KIND_DURATION] += timed * exp(all[EVIDENCE_LOG_NS] / all[EVIDENCE_TIMED]);
        }
    }
    for (int kind = 0; kind < KINDS; kind++)
        record->value[kind] = (float)log(actual[kind] / expected[kind]);
}

/* Each kind goes alone, so that a finding of one hides none of the other. */
static float step(struct lineage *lineage, enum regression_kind kind,
                  const struct evidence_list *run, int64_t index)
{
    struct findings findings = {0};
    struct lineage_rules rules = {default_thresholds, .is_across_runs = true};
    rules.thresholds.of[!kind] = INFINITY;
    struct observation observation = {
        .place = {.run_id = index + 1, .time_ns = index}, run->items, run->count};
    lineage_list_standing(lineage, &findings);
    size_t old_count = findings.count;
    lineage_step(lineage, &rules, &observation, &findings);
    lineage_list_standing(lineage, &findings);
    float blamed = -1;
    for (size_t i = old_count; i < findings.count; i++) {
        size_t at = 0;
        while (at < old_count && findings.items[at].first.run_id != findings.items[i].first.run_id)
            at++;
        blamed = at < old_count ? blamed : (float)findings.items[i].first.time_ns;
    }
    free(findings.items);
    return blamed;
}

static void simulate_history(const struct profile_kernel *kernel, int64_t runs, int64_t step_at,
                             const double steps[KINDS])
{
    struct lineage lineages[KINDS] = {0};
    struct evidence_list run = {0};
    for (int64_t index = 0; index < runs; index++) {
        struct record record = {0};
        for (resample(kernel, &run); run.count == 0; resample(kernel, &run))
            record.missed++;
        double factors[KINDS];
        for (int kind = 0; kind < KINDS; kind++)
            factors[kind] = noise_factor(&seed, kind) * (index >= step_at ? 1 + steps[kind] : 1);
        perturb(&run, factors);
        set_values(&record, &run, &kernel->shapes);
        for (enum regression_kind kind = 0; kind < KINDS; kind++)
            record.blamed[kind] = step(&lineages[kind], kind, &run, index);
        fwrite(&record, sizeof record, 1, stdout);
    }
    for (int kind = 0; kind < KINDS; kind++)
        lineage_free(&lineages[kind]);
    free(run.items);
}

static void simulate(char **arguments)
{
    struct batch *batches[WINDOW_COUNT];
    windows_read(TEST_DATA "/gpt2", batches);
    for (int i = 0; i < WINDOW_COUNT; i++) {
        require(profile_add_batch(&windows[i], batches[i]) && profile_add_batch(&whole, batches[i]),
                "out of memory");
        batch_read_free(batches[i]);
        profile_finish(&windows[i]);
    }
    profile_finish(&whole);
    seed = hash_mix(strtoull(arguments[0], NULL, 10));
    const double steps[KINDS] = {strtod(arguments[4], NULL), strtod(arguments[5], NULL)};
    for (long long left = strtoll(arguments[1], NULL, 10), turn = 0; left > 0; turn++) {
        const struct profile_kernel *kernel = &whole.kernels[(size_t)turn % whole.kernel_count];
        if (!is_counted(kernel))
            continue;
        simulate_history(kernel, strtoll(arguments[2], NULL, 10), strtoll(arguments[3], NULL, 10),
                         steps);
        left--;
    }
}

static void judge_series(void)
{
    static struct lineage lineage;
    char line[64];
    for (int64_t index = 0; fgets(line, sizeof line, stdin); index++) {
        struct evidence item = {
            .sums = {[EVIDENCE_TIMED] = 1, [EVIDENCE_LOG_NS] = log(strtod(line, NULL))}};
        float blamed = step(&lineage, KIND_DURATION, &(struct evidence_list){&item, 1, 1}, index);
        if (blamed >= 0)
            printf("%.0f\n", blamed);
    }
}

int main(int count, char **arguments)
{
    require(count == 1 || count == 7, "see the top of simulate.c, or run detection.py");
    if (count == 7)
        simulate(arguments + 1);
    else
        judge_series();
    return fflush(stdout) == 0 ? 0 : 2;
}
