/* False alarms and planted steps in histories such as clusters send, through the daemon's own
 * store. docs/regressions.md explains the output. Exits 1 if a target is missed.
 *
 *     bench_histories FOLDER SEED KERNEL_RUNS STEPS [HISTORY]
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hash.h"
#include "noise.h"
#include "replay.h"
#include "windows.h"

#define MAX_FALSE_ALARMS 0.5 /* in 10,000 kernel-runs */
#define LEAST_FOUND 0.95
#define STEP 1.1
#define WITHIN_RUNS 3

/* Steps count in kernels of this size. */
#define MIN_DURATION_NS 10000
#define MIN_WAVEFRONTS 10000

#define SWEEP_RUNS 4
#define IMPROVED_AT 5 /* the commit from which the reruns' job is better */

struct kind {
    const char *name;
    int calm_runs, runs_before_step;
    int turns; /* runs from one of a configuration to its next */
    void (*plan)(struct run_plan *plan, int run, uint64_t *seed);
};

static void plan_renames(struct run_plan *plan, int run, uint64_t *seed)
{
    (void)run;
    plan->recording = "compiled-base";
    plan->renumbered_by = (int)(noise_uniform(seed) * 5);
}

static void plan_server(struct run_plan *plan, int run, uint64_t *seed)
{
    (void)run, (void)seed;
    plan->recording = "serving-base";
}

static void plan_new_grids(struct run_plan *plan, int run, uint64_t *seed)
{
    (void)run, (void)seed;
    plan->has_new_grids = true;
}

/* Two tiles that a label tells apart, each at two batch sizes that nothing does. */
static void plan_sweeps(struct run_plan *plan, int run, uint64_t *seed)
{
    (void)seed;
    plan->commit = run / SWEEP_RUNS;
    plan->label = run % 2 ? "32" : "16";
    plan->level = run % 2 ? 1.5 : 1;
    plan->recording = run % SWEEP_RUNS < 2 ? "gpt-base" : "gpt-half-batch";
}

static void plan_reruns(struct run_plan *plan, int run, uint64_t *seed)
{
    if (run > IMPROVED_AT + 1 && run % 3 == 0 && plan->step == 1)
        plan->commit = 1 + 3 * (int)(noise_uniform(seed) * (run - 1) / 3);
    plan->level = plan->commit < IMPROVED_AT ? 1.5 : 1;
}

static void plan_services(struct run_plan *plan, int run, uint64_t *seed)
{
    (void)run, (void)seed;
    plan->hours = 12;
    plan->windows = 4;
}

static void plan_hourly(struct run_plan *plan, int run, uint64_t *seed)
{
    (void)run, (void)seed;
    plan->hours = 24;
    plan->windows = 1;
}

static const struct kind kinds[] = {
    {"renames", 100, 20, 1, plan_renames},
    {"a-server's-shapes", 100, 20, 1, plan_server},
    {"grids-that-never-repeat", 100, 20, 1, plan_new_grids},
    {"sweeps", 100, 24, SWEEP_RUNS, plan_sweeps},
    {"reruns", 100, 20, 1, plan_reruns},
    {"services", 20, 4, 1, plan_services},
    {"one-window-an-hour", 20, 4, 1, plan_hourly},
};

struct bench {
    const char *folder;
    uint64_t seed;
    char path[PATH_MAX];
    struct daemon daemon;
    struct history history;
};

static void begin_history(struct bench *bench)
{
    struct failure failure;
    snprintf(bench->path, sizeof bench->path, "%s/histories-%d.db", bench->folder, (int)getpid());
    bench->daemon = (struct daemon){.options = store_unlimited};
    bench->daemon.options.prompt_burst = INT32_MAX; /* never busy */
    bench->daemon.options.run_quota = 0;
    require(daemon_open(&bench->daemon, bench->path, NULL, &failure), failure.message);
    bench->history = (struct history){&bench->daemon, "job", .seed = hash_mix(++bench->seed)};
}

static void end_history(struct bench *bench)
{
    daemon_close(&bench->daemon);
    map_free(&bench->history.kernels);
    require(unlink(bench->path) == 0, "cannot remove the database");
}

/* Returns by how much its names were renumbered. */
static int add_run(struct bench *bench, const struct kind *kind, double step)
{
    int run = bench->history.runs;
    struct run_plan plan = {"gpt-base", 1, WINDOW_COUNT, run, .level = 1, .step = step};
    kind->plan(&plan, run, &bench->history.seed);
    replay_run(&bench->history, &plan);
    return plan.renumbered_by;
}

static int64_t count(struct bench *bench, const char *sql, const struct sql_value *values)
{
    struct failure failure;
    struct database *reader = store_begin_read(bench->daemon.store, (struct give_up){0});
    int64_t result = database_integer(reader, sql, values);
    require(store_end_read(bench->daemon.store, reader, &failure) == STORE_OK, failure.message);
    return result;
}

/* Of any kind, and whether or not they were withdrawn later. */
static double count_false_alarms(struct bench *bench, const struct kind *kind, int64_t kernel_runs)
{
    int64_t done = 0, alarms = 0;
    while (done < kernel_runs) {
        begin_history(bench);
        while (bench->history.runs < kind->calm_runs)
            add_run(bench, kind, 1);
        done += bench->history.kernel_runs;
        alarms += count(bench, "SELECT count(*) FROM regressions", NULL);
        end_history(bench);
    }
    return 10000 * (double)alarms / (double)done;
}

struct score {
    double steps, found;
    double seen_steps, seen_found; /* in kernels whose counters each of the runs caught */
};

static bool is_open(struct bench *bench, const char *recorded, int renumbered_by)
{
    char *symbol = replay_symbol(recorded, renumbered_by);
    bool is_found = count(bench,
                          "SELECT 1 FROM regressions JOIN kernel_symbols USING (kernel_id)"
                          " JOIN symbols ON symbols.id = symbol_id"
                          " WHERE symbol = ?1 AND kind = 'conflicts' AND state = 'open'",
                          VALUES(symbol));
    free(symbol);
    return is_found;
}

/* In a sweep, one configuration takes the step. */
static void plant_steps(struct bench *bench, const struct kind *kind, struct score *score)
{
    int renumbered_by = 0;
    begin_history(bench);
    while (bench->history.runs < kind->runs_before_step)
        add_run(bench, kind, 1);
    for (int i = 0; i <= (WITHIN_RUNS - 1) * kind->turns; i++)
        renumbered_by = add_run(bench, kind, i % kind->turns == 0 ? STEP : 1);
    const struct replayed_kernel *kernel;
    MAP_FOR_EACH (kernel, &bench->history.kernels) {
        if (!kernel->is_stepped || !(kernel->duration_ns / kernel->launches >= MIN_DURATION_NS) ||
            kernel->wavefronts / kernel->launches < MIN_WAVEFRONTS)
            continue;
        bool is_found = is_open(bench, map_key_of(kernel).text, renumbered_by);
        score->steps++;
        score->found += is_found;
        score->seen_steps += kernel->stepped_runs == WITHIN_RUNS;
        score->seen_found += is_found && kernel->stepped_runs == WITHIN_RUNS;
    }
    end_history(bench);
}

int main(int argument_count, char **arguments)
{
    require(argument_count == 5 || argument_count == 6, "see the top of histories.c");
    bool holds = true;
    printf("%-26s%14s%9s%30s\n", "History", "false alarms", "found", "with runs that missed it");
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (argument_count == 6 && strcmp(arguments[5], kind->name) != 0)
            continue;
        struct bench bench = {arguments[1],
                              .seed = hash_text(strtoull(arguments[2], NULL, 10), kind->name)};
        double alarms = count_false_alarms(&bench, kind, strtoll(arguments[3], NULL, 10));
        struct score score = {0};
        while (score.seen_steps < strtod(arguments[4], NULL))
            plant_steps(&bench, kind, &score);
        double found = score.seen_found / score.seen_steps;
        printf("%-26s%14.2f%8.1f%%%29.1f%%\n", kind->name, alarms, 100 * found,
               100 * score.found / score.steps);
        fflush(stdout);
        holds &= alarms <= MAX_FALSE_ALARMS && found >= LEAST_FOUND;
    }
    return holds ? 0 : 1;
}
