#include "sass.h"

#include <stdlib.h>
#include <string.h>

#include "log.h"
#include "metrics.h"

enum {
    WAVEFRONTS,
    IDEAL_WAVEFRONTS,
    FIRST_OPTIONAL
};

/* The optional ones only tell what kind of instruction it is, and not every chip has them. */
static const struct {
    const char *name;
    enum batch_access access;
} metrics[SASS_METRICS] = {
    [WAVEFRONTS] = {"smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared", ACCESS_OTHER},
    [IDEAL_WAVEFRONTS] = {"smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal", ACCESS_OTHER},
    {"smsp__sass_inst_executed_op_shared_ld", ACCESS_LOAD},
    {"smsp__sass_inst_executed_op_shared_st", ACCESS_STORE},
    {"smsp__sass_inst_executed_op_shared_atom", ACCESS_ATOMIC},
    {"smsp__sass_inst_executed_op_ldsm", ACCESS_MATRIX},
    {"smsp__sass_inst_executed_op_shared_stsm", ACCESS_MATRIX},
    {"smsp__sass_inst_executed_op_ldgsts", ACCESS_COPY},
};

static bool configure(struct sass *sass, int device, struct problem *problem)
{
    const char *chip = metrics_chip_name(sass->vendor, device, problem);
    if (!chip)
        return false;
    CUpti_SassMetrics_Config configs[SASS_METRICS];
    size_t count = 0;
    for (size_t i = 0; i < SASS_METRICS; i++) {
        CUPTI_PARAMETERS(CUpti_SassMetrics_GetProperties_Params, found, .pChipName = chip,
                         .pMetricName = metrics[i].name);
        sass->has_metric[i] = sass->vendor->cuptiSassMetricsGetProperties(&found) == CUPTI_SUCCESS;
        sass->metric_ids[i] = found.metric.metricId;
        if (sass->has_metric[i])
            configs[count++] = (CUpti_SassMetrics_Config){
                found.metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
        else if (i < FIRST_OPTIONAL)
            return problem_set(problem, PROBLEM_GPU_UNSUPPORTED, chip);
        else
            log_line("%s has no %s", chip, metrics[i].name);
    }
    CUPTI_PARAMETERS(CUpti_SassMetricsSetConfig_Params, config, .numOfMetricConfig = count,
                     .pConfigs = configs, .deviceIndex = (uint32_t)device);
    return CUPTI_CALL(sass->vendor, problem, cuptiSassMetricsSetConfig, &config);
}

bool sass_start(struct sass *sass, CUcontext context, int device, struct problem *problem)
{
    CUPTI_PARAMETERS(CUpti_SassMetricsEnable_Params, enable, .ctx = context,
                     .enableLazyPatching = 1);
    sass->device = device;
    sass->is_configured = sass->is_configured || configure(sass, device, problem);
    if (sass->is_configured && CUPTI_CALL(sass->vendor, problem, cuptiSassMetricsEnable, &enable))
        sass->context = context;
    return sass->context != NULL;
}

void sass_stop(struct sass *sass)
{
    CUPTI_PARAMETERS(CUpti_SassMetricsDisable_Params, disable, .ctx = sass->context);
    if (sass->context)
        sass->vendor->cuptiSassMetricsDisable(&disable);
    /* Else CUPTI crashes the exit of a program that leaves its context alive, as Numba does. */
    CUPTI_PARAMETERS(CUpti_SassMetricsUnsetConfig_Params, unset,
                     .deviceIndex = (uint32_t)sass->device);
    if (sass->is_configured)
        sass->vendor->cuptiSassMetricsUnsetConfig(&unset);
    sass->is_configured = false;
    sass->context = NULL;
}

/* Functions go by name: before CUDA 13.1, every function's index is 0. */
static int by_instruction(const void *left_record, const void *right_record)
{
    const CUpti_SassMetrics_Data *left = left_record, *right = right_record;
    if (left->cubinCrc != right->cubinCrc)
        return left->cubinCrc < right->cubinCrc ? -1 : 1;
    int by_name = strcmp(left->functionName ? left->functionName : "",
                         right->functionName ? right->functionName : "");
    if (by_name != 0)
        return by_name;
    return (left->pcOffset > right->pcOffset) - (left->pcOffset < right->pcOffset);
}

static void add_value(const struct sass *sass, const CUpti_SassMetrics_InstanceValue *value,
                      struct sass_instruction *instruction)
{
    for (size_t i = 0; i < SASS_METRICS && value->value > 0; i++) {
        if (!sass->has_metric[i] || sass->metric_ids[i] != value->metricId)
            continue;
        if (i == WAVEFRONTS)
            instruction->wavefronts += (int64_t)value->value;
        else if (i == IDEAL_WAVEFRONTS)
            instruction->ideal_wavefronts += (int64_t)value->value;
        else if (metrics[i].access > instruction->access) /* the more particular kind */
            instruction->access = metrics[i].access;
    }
}

/* An instruction has a record for each metric. */
static bool visit_records(const struct sass *sass, const CUpti_SassMetricsFlushData_Params *flush,
                          sass_visitor *visit, void *context)
{
    CUpti_SassMetrics_Data *records = flush->pMetricsData;
    size_t count = flush->numOfPatchedInstructionRecords;
    qsort(records, count, sizeof *records, by_instruction);
    for (size_t first = 0, next = 0; first < count; first = next) {
        struct sass_instruction instruction = {.function = records[first].functionName,
                                               .checksum = records[first].cubinCrc,
                                               .offset = records[first].pcOffset};
        for (; next < count && by_instruction(&records[first], &records[next]) == 0; next++)
            for (size_t i = 0; i < flush->numOfInstances; i++)
                add_value(sass, &records[next].pInstanceValues[i], &instruction);
        if (instruction.function && instruction.wavefronts > 0 && !visit(context, &instruction))
            return false;
    }
    return true;
}

bool sass_fetch(struct sass *sass, sass_visitor *visit, void *context, struct problem *problem)
{
    const struct vendor *vendor = sass->vendor;
    CUPTI_PARAMETERS(CUpti_SassMetricsGetDataProperties_Params, held, .ctx = sass->context);
    vendor->cuCtxSynchronize();
    if (!CUPTI_CALL(vendor, problem, cuptiSassMetricsGetDataProperties, &held))
        return false;
    size_t count = held.numOfPatchedInstructionRecords, instances = held.numOfInstances;
    log_line("%zu instruction records of %zu values", count, instances);
    if (count == 0 || instances == 0)
        return true;
    CUpti_SassMetrics_Data *records = calloc(count, sizeof *records);
    CUpti_SassMetrics_InstanceValue *values = calloc(count, instances * sizeof *values);
    CUPTI_PARAMETERS(CUpti_SassMetricsFlushData_Params, flush, .ctx = sass->context,
                     .numOfPatchedInstructionRecords = count, .numOfInstances = instances,
                     .pMetricsData = records);
    for (size_t i = 0; records && values && i < count; i++)
        records[i] = (CUpti_SassMetrics_Data){.structSize = sizeof *records,
                                              .pInstanceValues = &values[i * instances]};
    problem_set(problem, PROBLEM_LAUNCHES_LOST, "out of memory");
    bool is_fetched = records && values &&
                      CUPTI_CALL(vendor, problem, cuptiSassMetricsFlushData, &flush) &&
                      visit_records(sass, &flush, visit, context);
    for (size_t i = 0; records && i < count; i++)
        free((char *)records[i].functionName);
    free(records);
    free(values);
    return is_fetched;
}
