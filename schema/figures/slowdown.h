/* How much longer one GPU of a run takes than the others for the same work. docs/stragglers.md has
 * the rules.
 *
 * A kernel and its shape do not always tell the work: cuBLAS launches one kernel in one grid for
 * products that take 30 us and 1.5 ms. So launches are alike only if the launch before them was the
 * same too, and what still varies is left out. */
#ifndef BANKWATCH_SLOWDOWN_H
#define BANKWATCH_SLOWDOWN_H

#include "batch.h"

#define STRAGGLER_SLOWDOWN 0.1
#define SLOWDOWN_MAX_PEERS 64
#define SLOWDOWN_MAX_LAUNCHES 4096 /* of one GPU; further ones are passed over */

/* One of a batch's `kernels`, by numbers that mean the same on all GPUs of the run. */
struct pace_entry {
    int64_t kernel, shape;
    bool is_skipped; /* its duration says nothing of the GPU */
};

/* Launches of one GPU that are alike. */
struct pace {
    int64_t kernel;
    uint64_t likeness; /* a hash of the method, the shape and the launch before */
    size_t launches;
    double duration_ns; /* the mean of the middle half */
    double requests;    /* to shared memory, by one launch; NAN if not counted */
    bool is_steady;
};

/* Zero-initialised is empty. Add batches, settle it once, and then compare it. */
struct gpu_pace {
    struct pace *items; /* owned */
    size_t count, capacity;
    double slowdown;      /* set by the comparison */
    bool is_no_yardstick; /* for the others: it is a straggler, or may be one */
};

/* False without memory. */
bool gpu_pace_add(struct gpu_pace *gpu, enum batch_method method, const struct pace_entry *entries,
                  const struct batch_launch *launches, size_t count);
void gpu_pace_settle(struct gpu_pace *gpu);
void gpu_pace_free(struct gpu_pace *gpu);

/* Gives each of up to SLOWDOWN_MAX_PEERS GPUs its slowdown against the others. False without
 * memory. */
bool slowdown_of_peers(struct gpu_pace *peers, size_t count);

/* After that, the same for a further GPU of the run, against those. */
bool slowdown_against(struct gpu_pace *gpu, const struct gpu_pace *peers, size_t count);

/* A slowdown is 0.3 for 30%, and NAN where it cannot be told. */
static inline bool slowdown_is_straggling(double slowdown)
{
    return slowdown >= STRAGGLER_SLOWDOWN;
}

#endif
