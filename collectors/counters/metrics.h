/* Which counters to read on which chip, and how to program it for them. Needs no GPU.
 *
 * Chips differ in what they can count at once, so CUPTI's host API is asked about each set in turn,
 * best first. */
#ifndef BANKWATCH_METRICS_H
#define BANKWATCH_METRICS_H

#include "sample.h"
#include "vendor.h"

#define METRICS_MOST 9

enum metrics_purpose {
    METRICS_SAMPLE_BEST,
    METRICS_SAMPLE_ALL_TRAFFIC,
    METRICS_SAMPLE_OLDEST, /* what Turing gets, whatever the chip */
    METRICS_RANGE_LOADS_AND_STORES,
    METRICS_RANGE_ALL_TRAFFIC,
};

/* What the hardware counted over one launch. */
struct range {
    int64_t counts[COUNTER_COUNT];
    int64_t duration_ns, cycles, dram_bytes;
    int64_t atomics, async_copies; /* instructions whose traffic is neither load nor store */
};

struct metrics {
    const struct vendor *vendor;
    const struct metric_set *set;
    const char *set_name;
    enum counted counted;
    bool has_timer; /* it can sample by the nanosecond; otherwise only by its system clock */
    const char *names[METRICS_MOST];
    size_t count;
    CUpti_Profiler_Host_Object *host;
    uint8_t *config;
    size_t config_bytes;
};

/* Starts CUPTI's profiler, if need be, and names a GPU's chip. The name stays CUPTI's. */
const char *metrics_chip(const struct vendor *vendor, int device, struct problem *problem);

/* `vendor` must outlive the result. On failure it is as if closed. */
bool metrics_open(struct metrics *metrics, const struct vendor *vendor, const char *chip,
                  enum metrics_purpose purpose, struct problem *problem);

/* Takes one that is zeroed or closed too. */
void metrics_close(struct metrics *metrics);

/* Each fills in what the set counts, from a decoded image, and leaves the rest as it is. */
bool metrics_read_sample(struct metrics *metrics, const uint8_t *image, size_t image_bytes,
                         size_t index, struct sample *sample, struct problem *problem);
bool metrics_read_range(struct metrics *metrics, const uint8_t *image, size_t image_bytes,
                        size_t index, struct range *range, struct problem *problem);

#endif
