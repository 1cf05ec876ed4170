#include "metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "batch.h"
#include "text.h"

#define CONFLICTS "l1tex__data_bank_conflicts_pipe_lsu_mem_shared"
#define WAVEFRONTS "l1tex__data_pipe_lsu_wavefronts_mem_shared"
#define SAMPLED(name, member)                                                                      \
    {                                                                                              \
        name, offsetof(struct sample, member)                                                      \
    }
#define RANGED(name, member)                                                                       \
    {                                                                                              \
        name, offsetof(struct range, member)                                                       \
    }

#define LOADS_AND_STORES(PLACE)                                                                    \
    PLACE(CONFLICTS "_op_ld.sum", counts[LOAD_CONFLICTS]),                                         \
        PLACE(CONFLICTS "_op_st.sum", counts[STORE_CONFLICTS]),                                    \
        PLACE(WAVEFRONTS "_op_ld.sum", counts[LOAD_WAVEFRONTS]),                                   \
        PLACE(WAVEFRONTS "_op_st.sum", counts[STORE_WAVEFRONTS]),                                  \
        PLACE("gpc__cycles_elapsed.max", cycles)
#define ALL_TRAFFIC(PLACE)                                                                         \
    PLACE(CONFLICTS ".sum", counts[LOAD_CONFLICTS]),                                               \
        PLACE(WAVEFRONTS ".sum", counts[LOAD_WAVEFRONTS]),                                         \
        PLACE("gpc__cycles_elapsed.max", cycles)
#define SWITCHES SAMPLED("gpu__gr_cycles_active_cmd_ctxsw.sum", switch_cycles)
#define TIME_AND_DRAM                                                                              \
    RANGED("gpu__time_duration.sum", duration_ns), RANGED("dram__bytes.sum", dram_bytes)
#define ATOMICS RANGED("smsp__inst_executed_op_shared_atom.sum", atomics)

#define FOR(purpose) (1U << METRICS_##purpose)

struct metric_set {
    const char *name;
    unsigned purposes;
    enum counted counted;
    struct {
        const char *name;
        size_t offset; /* of its place in a sample or a range */
    } metrics[METRICS_MOST];
    bool counts_active_cycles; /* in the place of the idle ones, which follow from them */
};

static const struct metric_set sets[] = {
    {.name = "loads and stores",
     .purposes = FOR(SAMPLE_BEST),
     .counted = COUNTED_LOADS_AND_STORES,
     .metrics = {LOADS_AND_STORES(SAMPLED), SWITCHES}},
    {.name = "all traffic",
     .purposes = FOR(SAMPLE_BEST) | FOR(SAMPLE_ALL_TRAFFIC),
     .counted = COUNTED_ALL_TRAFFIC,
     .metrics = {ALL_TRAFFIC(SAMPLED), SWITCHES}},
    {.name = "all traffic, with idling for context switches",
     .purposes = FOR(SAMPLE_BEST) | FOR(SAMPLE_ALL_TRAFFIC) | FOR(SAMPLE_OLDEST),
     .counted = COUNTED_ALL_TRAFFIC,
     .metrics = {ALL_TRAFFIC(SAMPLED), SAMPLED("sm__cycles_active.max", idle_cycles)},
     .counts_active_cycles = true},
    {.name = "loads and stores, noting atomics and cp.async",
     .purposes = FOR(RANGE_LOADS_AND_STORES),
     .counted = COUNTED_LOADS_AND_STORES,
     .metrics = {LOADS_AND_STORES(RANGED), TIME_AND_DRAM, ATOMICS,
                 RANGED("smsp__inst_executed_op_ldgsts.sum", async_copies)}},
    {.name = "loads and stores, noting atomics",
     .purposes = FOR(RANGE_LOADS_AND_STORES),
     .counted = COUNTED_LOADS_AND_STORES,
     .metrics = {LOADS_AND_STORES(RANGED), TIME_AND_DRAM, ATOMICS}},
    {.name = "all traffic",
     .purposes = FOR(RANGE_ALL_TRAFFIC),
     .counted = COUNTED_ALL_TRAFFIC,
     .metrics = {ALL_TRAFFIC(RANGED), TIME_AND_DRAM}},
};

const char *metrics_chip(const struct vendor *vendor, int device, struct problem *problem)
{
    CUPTI_PARAMETERS(CUpti_Profiler_Initialize_Params, initialize, .pPriv = NULL);
    CUPTI_PARAMETERS(CUpti_Device_GetChipName_Params, chip, .deviceIndex = (size_t)device);
    if (!CUPTI_CALL(vendor, problem, cuptiProfilerInitialize, &initialize) ||
        !CUPTI_CALL(vendor, problem, cuptiDeviceGetChipName, &chip))
        return NULL;
    return chip.pChipName ? chip.pChipName : "an unnamed chip";
}

static bool make_config(struct metrics *metrics, const char *chip, struct problem *problem)
{
    const struct vendor *vendor = metrics->vendor;
    bool is_for_ranges =
        metrics->set->purposes & (FOR(RANGE_LOADS_AND_STORES) | FOR(RANGE_ALL_TRAFFIC));
    CUPTI_PARAMETERS(CUpti_Profiler_Host_Initialize_Params, host,
                     .profilerType = is_for_ranges ? CUPTI_PROFILER_TYPE_RANGE_PROFILER
                                                   : CUPTI_PROFILER_TYPE_PM_SAMPLING,
                     .pChipName = chip);
    if (vendor->cuptiProfilerHostInitialize(&host) != CUPTI_SUCCESS)
        return problem_set(problem, PROBLEM_GPU_UNSUPPORTED, chip);
    metrics->host = host.pHostObject;

    CUPTI_PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, .pHostObject = metrics->host,
                     .ppMetricNames = metrics->names, .numMetrics = metrics->count);
    if (vendor->cuptiProfilerHostConfigAddMetrics(&add) != CUPTI_SUCCESS)
        return problem_set(problem, PROBLEM_GPU_UNSUPPORTED, chip);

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
    return passes.numOfPasses == 1 || problem_set(problem, PROBLEM_GPU_UNSUPPORTED, chip);
}

bool metrics_open(struct metrics *metrics, const struct vendor *vendor, const char *chip,
                  enum metrics_purpose purpose, struct problem *problem)
{
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        if (!(sets[i].purposes >> purpose & 1))
            continue;
        *metrics = (struct metrics){
            .vendor = vendor,
            .set = &sets[i],
            .set_name = sets[i].name,
            .counted = sets[i].counted,
            .has_timer = purpose != METRICS_SAMPLE_OLDEST && !text_starts_with(chip, "TU") &&
                         strcmp(chip, "GA100") != 0,
        };
        for (; metrics->count < METRICS_MOST && sets[i].metrics[metrics->count].name;
             metrics->count++)
            metrics->names[metrics->count] = sets[i].metrics[metrics->count].name;
        if (make_config(metrics, chip, problem))
            return true;
        metrics_close(metrics);
        if (problem->code != PROBLEM_GPU_UNSUPPORTED)
            break;
    }
    return false;
}

void metrics_close(struct metrics *metrics)
{
    CUPTI_PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, host, .pHostObject = metrics->host);
    if (metrics->host)
        metrics->vendor->cuptiProfilerHostDeinitialize(&host);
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
    for (size_t i = 0; i < metrics->count; i++) {
        /* A counter that the GPU withholds reads as NaN. */
        int64_t count = values[i] >= 0 && values[i] < 0x1p48 ? llround(values[i]) : NOT_MEASURED;
        memcpy((char *)destination + metrics->set->metrics[i].offset, &count, sizeof count);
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
    return true;
}

bool metrics_read_range(struct metrics *metrics, const uint8_t *image, size_t image_bytes,
                        size_t index, struct range *range, struct problem *problem)
{
    return evaluate_into(metrics, image, image_bytes, index, range, problem);
}
