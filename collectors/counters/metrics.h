/* Which counters to read on which chip, and how to program it for them. Needs no GPU.
 *
 * Chips differ in what they can count at once, so CUPTI's host API is asked about each set in turn,
 * best first. A set is the counters that columns.def lists for its pass, and a few that help to
 * read them. */
#ifndef BANKWATCH_METRICS_H
#define BANKWATCH_METRICS_H

#include "batch.h"
#include "sample.h"
#include "vendor.h"

#define METRICS_MOST_AIDS 3
#define METRICS_MOST (2 * COLUMN_COUNT + METRICS_MOST_AIDS)

#define METRIC_DIVIDES SIZE_MAX /* the one before it */

enum metrics_purpose {
    METRICS_SAMPLE_BEST,
    METRICS_SAMPLE_ALL_TRAFFIC,
    METRICS_SAMPLE_OLDEST, /* what Turing gets, whatever the chip */
    METRICS_RANGE_LOADS_AND_STORES,
    METRICS_RANGE_ALL_TRAFFIC,
};

/* What the hardware counted over one launch. */
struct range {
    struct batch_launch row;       /* only the columns that were read are set */
    int64_t atomics, async_copies; /* instructions whose traffic is neither load nor store */
};

struct metrics {
    const struct vendor *vendor;
    const struct metric_set *set;
    const char *set_name;
    enum counted counted;
    bool has_timer; /* it can sample by the nanosecond; otherwise only by its system clock */
    const char *names[METRICS_MOST];
    size_t offsets[METRICS_MOST]; /* of their places in a sample or a range, or METRIC_DIVIDES */
    size_t count;
    uint32_t columns_by_time; /* of a sample's `cells` */
    CUpti_Profiler_Host_Object *host;
    uint8_t *config;
    size_t config_bytes;
};

struct chip {
    char name[32];
    /* Which counters the GPU has, as CUPTI must be told of a chip newer than itself. Owned; NULL
     * if the GPU would not say. */
    uint8_t *availability;
};

/* Starts CUPTI's profiler, if need be, and names a GPU's chip. The name stays CUPTI's. */
const char *metrics_chip_name(const struct vendor *vendor, int device, struct problem *problem);

/* For ranges, a context of that GPU must be current. The caller frees `availability`. */
struct chip metrics_ask_chip(const struct vendor *vendor, int device, const char *name,
                             enum metrics_purpose purpose);

/* With `wants_units`, it also counts what it can of DRAM, L2 and the tensor cores. `vendor` must
 * outlive the result. On failure it is as if closed. */
bool metrics_open(struct metrics *metrics, const struct vendor *vendor, const struct chip *chip,
                  enum metrics_purpose purpose, bool wants_units, struct problem *problem);

/* Takes one that is zeroed or closed too. */
void metrics_close(struct metrics *metrics);

/* Each fills in what the set counts, from a decoded image, and leaves the rest as it is. */
bool metrics_read_sample(struct metrics *metrics, const uint8_t *image, size_t image_bytes,
                         size_t index, struct sample *sample, struct problem *problem);
bool metrics_read_range(struct metrics *metrics, const uint8_t *image, size_t image_bytes,
                        size_t index, struct range *range, struct problem *problem);

#endif
