/* Stands in for libcupti's SASS metrics and line tables. Every launch makes 100 clean stores at
 * offset 16 (line 1) and 100 loads at offset 32 (line 2), of one wavefront for each 32 threads.
 * A kernel named "unpatched" is never seen. */
#include <stdbool.h>

#include <cupti_pcsampling.h>
#include <cupti_sass_metrics.h>
#include <pthread.h>
#include <string.h>

#include "buffer.h"
#include "cupti_double.h"

#define MOST_FUNCTIONS 8

enum {
    WAVEFRONTS,
    IDEAL,
    LOADS,
    STORES,
    METRIC_COUNT
};
static const char *const endings[METRIC_COUNT] = {"_mem_shared", "_ideal", "_shared_ld",
                                                  "_shared_st"};

static bool is_configured, is_enabled, is_capturing;
static struct {
    const char *symbol;
    uint64_t requests, load_wavefronts;
} functions[MOST_FUNCTIONS];
static size_t function_count;

/* A graph's kernels count while the library's thread may be fetching. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void unlock(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&mutex);
}

#define LOCK_UNTIL_RETURN()                                                                        \
    __attribute__((cleanup(unlock), unused)) int lock = pthread_mutex_lock(&mutex)

void double_sass_note(const struct double_call *call)
{
    LOCK_UNTIL_RETURN();
    if (call->kind == CALL_BEGIN_CAPTURE || call->kind == CALL_END_CAPTURE)
        is_capturing = call->kind == CALL_BEGIN_CAPTURE;
    if (!double_setting("BANKWATCH_LINES", 0) || !is_enabled || !call->symbol ||
        strcmp(call->symbol, "unpatched") == 0 || is_capturing)
        return;
    size_t i = 0;
    while (i < function_count && strcmp(functions[i].symbol, call->symbol) != 0)
        i++;
    double_require(i < MOST_FUNCTIONS, "too many functions");
    function_count += i == function_count;
    functions[i].symbol = call->symbol;
    functions[i].requests += 100;
    functions[i].load_wavefronts += 100 * call->threads / 32;
}

CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params *parameters)
{
    MAYBE_FAIL();
    const char *end = parameters->pMetricName + strlen(parameters->pMetricName);
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        parameters->metric.metricId = i;
        if (strcmp(end - strlen(endings[i]), endings[i]) == 0)
            return CUPTI_SUCCESS;
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params *parameters)
{
    MAYBE_FAIL();
    (void)parameters;
    if (is_configured)
        return CUPTI_ERROR_INVALID_OPERATION;
    is_configured = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsUnsetConfig(CUpti_SassMetricsUnsetConfig_Params *parameters)
{
    (void)parameters;
    is_configured = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params *parameters)
{
    MAYBE_FAIL();
    LOCK_UNTIL_RETURN();
    double_require(is_configured && parameters->enableLazyPatching, "patching every kernel");
    is_enabled = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params *parameters)
{
    MAYBE_FAIL();
    LOCK_UNTIL_RETURN();
    (void)parameters;
    is_enabled = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params *parameters)
{
    MAYBE_FAIL();
    LOCK_UNTIL_RETURN();
    double_require(!is_capturing, "waiting for the GPU inside a capture");
    parameters->numOfPatchedInstructionRecords = function_count * 2 * METRIC_COUNT;
    parameters->numOfInstances = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params *parameters)
{
    MAYBE_FAIL();
    LOCK_UNTIL_RETURN();
    for (size_t i = 0; i < parameters->numOfPatchedInstructionRecords; i++) {
        CUpti_SassMetrics_Data *record = &parameters->pMetricsData[i];
        size_t function = i % function_count, is_load = i / function_count % 2,
               metric = i / function_count / 2;
        uint64_t value = functions[function].requests;
        if (metric == WAVEFRONTS && is_load)
            value = functions[function].load_wavefronts;
        else if (metric == (is_load ? STORES : LOADS))
            value = 0;
        record->cubinCrc = 5;
        record->functionIndex = 0; /* as before CUDA 13.1 */
        record->functionName = strdup(functions[function].symbol);
        record->pcOffset = is_load ? 32 : 16;
        record->pInstanceValues[0] = (CUpti_SassMetrics_InstanceValue){metric, value};
    }
    memset(functions, 0, sizeof functions);
    function_count = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *parameters)
{
    MAYBE_FAIL();
    parameters->cubinCrc = parameters->cubinSize;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetSassToSourceCorrelation(CUpti_GetSassToSourceCorrelationParams *parameters)
{
    MAYBE_FAIL();
    if (!double_setting("DOUBLE_NO_LINES", 0)) {
        parameters->lineNumber = (uint32_t)parameters->pcOffset / 16;
        parameters->fileName = strdup("kernel.cu");
        parameters->dirName = strdup("/src");
    }
    return CUPTI_SUCCESS;
}
