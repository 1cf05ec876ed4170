#include "pm_sampling.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "interval.h"
#include "log.h"
#include "metrics.h"
#include "times.h"

/* The hardware's buffer holds some 220 samples a megabyte on Hopper, or half as many with the other
 * units' counters. An overflow loses them all, so it leaves room for a stop that is 6 ms late. */
#define BUFFER_BYTES ((size_t)48 << 20)

/* For chips that sample by their system clock. It varies, which is harmless, as every sample has
 * its times. A100 is reported to take no shorter interval than this. */
#define SYSTEM_CYCLES_PER_MICROSECOND 1400
#define SHORTEST_INTERVAL_BY_CLOCK_NS 16000

/* Decoded samples, up to 30 kB each on Hopper. */
struct image {
    uint8_t *data;
    size_t bytes;
};

struct pm_sampling {
    const struct vendor *vendor;
    bool oldest;
    bool has_profiler; /* CUPTI's has been started */
    int device;
    struct chip chip;
    enum counted wanted;
    /* Of that chip: its best or all traffic, without or with the other units. All but the first are
     * opened when first wanted. */
    struct metrics sets[2][2];
    struct metrics *metrics;         /* one of them */
    CUpti_PmSampling_Object *object; /* NULL unless taken */
    int64_t interval_ns;
    size_t most_samples; /* that the latest run can have made */
    struct image image;  /* from decoding until evaluating */
};

struct pm_sampling *pm_sampling_create(const struct vendor *vendor, bool oldest)
{
    struct pm_sampling *counters = calloc(1, sizeof *counters);
    if (counters)
        *counters = (struct pm_sampling){.vendor = vendor, .oldest = oldest};
    return counters;
}

static void forget_chip(struct pm_sampling *counters)
{
    for (size_t i = 0; i < 4; i++)
        metrics_close(&counters->sets[i / 2][i % 2]);
    free(counters->chip.availability);
    counters->chip = (struct chip){0};
}

void pm_sampling_destroy(struct pm_sampling *counters)
{
    if (counters)
        forget_chip(counters);
    free(counters);
}

static bool choose_set(struct pm_sampling *counters, bool is_best, bool wants_units,
                       struct problem *problem)
{
    enum metrics_purpose best = counters->oldest ? METRICS_SAMPLE_OLDEST : METRICS_SAMPLE_BEST;
    counters->metrics = &counters->sets[!is_best][wants_units];
    return counters->metrics->config ||
           metrics_open(counters->metrics, counters->vendor, &counters->chip,
                        is_best ? best : METRICS_SAMPLE_ALL_TRAFFIC, wants_units, problem);
}

bool pm_sampling_aim(struct pm_sampling *counters, int device, enum counted wanted,
                     struct problem *problem)
{
    counters->has_profiler = true;
    counters->device = device;
    counters->wanted = wanted;
    const char *name = metrics_chip_name(counters->vendor, device, problem);
    if (!name)
        return false;
    if (counters->sets[0][0].config && strcmp(name, counters->chip.name) == 0)
        return true;
    forget_chip(counters);
    counters->chip = metrics_ask_chip(counters->vendor, device, name, METRICS_SAMPLE_BEST);
    if (!choose_set(counters, true, false, problem))
        return false;
    log_line("GPU %d is %s; counting %s", device, name, counters->metrics->set_name);
    return true;
}

enum counted pm_sampling_best(const struct pm_sampling *counters)
{
    return counters->sets[0][0].counted;
}

bool pm_sampling_take(struct pm_sampling *counters, int64_t interval_ns, struct problem *problem)
{
    bool is_best = counters->wanted == COUNTED_LOADS_AND_STORES ||
                   counters->wanted == pm_sampling_best(counters);
    bool wants_units = interval_ns >= UNITS_INTERVAL_NS || !counters->sets[0][0].has_timer;
    if (!choose_set(counters, is_best, wants_units, problem))
        return false;
    const struct metrics *metrics = counters->metrics;
    CUPTI_PARAMETERS(CUpti_PmSampling_Enable_Params, enable,
                     .deviceIndex = (size_t)counters->device);
    if (!CUPTI_CALL(counters->vendor, problem, cuptiPmSamplingEnable, &enable))
        return false;
    counters->object = enable.pPmSamplingObject;
    counters->interval_ns = interval_ns;
    CUPTI_PARAMETERS(CUpti_PmSampling_SetConfig_Params, config,
                     .pPmSamplingObject = counters->object, .configSize = metrics->config_bytes,
                     .pConfig = metrics->config, .hardwareBufferSize = BUFFER_BYTES,
                     .samplingInterval = (uint64_t)interval_ns,
                     .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    if (!metrics->has_timer) {
        if (interval_ns < SHORTEST_INTERVAL_BY_CLOCK_NS)
            counters->interval_ns = SHORTEST_INTERVAL_BY_CLOCK_NS;
        config.triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL;
        config.samplingInterval =
            (uint64_t)(counters->interval_ns / MICROSECOND_NS * SYSTEM_CYCLES_PER_MICROSECOND);
    }
    return CUPTI_CALL(counters->vendor, problem, cuptiPmSamplingSetConfig, &config);
}

bool pm_sampling_run(struct pm_sampling *counters, size_t sample_count, struct stop_signal *stop,
                     struct problem *problem)
{
    CUPTI_PARAMETERS(CUpti_PmSampling_Start_Params, start, .pPmSamplingObject = counters->object);
    CUPTI_PARAMETERS(CUpti_PmSampling_Stop_Params, end, .pPmSamplingObject = counters->object);
    int64_t began_ns = time_monotonic_ns();
    if (!CUPTI_CALL(counters->vendor, problem, cuptiPmSamplingStart, &start))
        return false;
    stop_signal_wait(stop, counters->interval_ns * (int64_t)sample_count);
    bool stopped = CUPTI_CALL(counters->vendor, problem, cuptiPmSamplingStop, &end);
    counters->most_samples = (size_t)((time_monotonic_ns() - began_ns) / counters->interval_ns) + 2;
    return stopped;
}

/* The image is mapped, not allocated, so that it leaves no trace in the job's heap. */
static bool make_image(struct pm_sampling *counters, size_t capacity, struct image *image,
                       struct problem *problem)
{
    CUPTI_PARAMETERS(CUpti_PmSampling_GetCounterDataSize_Params, size,
                     .pPmSamplingObject = counters->object,
                     .pMetricNames = counters->metrics->names,
                     .numMetrics = counters->metrics->count, .maxSamples = (uint32_t)capacity);
    if (!CUPTI_CALL(counters->vendor, problem, cuptiPmSamplingGetCounterDataSize, &size))
        return false;
    void *data = mmap(NULL, size.counterDataSize, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return problem_set(problem, PROBLEM_WINDOW_LOST, "out of memory");
    *image = (struct image){.data = data, .bytes = size.counterDataSize};
    madvise(data, image->bytes, MADV_DONTFORK);
    madvise(data, image->bytes, MADV_HUGEPAGE); /* halves the time to initialise it */
    CUPTI_PARAMETERS(CUpti_PmSampling_CounterDataImage_Initialize_Params, initialize,
                     .pPmSamplingObject = counters->object, .counterDataSize = image->bytes,
                     .pCounterData = image->data);
    return CUPTI_CALL(counters->vendor, problem, cuptiPmSamplingCounterDataImageInitialize,
                      &initialize);
}

/* Samples past the image's capacity are dropped without a word, which only shortens the window. */
static bool decode(struct pm_sampling *counters, const struct image *image, size_t *count,
                   struct problem *problem)
{
    const struct vendor *vendor = counters->vendor;
    CUPTI_PARAMETERS(CUpti_PmSampling_DecodeData_Params, data,
                     .pPmSamplingObject = counters->object, .pCounterDataImage = image->data,
                     .counterDataImageSize = image->bytes);
    CUPTI_PARAMETERS(CUpti_PmSampling_GetCounterDataInfo_Params, info,
                     .pCounterDataImage = image->data, .counterDataImageSize = image->bytes);
    CUptiResult decoded = vendor->cuptiPmSamplingDecodeData(&data);
    if (data.overflow)
        return problem_set(problem, PROBLEM_WINDOW_LOST, "the hardware buffer overflowed");
    if (!vendor_check(vendor, decoded, "cuptiPmSamplingDecodeData", problem) ||
        !CUPTI_CALL(vendor, problem, cuptiPmSamplingGetCounterDataInfo, &info))
        return false;
    *count = info.numCompletedSamples;
    return true;
}

static bool read_times(struct pm_sampling *counters, size_t count, struct samples *samples,
                       struct problem *problem)
{
    samples->items = calloc(count + 1, sizeof *samples->items);
    if (!samples->items)
        return problem_set(problem, PROBLEM_WINDOW_LOST, "out of memory");
    for (; samples->count < count; samples->count++) {
        CUPTI_PARAMETERS(
            CUpti_PmSampling_CounterData_GetSampleInfo_Params, times,
            .pPmSamplingObject = counters->object, .pCounterDataImage = counters->image.data,
            .counterDataImageSize = counters->image.bytes, .sampleIndex = samples->count);
        if (!CUPTI_CALL(counters->vendor, problem, cuptiPmSamplingCounterDataGetSampleInfo, &times))
            return false;
        samples->items[samples->count].start_ns = (int64_t)times.startTimestamp;
        samples->items[samples->count].end_ns = (int64_t)times.endTimestamp;
    }
    return true;
}

static void free_image(struct image *image)
{
    if (image->data)
        munmap(image->data, image->bytes);
    *image = (struct image){0};
}

bool pm_sampling_decode(struct pm_sampling *counters, size_t most, struct samples *samples,
                        struct problem *problem)
{
    size_t count = 0, capacity = most < counters->most_samples ? most : counters->most_samples;
    *samples = (struct samples){.counted = counters->metrics->counted,
                                .columns_by_time = counters->metrics->columns_by_time,
                                .interval_ns = counters->interval_ns};
    if (!counters->metrics->has_timer)
        samples->finest_interval_ns = SHORTEST_INTERVAL_BY_CLOCK_NS;
    bool is_decoded = make_image(counters, capacity, &counters->image, problem) &&
                      decode(counters, &counters->image, &count, problem) &&
                      read_times(counters, count, samples, problem);
    if (!is_decoded)
        free_image(&counters->image);
    return is_decoded;
}

bool pm_sampling_evaluate(struct pm_sampling *counters, struct samples *samples,
                          struct problem *problem)
{
    size_t i = 0;
    while (i < samples->count &&
           metrics_read_sample(counters->metrics, counters->image.data, counters->image.bytes, i,
                               &samples->items[i], problem))
        i++;
    free_image(&counters->image);
    return i == samples->count;
}

void pm_sampling_release(struct pm_sampling *counters)
{
    CUPTI_PARAMETERS(CUpti_PmSampling_Disable_Params, disable,
                     .pPmSamplingObject = counters->object);
    if (counters->object)
        counters->vendor->cuptiPmSamplingDisable(&disable);
    counters->object = NULL;
    /* If CUPTI detaches with its profiler started, every later time that it gives is 0. */
    CUPTI_PARAMETERS(CUpti_Profiler_DeInitialize_Params, end, .pPriv = NULL);
    if (counters->has_profiler)
        counters->vendor->cuptiProfilerDeInitialize(&end);
    counters->has_profiler = false;
}
