#include "replay.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "detection.h"
#include "hash.h"
#include "noise.h"
#include "recording.h"
#include "text.h"
#include "times.h"
#include "windows.h"

#define START_NS (20000 * DAY_NS)
#define STEPPED_SHARE 0.4

char *replay_symbol(const char *recorded, int renumbered_by)
{
    const char *tail = strrchr(recorded, '_');
    int64_t number;
    char *symbol;
    bool is_numbered = renumbered_by != 0 && tail && text_parse_count(tail + 1, &number);
    require(is_numbered ? asprintf(&symbol, "%.*s_%d", (int)(tail - recorded), recorded,
                                   (int)number + renumbered_by) > 0
                        : (symbol = strdup(recorded)) != NULL,
            "out of memory");
    return symbol;
}

static struct replayed_kernel *meet_kernel(struct history *history, const char *symbol)
{
    bool is_new;
    struct replayed_kernel *kernel =
        map_add(&history->kernels, MAP_TEXT(symbol), sizeof *kernel, &is_new);
    require(kernel, "out of memory");
    if (is_new)
        kernel->is_stepped = noise_uniform(&history->seed) < STEPPED_SHARE;
    history->kernel_runs += kernel->last_run != history->runs;
    kernel->last_run = history->runs;
    if (kernel->noise_hour != history->hours)
        for (int kind = 0; kind < NOISY_KINDS; kind++)
            kernel->noise[kind] = noise_factor(&history->seed, kind);
    kernel->noise_hour = history->hours;
    return kernel;
}

static void scale_degree(int64_t *cells, enum batch_column conflicts, enum batch_column wavefronts,
                         double factor)
{
    if (cells[conflicts] == NOT_MEASURED || cells[wavefronts] == NOT_MEASURED)
        return;
    int64_t work = cells[wavefronts] - cells[conflicts];
    cells[conflicts] = llround(fmax(0, (double)cells[wavefronts] * factor - (double)work));
    cells[wavefronts] = work + cells[conflicts];
}

static void change_launch(const struct history *history, const struct run_plan *plan,
                          struct replayed_kernel *kernel, int64_t *cells)
{
    if (cells[COLUMN_LOAD_WAVEFRONTS] != NOT_MEASURED) {
        kernel->launches++;
        kernel->duration_ns += (double)cells[COLUMN_DURATION_NS];
        kernel->wavefronts +=
            (double)(cells[COLUMN_LOAD_WAVEFRONTS] + cells[COLUMN_STORE_WAVEFRONTS]);
        kernel->stepped_runs += plan->step > 1 && kernel->counted_run != history->runs;
        kernel->counted_run = history->runs;
    }
    double factor =
        plan->level * kernel->noise[KIND_CONFLICTS] * (kernel->is_stepped ? plan->step : 1);
    scale_degree(cells, COLUMN_LOAD_CONFLICTS, COLUMN_LOAD_WAVEFRONTS, factor);
    scale_degree(cells, COLUMN_STORE_CONFLICTS, COLUMN_STORE_WAVEFRONTS, factor);
    scale_degree(cells, COLUMN_ALL_CONFLICTS, COLUMN_ALL_WAVEFRONTS, factor);
    const enum batch_column times[] = {COLUMN_DURATION_NS, COLUMN_MEASURED_NS};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (cells[times[i]] != NOT_MEASURED)
            cells[times[i]] = llround((double)cells[times[i]] * kernel->noise[KIND_DURATION]);
}

static void store_window(struct history *history, const struct run_plan *plan, struct batch batch)
{
    struct batch_kernel *kernels = calloc(batch.kernel_count + 1, sizeof *kernels);
    struct replayed_kernel **met = calloc(batch.kernel_count + 1, sizeof(void *));
    struct batch_launch *launches = calloc(batch.launch_count + 1, sizeof *launches);
    require(kernels && met && launches, "out of memory");
    for (size_t i = 0; i < batch.kernel_count; i++) {
        kernels[i] = batch.kernels[i];
        met[i] = meet_kernel(history, kernels[i].symbol);
        kernels[i].symbol = replay_symbol(kernels[i].symbol, plan->renumbered_by);
        /* A multiple of the multiprocessors stays one. */
        kernels[i].grid[2] += plan->has_new_grids ? history->runs : 0;
    }
    for (size_t i = 0; i < batch.launch_count; i++) {
        launches[i] = batch.launches[i];
        change_launch(history, plan, met[launches[i].cells[COLUMN_KERNEL]], launches[i].cells);
    }
    batch.kernels = kernels;
    batch.launches = launches;
    bool is_duplicate;
    struct failure failure;
    require(ingest_batch(&history->daemon->ingest, &batch, NULL, batch.time_ns, &is_duplicate,
                         &failure) == STORE_OK,
            failure.message);
    for (size_t i = 0; i < batch.kernel_count; i++)
        free((char *)kernels[i].symbol);
    free(kernels);
    free(met);
    free(launches);
}

void replay_run(struct history *history, const struct run_plan *plan)
{
    const struct recording *recording = recording_named(plan->recording);
    char run[16], commit[16], id[96];
    struct batch_label label = {"tile", plan->label};
    snprintf(run, sizeof run, "r%d", ++history->runs);
    snprintf(commit, sizeof commit, "c%d", plan->commit);
    for (int hour = 0; hour < plan->hours; hour++) {
        history->hours++;
        for (int i = 0; i < plan->windows; i++) {
            size_t drawn = (size_t)(noise_uniform(&history->seed) * (double)recording->count);
            struct batch batch = *recording->windows[drawn];
            snprintf(id, sizeof id, "%s-%d", history->workload, history->hours * 100 + i);
            batch.id = id;
            batch.run = (struct batch_run){run, history->workload, .commit = commit,
                                           .labels = &label, .label_count = plan->label != NULL};
            batch.time_ns = START_NS + history->hours * HOUR_NS + i * MINUTE_NS;
            store_window(history, plan, batch);
        }
    }
    struct failure failure;
    require(folding_do_urgent(history->daemon->ingest.folding, &failure) == STORE_OK,
            failure.message);
    for (struct judging_round round = {0}; !round.is_over;)
        require(detection_judge(history->daemon->store, &round, START_NS, SECOND_NS, &failure) ==
                    STORE_OK,
                failure.message);
}
