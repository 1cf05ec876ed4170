/* Reads the counters launch by launch, through CUPTI's range profiler: one range and one pass a
 * launch. While it runs, every launch in its context is a range, and waits for those before it. */
#ifndef BANKWATCH_RANGES_H
#define BANKWATCH_RANGES_H

#include "metrics.h"

/* Between a start and its stop; each takes 58 kB. */
#define RANGES_MOST 256

/* Set `vendor` and zero the rest. Calls need the context to be current. */
struct ranges {
    const struct vendor *vendor;
    int device;
    struct metrics sets[2]; /* by enum counted; opened when first wanted */
    enum counted counted;
    CUpti_RangeProfiler_Object *object;
    uint8_t *image;
    size_t image_bytes;
    bool is_running;
};

bool ranges_start(struct ranges *ranges, CUcontext context, int device, enum counted counted,
                  struct problem *problem);

/* Stops, waiting for the GPU. `*count` ranges can then be read, until the next start. */
bool ranges_stop(struct ranges *ranges, size_t *count, struct problem *problem);
bool ranges_read(struct ranges *ranges, size_t index, struct range *range, struct problem *problem);

/* Frees the counters for others. It must not be running. */
void ranges_release(struct ranges *ranges);

/* Needs no context, once they are released. */
void ranges_free(struct ranges *ranges);

#endif
