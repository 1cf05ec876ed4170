#include "ranges.h"

#include <stdlib.h>

#include "device.h"

static bool open_set(struct ranges *ranges, int device, struct problem *problem)
{
    if (device != ranges->device)
        ranges_free(ranges);
    ranges->device = device;
    struct metrics *set = &ranges->sets[ranges->counted];
    if (set->config)
        return true;
    if (!device_can_be_measured(ranges->vendor, device, problem))
        return false;
    const char *name = metrics_chip_name(ranges->vendor, device, problem);
    if (!name)
        return false;
    enum metrics_purpose purpose = ranges->counted == COUNTED_ALL_TRAFFIC
                                       ? METRICS_RANGE_ALL_TRAFFIC
                                       : METRICS_RANGE_LOADS_AND_STORES;
    struct chip chip = metrics_ask_chip(ranges->vendor, device, name, purpose);
    bool is_open = metrics_open(set, ranges->vendor, &chip, purpose, true, problem);
    free(chip.availability);
    return is_open;
}

static bool enable(struct ranges *ranges, CUcontext context, struct problem *problem)
{
    CUPTI_PARAMETERS(CUpti_RangeProfiler_Enable_Params, enable, .ctx = context);
    if (!CUPTI_CALL(ranges->vendor, problem, cuptiRangeProfilerEnable, &enable))
        return false;
    ranges->object = enable.pRangeProfilerObject;
    return true;
}

/* The size is asked for each time: after a new enable, CUPTI crashes otherwise. */
static bool make_image(struct ranges *ranges, struct problem *problem)
{
    struct metrics *set = &ranges->sets[ranges->counted];
    CUPTI_PARAMETERS(CUpti_RangeProfiler_GetCounterDataSize_Params, size,
                     .pRangeProfilerObject = ranges->object, .pMetricNames = set->names,
                     .numMetrics = set->count, .maxNumOfRanges = RANGES_MOST,
                     .maxNumRangeTreeNodes = RANGES_MOST);
    if (!CUPTI_CALL(ranges->vendor, problem, cuptiRangeProfilerGetCounterDataSize, &size))
        return false;
    if (!ranges->image || size.counterDataSize != ranges->image_bytes) {
        free(ranges->image);
        ranges->image = calloc(1, size.counterDataSize);
        ranges->image_bytes = size.counterDataSize;
    }
    if (!ranges->image)
        return problem_set(problem, PROBLEM_LAUNCHES_LOST, "out of memory");
    CUPTI_PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, initialize,
                     .pRangeProfilerObject = ranges->object, .counterDataSize = ranges->image_bytes,
                     .pCounterData = ranges->image);
    return CUPTI_CALL(ranges->vendor, problem, cuptiRangeProfilerCounterDataImageInitialize,
                      &initialize);
}

bool ranges_start(struct ranges *ranges, CUcontext context, int device, enum counted counted,
                  struct problem *problem)
{
    /* Without a new enable, CUPTI keeps the first configuration. */
    if (counted != ranges->counted)
        ranges_release(ranges);
    ranges->counted = counted;
    if (!open_set(ranges, device, problem) ||
        (!ranges->object && !enable(ranges, context, problem)) || !make_image(ranges, problem))
        return false;
    /* With one pass, user replay replays nothing, and is ten times as fast as kernel replay. */
    const struct metrics *set = &ranges->sets[counted];
    CUPTI_PARAMETERS(CUpti_RangeProfiler_SetConfig_Params, config,
                     .pRangeProfilerObject = ranges->object, .configSize = set->config_bytes,
                     .pConfig = set->config, .counterDataImageSize = ranges->image_bytes,
                     .pCounterDataImage = ranges->image, .range = CUPTI_AutoRange,
                     .replayMode = CUPTI_UserReplay, .maxRangesPerPass = RANGES_MOST,
                     .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);
    CUPTI_PARAMETERS(CUpti_RangeProfiler_Start_Params, start,
                     .pRangeProfilerObject = ranges->object);
    ranges->is_running =
        CUPTI_CALL(ranges->vendor, problem, cuptiRangeProfilerSetConfig, &config) &&
        CUPTI_CALL(ranges->vendor, problem, cuptiRangeProfilerStart, &start);
    return ranges->is_running;
}

bool ranges_stop(struct ranges *ranges, size_t *count, struct problem *problem)
{
    const struct vendor *vendor = ranges->vendor;
    CUPTI_PARAMETERS(CUpti_RangeProfiler_Stop_Params, stop, .pRangeProfilerObject = ranges->object);
    CUPTI_PARAMETERS(CUpti_RangeProfiler_DecodeData_Params, data,
                     .pRangeProfilerObject = ranges->object);
    CUPTI_PARAMETERS(CUpti_RangeProfiler_GetCounterDataInfo_Params, info,
                     .pCounterDataImage = ranges->image,
                     .counterDataImageSize = ranges->image_bytes);
    ranges->is_running = false;
    if (!CUPTI_CALL(vendor, problem, cuptiRangeProfilerStop, &stop) ||
        !CUPTI_CALL(vendor, problem, cuptiRangeProfilerDecodeData, &data) ||
        !CUPTI_CALL(vendor, problem, cuptiRangeProfilerGetCounterDataInfo, &info))
        return false;
    *count = info.numTotalRanges;
    return data.numOfRangeDropped == 0 ||
           problem_set(problem, PROBLEM_LAUNCHES_LOST, "ranges were dropped");
}

bool ranges_read(struct ranges *ranges, size_t index, struct range *range, struct problem *problem)
{
    *range = (struct range){.row = batch_launch_unmeasured()};
    return metrics_read_range(&ranges->sets[ranges->counted], ranges->image, ranges->image_bytes,
                              index, range, problem);
}

void ranges_release(struct ranges *ranges)
{
    CUPTI_PARAMETERS(CUpti_RangeProfiler_Disable_Params, disable,
                     .pRangeProfilerObject = ranges->object);
    if (ranges->object)
        ranges->vendor->cuptiRangeProfilerDisable(&disable);
    ranges->object = NULL;
}

void ranges_free(struct ranges *ranges)
{
    for (size_t i = 0; i < COUNT_OF(ranges->sets); i++)
        metrics_close(&ranges->sets[i]);
    free(ranges->image);
    ranges->image = NULL;
}
