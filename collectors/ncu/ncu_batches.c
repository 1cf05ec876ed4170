/* A batch's id depends on what is hashed and on where one batch ends and the next begins. If either
 * changes, a file that was imported before would be stored a second time. */
#include "ncu_batches.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "hash.h"
#include "ncu_fields.h"
#include "ncu_launches.h"
#include "times.h"

#define MAX_LAUNCHES 10000
#define MAX_SYMBOL_BYTES (2 * 1024 * 1024) /* of one batch; escapes may make six times as many */
#define MAX_CLOCK_MHZ 100000
#define COUNT_SETS 16

struct surveying {
    const struct ncu_listener *listener;
    struct ncu_survey *survey;
    size_t launches_by_counts[COUNT_SETS];
};

/* The batch that is being filled. */
struct maker {
    const struct ncu_listener *listener;
    struct batch batch;
    const char *given_gpu_model;
    uint64_t id_hash;
    size_t batch_number;
    uint64_t hash;
    char gpu_model[BATCH_MAX_TEXT_BYTES + 1];
    char host[BATCH_MAX_TEXT_BYTES + 1];
    uint64_t source_hash;
    struct batch_launch launches[MAX_LAUNCHES];
    struct batch_kernel kernels[MAX_LAUNCHES];
    struct map places; /* of each kernel in `kernels`; holds their symbols */
    size_t symbol_bytes;
    double cycles, clocked_ns;
    double top_clock_mhz;
    bool has_impossible;
    size_t aborted_launches; /* in the whole file */
};

static uint64_t hash_counts(uint64_t hash, const int64_t *counts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = hash_mix(hash ^ (uint64_t)counts[i]) + i;
    return hash;
}

static uint64_t hash_kernel(uint64_t hash, const struct batch_kernel *kernel)
{
    hash = hash_counts(hash_text(hash, kernel->symbol), kernel->grid, 3);
    return hash_counts(hash_counts(hash, kernel->block, 3), &kernel->shared_bytes, 1);
}

/* Nsight Compute calls every local machine 127.0.0.1. */
static const char *host_of(const struct ncu_launch *launch)
{
    bool is_local =
        strcmp(launch->host, "127.0.0.1") == 0 || strcmp(launch->host, "localhost") == 0;
    return is_local ? "" : launch->host;
}

static uint64_t hash_source(uint64_t hash, const struct ncu_launch *launch)
{
    return hash_counts(hash_text(hash_text(hash, launch->gpu_model), host_of(launch)), &launch->sms,
                       1);
}

/* The process id tells two runs with equal counts apart. */
static uint64_t hash_launch(uint64_t hash, const struct ncu_launch *launch)
{
    int64_t process_id = strtoll(launch->process_id, NULL, 10);
    hash = hash_counts(hash_kernel(hash_source(hash, launch), &launch->kernel), &process_id, 1);
    return hash_counts(hash, launch->row.cells, COLUMN_ALL_WAVEFRONTS + 1);
}

/* Nsight Compute runs a kernel several times to read all counters. If the kernel varies, it can
 * report more conflicts than wavefronts. */
static bool drop_impossible(struct batch_launch *row)
{
    bool has_dropped = false;
    for (enum batch_column part; (part = columns_find_impossible(row->cells)); has_dropped = true)
        row->cells[part] = row->cells[batch_columns[part].part_of] = NOT_MEASURED;
    return has_dropped;
}

/* "2026-Feb-20 23:32:21", with no zone: this machine's is the best guess. */
static int64_t parse_time(const char *text)
{
    struct tm parts = {.tm_isdst = -1};
    const char *end = strptime(text, "%Y-%b-%d %H:%M:%S", &parts);
    time_t seconds = end && !*end ? mktime(&parts) : -1;
    return seconds > 0 && seconds < INT64_MAX / SECOND_NS ? seconds * SECOND_NS : NOT_MEASURED;
}

/* A bit for each of the four load and store counters that the row has. */
static size_t count_set_of(const struct batch_launch *row)
{
    size_t set = 0;
    for (int column = COLUMN_LOAD_CONFLICTS; column <= COLUMN_STORE_WAVEFRONTS; column++)
        set = set << 1 | (row->cells[column] != NOT_MEASURED);
    return set;
}

static bool survey_launch(void *context, const struct ncu_launch *launch, struct failure *failure)
{
    (void)failure;
    struct surveying *surveying = context;
    struct ncu_survey *survey = surveying->survey;
    struct batch_launch row = launch->row;
    if (launch->is_aborted) {
        survey->aborted_launches++;
        return true;
    }
    if (survey->launches++ == 0) {
        const char *after_id = *launch->process == '[' ? strstr(launch->process, "] ") : NULL;
        snprintf(survey->process, sizeof survey->process, "%s",
                 after_id ? after_id + 2 : launch->process);
        survey->time_ns = parse_time(launch->time);
    }
    survey->hash = hash_launch(survey->hash, launch);
    surveying->launches_by_counts[count_set_of(&row)]++;
    survey->may_be_cut |= launch->may_be_cut;
    survey->lacks_gpu_model |= !*launch->gpu_model;
    survey->has_loss |=
        launch->sms > 0 && launch->kernel.grid[0] > 0 &&
        row.cells[COLUMN_DURATION_NS] != NOT_MEASURED &&
        (row.cells[COLUMN_CYCLES] > 0 || launch->clock_hz > 0 || launch->top_clock_khz > 0);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        enum batch_column wavefronts = batch_columns[column].part_of;
        bool has_conflicts = wavefronts && ncu_field_is_traffic(NCU_COLUMN(column)) &&
                             row.cells[column] != NOT_MEASURED;
        survey->has_conflicts |= has_conflicts;
        survey->has_degree |= has_conflicts && row.cells[wavefronts] != NOT_MEASURED;
    }
    survey->impossible_launches += drop_impossible(&row);
    surveying->listener->take_launch(surveying->listener->context);
    return true;
}

bool ncu_survey(struct text_file *file, char decimal_mark, const struct ncu_listener *listener,
                struct ncu_survey *survey, struct failure *failure)
{
    *survey = (struct ncu_survey){.decimal_mark = decimal_mark, .hash = HASH_START};
    if (!decimal_mark)
        survey->decimal_mark = ncu_launches_decimal_mark(file);
    struct surveying surveying = {.listener = listener, .survey = survey};
    if (!ncu_launches_read(file, survey->decimal_mark, survey_launch, &surveying, failure))
        return false;
    size_t fullest = 0;
    for (size_t set = 0; set < COUNT_SETS; set++)
        fullest |= surveying.launches_by_counts[set] > 0 ? set : 0;
    survey->partial_launches = survey->launches - surveying.launches_by_counts[fullest];
    if (survey->launches == 0 && survey->aborted_launches > 0)
        return FAIL(
            failure,
            "Nsight Compute could profile none of its launches; see the errors that it printed");
    return survey->launches > 0 || FAIL(failure, "its table has no launches");
}

static void empty(struct maker *maker)
{
    map_free(&maker->places);
    maker->batch.kernel_count = maker->batch.launch_count = maker->symbol_bytes = 0;
    maker->cycles = maker->clocked_ns = 0;
    maker->has_impossible = false;
}

/* By default Nsight Compute holds a GPU at its base clock, so use the rated clock only as a last
 * resort. */
static double clock_mhz_of(const struct maker *maker)
{
    double mhz = maker->clocked_ns > 0 ? round(maker->cycles / maker->clocked_ns * 1e3)
                                       : maker->top_clock_mhz;
    return mhz > 0 && mhz <= MAX_CLOCK_MHZ ? mhz : NAN;
}

static bool flush(struct maker *maker, struct failure *failure)
{
    static const struct batch_problem impossible = {
        "impossible_counts", "launches with more conflicts than wavefronts were left unmeasured"};
    char id[BATCH_MAX_ID_BYTES], aborted[96];
    snprintf(id, sizeof id, "ncu-%016" PRIx64 "-%zu", maker->id_hash, maker->batch_number++);
    struct batch batch = maker->batch;
    batch.id = id;
    batch.source.clock_mhz = clock_mhz_of(maker);
    struct batch_problem problems[2];
    batch.problems = problems;
    if (maker->has_impossible)
        problems[batch.problem_count++] = impossible;
    snprintf(aborted, sizeof aborted, "Nsight Compute could not profile %zu of the file's launches",
             maker->aborted_launches);
    if (maker->aborted_launches > 0)
        problems[batch.problem_count++] = (struct batch_problem){"not_profiled", aborted};
    bool is_taken = maker->listener->take_batch(maker->listener->context, &batch, failure);
    empty(maker);
    return is_taken;
}

static void begin_batch(struct maker *maker, const struct ncu_launch *launch)
{
    const char *model = *launch->gpu_model ? launch->gpu_model : maker->given_gpu_model;
    char major[4], minor[2] = "0";
    if (model)
        snprintf(maker->gpu_model, sizeof maker->gpu_model, "%s", model);
    else if (sscanf(launch->capability, "%3[0-9]%*[.,]%1[0-9]", major, minor) > 0)
        snprintf(maker->gpu_model, sizeof maker->gpu_model, "compute capability %s.%s", major,
                 minor);
    else
        snprintf(maker->gpu_model, sizeof maker->gpu_model, "unknown GPU");
    snprintf(maker->host, sizeof maker->host, "%s", host_of(launch));
    maker->batch.source = (struct batch_source){.host = *maker->host ? maker->host : NULL,
                                                .rank = NOT_MEASURED,
                                                .gpu_model = maker->gpu_model,
                                                .sms = launch->sms};
    maker->batch.columns = COLUMN_BIT(COLUMN_KERNEL);
    maker->source_hash = hash_source(HASH_START, launch);
    maker->top_clock_mhz = (double)launch->top_clock_khz / 1e3;
}

/* NOT_MEASURED without memory. */
static int64_t place_of(struct maker *maker, const struct batch_kernel *kernel)
{
    bool is_new;
    int64_t *place = map_add(&maker->places, batch_kernel_key(kernel), sizeof *place, &is_new);
    if (place && is_new) {
        *place = (int64_t)maker->batch.kernel_count++;
        maker->kernels[*place] = *kernel;
        maker->kernels[*place].symbol = map_key_of(place).text;
        maker->symbol_bytes += strlen(kernel->symbol);
    }
    return place ? *place : NOT_MEASURED;
}

static void add_to_clock(struct maker *maker, const struct ncu_launch *launch)
{
    double duration_ns = (double)launch->row.cells[COLUMN_DURATION_NS];
    double cycles = launch->row.cells[COLUMN_CYCLES] > 0
                        ? (double)launch->row.cells[COLUMN_CYCLES]
                        : (double)launch->clock_hz * duration_ns / 1e9;
    if (duration_ns > 0 && cycles > 0) {
        maker->cycles += cycles;
        maker->clocked_ns += duration_ns;
    }
}

static bool add_launch(void *context, const struct ncu_launch *launch, struct failure *failure)
{
    struct maker *maker = context;
    struct batch *batch = &maker->batch;
    if (launch->is_aborted)
        return true;
    bool is_full = batch->launch_count == MAX_LAUNCHES || maker->symbol_bytes >= MAX_SYMBOL_BYTES;
    if (batch->launch_count > 0 &&
        (is_full || maker->source_hash != hash_source(HASH_START, launch)) &&
        !flush(maker, failure))
        return false;
    if (batch->launch_count == 0)
        begin_batch(maker, launch);

    struct batch_launch *row = &maker->launches[batch->launch_count++];
    *row = launch->row;
    if ((row->cells[COLUMN_KERNEL] = place_of(maker, &launch->kernel)) == NOT_MEASURED)
        return FAIL(failure, "out of memory");
    maker->has_impossible |= drop_impossible(row);
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (row->cells[column] != NOT_MEASURED)
            batch->columns |= COLUMN_BIT(column);
    add_to_clock(maker, launch);
    maker->hash = hash_launch(maker->hash, launch);
    maker->listener->take_launch(maker->listener->context);
    return true;
}

bool ncu_make_batches(struct text_file *file, const struct ncu_survey *survey,
                      const struct ncu_options *options, const struct ncu_listener *listener,
                      struct failure *failure)
{
    struct maker *maker = calloc(1, sizeof *maker);
    if (!maker)
        return FAIL(failure, "out of memory");
    maker->listener = listener;
    maker->given_gpu_model = options->gpu_model;
    maker->hash = HASH_START;
    maker->aborted_launches = survey->aborted_launches;
    maker->id_hash =
        hash_mix(hash_text(hash_text(survey->hash, options->run.workload), options->run.id));
    char run_id[BATCH_MAX_ID_BYTES];
    snprintf(run_id, sizeof run_id, "ncu-%016" PRIx64, maker->id_hash);
    maker->batch = (struct batch){.time_ns = options->time_ns,
                                  .method = METHOD_IMPORTED,
                                  .run = options->run,
                                  .kernels = maker->kernels,
                                  .launches = maker->launches};
    if (!options->run.id)
        maker->batch.run.id = run_id;

    bool is_made = ncu_launches_read(file, survey->decimal_mark, add_launch, maker, failure) &&
                   (maker->hash == survey->hash || FAIL(failure, "it changed while it was read")) &&
                   flush(maker, failure);
    empty(maker);
    free(maker);
    return is_made;
}
