/* Stands in for libcupti's profiler and PM sampling calls. Like the real one, it tears itself down
 * in an exit handler, which takes a lock that a slow call holds. */
#include <stdbool.h>

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cupti_double.h"
#include "times.h"

/* The counter availability image, without which the chip "FUTURE" is unknown. */
#define AVAILABLE 42

struct image {
    size_t count;
    int device;
    int64_t start_ns, interval_ns;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_torn_down, is_taken;
static pid_t initialised_in;
static struct image window;
static int64_t stopped_ns;
static size_t capacity;

#define ENTER()                                                                                    \
    double_require(!getenv("DOUBLE_ONLY_TRACES"), "a call to the profiler");                       \
    double_require(!is_torn_down, "a call after CUPTI's exit handler");                            \
    MAYBE_FAIL()

#define ENTER_ATTACHED()                                                                           \
    double_require(!double_is_detached(), "using the counters while detached");                    \
    ENTER()

/* NOLINTBEGIN(bugprone-reserved-identifier): what the real one calls; TSan takes over atexit */
extern int __cxa_atexit(void (*handler)(void *), void *argument, void *library);
extern void *__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

static void tear_down(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&mutex);
    is_torn_down = true;
    double_require(!is_taken || getpid() != initialised_in ||
                       double_is_sabotaged("cuptiPmSamplingDisable"),
                   "exiting with the counters taken");
    pthread_mutex_unlock(&mutex);
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *parameters)
{
    ENTER_ATTACHED();
    (void)parameters;
    double_work.has_started_profiler = true;
    if (initialised_in)
        return CUPTI_SUCCESS;
    __cxa_atexit(tear_down, NULL, &__dso_handle);
    initialised_in = getpid();
    double_sleep(100 * MILLISECOND_NS);
    double_require(!is_torn_down, "CUPTI's exit handler in the middle of a call");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerDeInitialize(CUpti_Profiler_DeInitialize_Params *parameters)
{
    (void)parameters;
    double_require(!is_torn_down, "a call after CUPTI's exit handler");
    double_work.has_started_profiler = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *parameters)
{
    ENTER_ATTACHED();
    parameters->pChipName = getenv("DOUBLE_CHIP") ? getenv("DOUBLE_CHIP") : "GH100";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params *parameters)
{
    ENTER();
    parameters->pHostObject = (CUpti_Profiler_Host_Object *)&window;
    bool is_described = parameters->pCounterAvailabilityImage &&
                        *parameters->pCounterAvailabilityImage == AVAILABLE &&
                        strcmp(parameters->pChipName, "FUTURE") == 0;
    return is_described || strcmp(parameters->pChipName, "GH100") == 0
               ? CUPTI_SUCCESS
               : CUPTI_ERROR_INVALID_PARAMETER;
}

#define TELLS_AVAILABILITY(function, type)                                                         \
    CUptiResult function(type(*parameters))                                                        \
    {                                                                                              \
        ENTER();                                                                                   \
        parameters->counterAvailabilityImageSize = 1;                                              \
        if (parameters->pCounterAvailabilityImage)                                                 \
            *parameters->pCounterAvailabilityImage = AVAILABLE;                                    \
        return CUPTI_SUCCESS;                                                                      \
    }
TELLS_AVAILABILITY(cuptiPmSamplingGetCounterAvailability,
                   CUpti_PmSampling_GetCounterAvailability_Params)
TELLS_AVAILABILITY(cuptiProfilerGetCounterAvailability,
                   CUpti_Profiler_GetCounterAvailability_Params)

/* Calls that have nothing to do but fail on demand. */
#define SUCCEEDS(function, type)                                                                   \
    CUptiResult function(type(*parameters))                                                        \
    {                                                                                              \
        ENTER();                                                                                   \
        (void)parameters;                                                                          \
        return CUPTI_SUCCESS;                                                                      \
    }
SUCCEEDS(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params)
SUCCEEDS(cuptiProfilerHostGetSupportedChips, CUpti_Profiler_Host_GetSupportedChips_Params)
SUCCEEDS(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params)
SUCCEEDS(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params)
SUCCEEDS(cuptiPmSamplingCounterDataImageInitialize,
         CUpti_PmSampling_CounterDataImage_Initialize_Params)

CUptiResult
cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params *parameters)
{
    ENTER();
    parameters->configImageSize = 16;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params *parameters)
{
    ENTER();
    parameters->numOfPasses = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *parameters)
{
    ENTER();
    if (atomic_exchange(&is_taken, true))
        return CUPTI_ERROR_INVALID_OPERATION;
    window.device = (int)parameters->deviceIndex;
    parameters->pPmSamplingObject = (CUpti_PmSampling_Object *)&window;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params *parameters)
{
    ENTER_ATTACHED();
    (void)parameters;
    double_require(atomic_exchange(&is_taken, false), "releasing counters that are not taken");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *parameters)
{
    ENTER_ATTACHED();
    pthread_mutex_lock(&mutex);
    window.interval_ns = (int64_t)parameters->samplingInterval;
    double_sleep(30 * MILLISECOND_NS);
    pthread_mutex_unlock(&mutex);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params *parameters)
{
    ENTER();
    (void)parameters;
    window.start_ns = time_now_ns();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params *parameters)
{
    ENTER();
    (void)parameters;
    stopped_ns = time_now_ns();
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params *parameters)
{
    ENTER_ATTACHED();
    capacity = parameters->maxSamples;
    parameters->counterDataSize = sizeof(struct image);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *parameters)
{
    ENTER_ATTACHED();
    size_t count = (size_t)((stopped_ns - window.start_ns) / window.interval_ns);
    window.count = count < capacity ? count : capacity;
    memcpy(parameters->pCounterDataImage, &window, sizeof window);
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params *parameters)
{
    ENTER();
    parameters->numCompletedSamples = ((const struct image *)parameters->pCounterDataImage)->count;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params *parameters)
{
    ENTER();
    const struct image *image = (const struct image *)parameters->pCounterDataImage;
    if (!double_setting("DOUBLE_ZEROS", 0)) {
        parameters->startTimestamp = image->start_ns + parameters->sampleIndex * image->interval_ns;
        parameters->endTimestamp = parameters->startTimestamp + image->interval_ns;
    }
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *parameters)
{
    ENTER();
    bool is_range = false;
    for (size_t i = 0; i < parameters->numMetrics; i++)
        is_range =
            double_ranges_evaluate(parameters->pCounterDataImage, parameters->rangeIndex,
                                   parameters->ppMetricNames[i], &parameters->pMetricValues[i]);
    if (is_range)
        return CUPTI_SUCCESS;
    const struct image *image = (const struct image *)parameters->pCounterDataImage;
    int64_t start_ns = image->start_ns + (int64_t)parameters->rangeIndex * image->interval_ns;
    double busy_ns = (double)double_busy_ns(image->device, start_ns, start_ns + image->interval_ns);
    for (size_t i = 0; i < parameters->numMetrics && !double_setting("DOUBLE_ZEROS", 0); i++) {
        const char *name = parameters->ppMetricNames[i];
        double *value = &parameters->pMetricValues[i];
        if (strstr(name, "_op_st") || strstr(name, "ctxsw"))
            *value = 0;
        else if (strstr(name, "conflicts"))
            *value = busy_ns - busy_ns / DOUBLE_DEGREE(image->device);
        else
            *value = strstr(name, "wavefronts") ? busy_ns : (double)image->interval_ns;
    }
    return CUPTI_SUCCESS;
}
