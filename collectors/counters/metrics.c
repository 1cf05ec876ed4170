#include "metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"
#include "window.h"

#define SAMPLED(name, member)                                                                      \
    {                                                                                              \
        name, offsetof(struct sample, member)                                                      \
    }
#define RANGED(name, member)                                                                       \
    {                                                                                              \
        name, offsetof(struct range, member)                                                       \
    }
#define CYCLES SAMPLED("gpc__cycles_elapsed.max", cycles)
#define SWITCHES SAMPLED("gpu__gr_cycles_active_cmd_ctxsw.sum", switch_cycles)
#define ATOMICS RANGED("smsp__inst_executed_op_shared_atom.sum", atomics)

#define FOR(purpose) (1U << METRICS_##purpose)

struct metric_set {
    const char *name;
    unsigned purposes;
    enum column_pass pass;
    struct {
        const char *name;
        size_t offset; /* of its place in a sample or a range */
    } aids[METRICS_MOST_AIDS];
    bool counts_active_cycles; /* in the place of the idle ones, which follow from them */
};

static const struct metric_set sets[] = {
    {.name = "loads and stores",
     .purposes = FOR(SAMPLE_BEST),
     .pass = PASS_SAMPLED_LOADS_AND_STORES,
     .aids = {CYCLES, SWITCHES}},
    {.name = "all traffic",
     .purposes = FOR(SAMPLE_BEST) | FOR(SAMPLE_ALL_TRAFFIC),
     .pass = PASS_SAMPLED_ALL_TRAFFIC,
     .aids = {CYCLES, SWITCHES}},
    {.name = "all traffic, with idling for context switches",
     .purposes = FOR(SAMPLE_BEST) | FOR(SAMPLE_ALL_TRAFFIC) | FOR(SAMPLE_OLDEST),
     .pass = PASS_SAMPLED_ALL_TRAFFIC,
     .aids = {CYCLES, SAMPLED("sm__cycles_active.max", idle_cycles)},
     .counts_active_cycles = true},
    {.name = "loads and stores, noting atomics and cp.async",
     .purposes = FOR(RANGE_LOADS_AND_STORES),
     .pass = PASS_EXACT_LOADS_AND_STORES,
     .aids = {ATOMICS, RANGED("smsp__inst_executed_op_ldgsts.sum", async_copies)}},
    {.name = "loads and stores, noting atomics",
     .purposes = FOR(RANGE_LOADS_AND_STORES),
     .pass = PASS_EXACT_LOADS_AND_STORES,
     .aids = {ATOMICS}},
    {.name = "all traffic", .purposes = FOR(RANGE_ALL_TRAFFIC), .pass = PASS_EXACT_ALL_TRAFFIC},
};

/* Each call is made twice: for the image's size, and to fill it. They fail while another program
 * holds the counters, and the chip's name then has to do. */
static uint8_t *ask_sampling_availability(const struct vendor *vendor, int device)
{
    CUPTI_PARAMETERS(CUpti_PmSampling_GetCounterAvailability_Params, ask,
                     .deviceIndex = (size_t)device);
    if (vendor->cuptiPmSamplingGetCounterAvailability(&ask) == CUPTI_SUCCESS &&
        (ask.pCounterAvailabilityImage = calloc(1, ask.counterAvailabilityImageSize)) &&
        vendor->cuptiPmSamplingGetCounterAvailability(&ask) == CUPTI_SUCCESS)
        return ask.pCounterAvailabilityImage;
    free(ask.pCounterAvailabilityImage);
    return NULL;
}

static uint8_t *ask_range_availability(const struct vendor *vendor)
{
    CUPTI_PARAMETERS(CUpti_Profiler_GetCounterAvailability_Params, ask, .ctx = NULL);
    if (vendor->cuptiProfilerGetCounterAvailability(&ask) == CUPTI_SUCCESS &&
        (ask.pCounterAvailabilityImage = calloc(1, ask.counterAvailabilityImageSize)) &&
        vendor->cuptiProfilerGetCounterAvailability(&ask) == CUPTI_SUCCESS)
        return ask.pCounterAvailabilityImage;
    free(ask.pCounterAvailabilityImage);
    return NULL;
}

const char *metrics_chip_name(const struct vendor *vendor, int device, struct problem *problem)
{
    CUPTI_PARAMETERS(CUpti_Profiler_Initialize_Params, initialize, .pPriv = NULL);
    CUPTI_PARAMETERS(CUpti_Device_GetChipName_Params, chip, .deviceIndex = (size_t)device);
    if (!CUPTI_CALL(vendor, problem, cuptiProfilerInitialize, &initialize) ||
        !CUPTI_CALL(vendor, problem, cuptiDeviceGetChipName, &chip))
        return NULL;
    return chip.pChipName ? chip.pChipName : "an unnamed chip";
}

struct chip metrics_ask_chip(const struct vendor *vendor, int device, const char *name,
                             enum metrics_purpose purpose)
{
    struct chip chip = {.availability = purpose >= METRICS_RANGE_LOADS_AND_STORES
                                            ? ask_range_availability(vendor)
                                            : ask_sampling_availability(vendor, device)};
    text_copy(chip.name, sizeof chip.name, name);
    return chip;
}

static void add_metric(struct metrics *metrics, const char *name, size_t offset)
{
    metrics->names[metrics->count] = name;
    metrics->offsets[metrics->count++] = offset;
}

static void add_column(struct metrics *metrics, enum batch_column column)
{
    size_t offset = offsetof(struct range, row.cells) + column * sizeof(int64_t);
    bool is_sampled = metrics->set->pass & PASSES_SAMPLED;
    if (is_sampled && batch_columns[column].split == SPLIT_BY_TRAFFIC) {
        offset = offsetof(struct sample, counts) +
                 window_counter_of(metrics->counted, column) * sizeof(int64_t);
    } else if (is_sampled) {
        offset = offsetof(struct sample, cells) + column * sizeof(int64_t);
        metrics->columns_by_time |= COLUMN_BIT(column);
    }
    add_metric(metrics, batch_columns[column].metric, offset);
    if (batch_columns[column].divisor)
        add_metric(metrics, batch_columns[column].divisor, METRIC_DIVIDES);
}

/* The columns of a set that a chip may lack, and still have its conflicts measured. */
static uint32_t unit_columns(const struct metric_set *set)
{
    uint32_t columns = 0;
    for (enum batch_column column = 0; column < COLUMN_COUNT; column++)
        if ((batch_columns[column].passes & set->pass) &&
            batch_columns[column].split != SPLIT_BY_TRAFFIC && column != COLUMN_DURATION_NS &&
            column != COLUMN_CYCLES)
            columns |= COLUMN_BIT(column);
    return columns;
}

static void list_metrics(struct metrics *metrics, uint32_t left_out)
{
    const struct metric_set *set = metrics->set;
    for (enum batch_column column = 0; column < COLUMN_COUNT; column++)
        if ((batch_columns[column].passes & set->pass) && !(left_out & COLUMN_BIT(column)))
            add_column(metrics, column);
    for (size_t i = 0; i < METRICS_MOST_AIDS && set->aids[i].name; i++)
        add_metric(metrics, set->aids[i].name, set->aids[i].offset);
}

static bool make_config(struct metrics *metrics, const struct chip *chip, struct problem *problem)
{
    const struct vendor *vendor = metrics->vendor;
    bool is_for_ranges = metrics->set->pass & PASSES_EXACT;
    CUPTI_PARAMETERS(CUpti_Profiler_Host_Initialize_Params, host,
                     .profilerType = is_for_ranges ? CUPTI_PROFILER_TYPE_RANGE_PROFILER
                                                   : CUPTI_PROFILER_TYPE_PM_SAMPLING,
                     .pChipName = chip->name, .pCounterAvailabilityImage = chip->availability);
    if (vendor->cuptiProfilerHostInitialize(&host) != CUPTI_SUCCESS)
        return problem_set(problem, PROBLEM_GPU_UNSUPPORTED, chip->name);
    metrics->host = host.pHostObject;

    CUPTI_PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, .pHostObject = metrics->host,
                     .ppMetricNames = metrics->names, .numMetrics = metrics->count);
    if (vendor->cuptiProfilerHostConfigAddMetrics(&add) != CUPTI_SUCCESS)
        return problem_set(problem, PROBLEM_GPU_UNSUPPORTED, chip->name);

    CUPTI_PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, size,
                     .pHostObject = metrics->host);
    if (!CUPTI_CALL(vendor, problem, cuptiProfilerHostGetConfigImageSize, &size))
        return false;
    metrics->config_bytes = size.configImageSize;
    metrics->config = calloc(1, metrics->config_bytes);
    if (!metrics->config)
        return problem_set(problem, PROBLEM_WINDOW_LOST, "out of memory");

    CUPTI_PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, image, .pHostObject = metrics->host,
                     .configImageSize = metrics->config_bytes, .pConfigImage = metrics->config);
    CUPTI_PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses_Params, passes,
                     .configImageSize = metrics->config_bytes, .pConfigImage = metrics->config);
    if (!CUPTI_CALL(vendor, problem, cuptiProfilerHostGetConfigImage, &image) ||
        !CUPTI_CALL(vendor, problem, cuptiProfilerHostGetNumOfPasses, &passes))
        return false;
    return passes.numOfPasses == 1 || problem_set(problem, PROBLEM_GPU_UNSUPPORTED, chip->name);
}

/* Replaces `metrics` only if the chip can count `blank`'s set without the columns `left_out`. */
static bool try_set(struct metrics *metrics, struct metrics blank, const struct chip *chip,
                    uint32_t left_out, struct problem *problem)
{
    list_metrics(&blank, left_out);
    bool is_made = make_config(&blank, chip, problem);
    metrics_close(is_made ? metrics : &blank);
    if (is_made)
        *metrics = blank;
    return is_made;
}

static bool open_set(struct metrics *metrics, struct metrics blank, const struct chip *chip,
                     bool wants_units, struct problem *problem)
{
    uint32_t left_out = unit_columns(blank.set);
    if (wants_units && try_set(metrics, blank, chip, 0, problem))
        return true;
    if ((wants_units && problem->code != PROBLEM_GPU_UNSUPPORTED) ||
        !try_set(metrics, blank, chip, left_out, problem))
        return false;
    for (enum batch_column column = 0; wants_units && column < COLUMN_COUNT; column++)
        if ((left_out & COLUMN_BIT(column)) &&
            try_set(metrics, blank, chip, left_out & ~COLUMN_BIT(column), problem))
            left_out &= ~COLUMN_BIT(column);
    return true;
}

bool metrics_open(struct metrics *metrics, const struct vendor *vendor, const struct chip *chip,
                  enum metrics_purpose purpose, bool wants_units, struct problem *problem)
{
    *metrics = (struct metrics){0};
    for (const struct metric_set *set = sets; set < sets + COUNT_OF(sets); set++) {
        if (!(set->purposes >> purpose & 1))
            continue;
        struct metrics blank = {
            .vendor = vendor,
            .set = set,
            .set_name = set->name,
            .counted =
                set->pass & PASSES_ALL_TRAFFIC ? COUNTED_ALL_TRAFFIC : COUNTED_LOADS_AND_STORES,
            .has_timer = purpose != METRICS_SAMPLE_OLDEST && !text_starts_with(chip->name, "TU") &&
                         strcmp(chip->name, "GA100") != 0,
        };
        if (open_set(metrics, blank, chip, wants_units, problem))
            return true;
        if (problem->code != PROBLEM_GPU_UNSUPPORTED)
            return false;
    }
    return false;
}

void metrics_close(struct metrics *metrics)
{
    CUPTI_PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, host, .pHostObject = metrics->host);
    if (metrics->host)
        metrics->vendor->cuptiProfilerHostDeinitialize(&host);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that the pointer is cleared */
    free(metrics->config);
    *metrics = (struct metrics){0};
}

static bool evaluate_into(struct metrics *metrics, const uint8_t *image, size_t image_bytes,
                          size_t index, void *destination, struct problem *problem)
{
    double values[METRICS_MOST] = {0};
    CUPTI_PARAMETERS(
        CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluate, .pHostObject = metrics->host,
        .pCounterDataImage = image, .counterDataImageSize = image_bytes, .rangeIndex = index,
        .ppMetricNames = metrics->names, .numMetrics = metrics->count, .pMetricValues = values);
    if (!CUPTI_CALL(metrics->vendor, problem, cuptiProfilerHostEvaluateToGpuValues, &evaluate))
        return false;
    for (size_t i = metrics->count; i-- > 0;) {
        if (metrics->offsets[i] == METRIC_DIVIDES) {
            values[i - 1] /= values[i];
            continue;
        }
        /* A counter that the GPU withholds reads as NaN. */
        int64_t count = values[i] >= 0 && values[i] < 0x1p48 ? llround(values[i]) : NOT_MEASURED;
        memcpy((char *)destination + metrics->offsets[i], &count, sizeof count);
    }
    return true;
}

bool metrics_read_sample(struct metrics *metrics, const uint8_t *image, size_t image_bytes,
                         size_t index, struct sample *sample, struct problem *problem)
{
    if (!evaluate_into(metrics, image, image_bytes, index, sample, problem))
        return false;
    if (metrics->set->counts_active_cycles)
        sample->idle_cycles = sample->cycles - sample->idle_cycles;
    /* Cycles become time sample by sample, since the clock dips while tensor cores are busy. */
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (batch_columns[column].divisor && sample->cells[column] > 0)
            sample->cells[column] =
                sample->cycles > 0
                    ? llround((double)sample->cells[column] / (double)sample->cycles *
                              (double)(sample->end_ns - sample->start_ns))
                    : NOT_MEASURED;
    return true;
}

bool metrics_read_range(struct metrics *metrics, const uint8_t *image, size_t image_bytes,
                        size_t index, struct range *range, struct problem *problem)
{
    return evaluate_into(metrics, image, image_bytes, index, range, problem);
}
