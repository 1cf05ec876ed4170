/* Records the addresses of shared memory that launches use, through NVIDIA's Sanitizer API. It
 * patches each module as it loads, and cannot be used beside CUPTI's profiling.
 *
 * The API's callbacks may not call CUDA, so neither may the listener. There is one to a process. */
#ifndef BANKWATCH_ADDRESSES_H
#define BANKWATCH_ADDRESSES_H

#include "address_log.h"
#include "batch.h"
#include "cubins.h"

/* One allocation. */
struct recorded_launch {
    struct recorded_launch *next; /* the listener's to use */
    struct batch_kernel kernel;   /* without shared memory and registers */
    struct cubin cubin;           /* stays for good; of length 0 if it was not kept */
    int device;
    uint64_t first_pc;
    double scale;                      /* its blocks, over those that were sampled */
    uint64_t executions[LOG_COUNTERS]; /* by those blocks' warps */
    size_t count;
    struct logged_request requests[];
};

/* These are called one at a time, on the job's threads. */
struct address_listener {
    bool (*wants)(void *context, const struct batch_kernel *kernel, bool can_record);
    void (*take)(void *context, struct recorded_launch *launch); /* and free it */
    void (*fail)(void *context, const struct problem *problem);
    void *context;
};

/* Call inside the job's cuInit, with the path of libsanitizer-public.so. */
bool addresses_start(const char *path, struct address_listener listener, struct problem *problem);

#endif
