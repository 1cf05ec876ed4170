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

#define GPUS_MOST_JOBS 16 /* on one GPU; a further one takes the place of the longest unheard */

struct gpu {
    int ordinal;
    struct device device;
    int64_t last_turn_ns; /* monotonic; the sampler's to keep */
    pid_t job;            /* that had the last turn */
    struct job_rotation {
        pid_t job;
        int64_t used_ns; /* monotonic */
        struct counter_rotation rotation;
    } rotations[GPUS_MOST_JOBS]; /* each job has its own, however they take turns */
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

/* Takes the counters and samples between the two times, on the wall clock. Fails unless the GPU is
 * the peer's alone before and after. After a success gpus_read must follow. */
bool gpus_sample(struct gpus *gpus, struct gpu *gpu, const struct ucred *peer, int64_t interval_ns,
                 int64_t times_ns[2], struct problem *problem);

/* Reads the samples, unless that is NULL, and releases the counters. The caller frees
 * samples->items, also on failure. */
bool gpus_read(struct gpus *gpus, struct samples *samples, struct problem *problem);

/* Joins the samples with the peer's TRACE, and writes the batch. */
bool gpus_store(struct gpus *gpus, struct gpu *gpu, const struct ucred *peer,
                const struct samples *samples, const struct message *trace,
                struct window_news *news, struct problem *problem);

#endif
