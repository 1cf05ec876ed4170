/* Counts shared-memory wavefronts per instruction, through CUPTI's SASS metrics. These patch each
 * kernel at its first launch, and need none of the hardware's counters.
 *
 * Started inside a launch's callback, they patch only that one kernel. */
#ifndef BANKWATCH_SASS_H
#define BANKWATCH_SASS_H

#include "batch.h"
#include "vendor.h"

#define SASS_METRICS 8

/* Set `vendor` and zero the rest. Calls need the context to be current. */
struct sass {
    const struct vendor *vendor;
    CUcontext context; /* NULL unless started */
    int device;
    bool is_configured; /* for good: CUPTI refuses to be configured again */
    bool has_metric[SASS_METRICS];
    uint64_t metric_ids[SASS_METRICS];
};

struct sass_instruction {
    const char *function;
    uint32_t checksum; /* of its module */
    uint32_t offset;
    enum batch_access access;
    int64_t wavefronts, ideal_wavefronts;
};

/* Returns false without memory. */
typedef bool sass_visitor(void *context, const struct sass_instruction *instruction);

/* `device` is the same each time. */
bool sass_start(struct sass *sass, CUcontext context, int device, struct problem *problem);

/* Waits for the GPU, and visits each instruction that has had wavefronts since the last time. */
bool sass_fetch(struct sass *sass, sass_visitor *visit, void *context, struct problem *problem);

/* Puts the kernels back as they were. Does nothing unless started. */
void sass_stop(struct sass *sass);

#endif
