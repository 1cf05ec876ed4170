/* The node's GPUs as the sampler sees them: taking a window on one, and making a batch of it. */
#ifndef BANKWATCH_GPUS_H
#define BANKWATCH_GPUS_H

#include "allowance.h"
#include "device.h"
#include "joining.h"
#include "options.h"
#include "pm_sampling.h"
#include "protocol.h"
#include "tenants.h"

struct gpu {
    int ordinal;
    struct device device;
    int64_t last_turn_ns; /* monotonic; the sampler's to keep */
    pid_t job;            /* whose the rotation is */
    struct counter_rotation rotation;
    struct allowance allowance;
};

struct gpus {
    const char *spool;
    struct options options;
    struct vendor vendor;
    struct tenants tenants;
    struct pm_sampling *counters; /* one for all, so memory does not grow with their number */
    struct stop_signal never;
    struct gpu *items;
    int count;
    unsigned windows;
};

/* Fails without the right to read counters. `gpus` is zeroed and must not move. The caller closes
 * it, also after a failure. */
bool gpus_open(struct gpus *gpus, const char *spool, struct failure *failure);
void gpus_close(struct gpus *gpus);

/* NULL if there is none. */
struct gpu *gpus_find(struct gpus *gpus, const char *uuid);

/* Whether that process may have a window on it now. */
bool gpus_admit(const struct gpus *gpus, const struct gpu *gpu, const struct ucred *peer,
                struct problem *problem);

/* Holds the counters only meanwhile, and fails unless the GPU is the peer's alone before and after.
 * The caller frees samples->items, also on failure. */
bool gpus_sample(struct gpus *gpus, struct gpu *gpu, const struct ucred *peer, int64_t interval_ns,
                 struct samples *samples, struct problem *problem);

/* Joins the samples with the peer's TRACE, and writes the batch. */
bool gpus_store(struct gpus *gpus, struct gpu *gpu, const struct ucred *peer,
                const struct samples *samples, const struct message *trace,
                struct window_news *news, struct problem *problem);

#endif
