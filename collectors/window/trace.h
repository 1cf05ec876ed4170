/* The launches seen during one window. Launches of one symbol and shape share a `kernels` entry. */
#ifndef BANKWATCH_TRACE_H
#define BANKWATCH_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "batch.h"
#include "map.h"
#include "sample.h"

#define TRACE_MAX_DEVICES 64

struct launch {
    int64_t start_ns; /* on the wall clock */
    int64_t end_ns;
    uint32_t kernel; /* index into the trace's kernels */
    uint16_t device; /* CUDA ordinal */
    bool in_graph : 1;
    bool follows_in_graph : 1; /* the call that launched it launched another first */
    bool uses_shared : 1;      /* it can make the traffic that is counted */
};

/* Zero-initialised is empty. Owns its arrays and symbols. */
struct trace {
    struct launch *launches;
    size_t launch_count, launch_capacity;
    struct batch_kernel *kernels;
    size_t kernel_count, kernel_capacity;
    struct map places; /* of the kernels, by symbol and shape */
};

/* Adds a launch of `kernel`, which is copied, and sets its `kernel` and `uses_shared`. False
 * without memory. */
bool trace_add(struct trace *trace, struct launch launch, const struct batch_kernel *kernel);

/* By start. */
void trace_sort(struct trace *trace);

/* Keeps only the launches on `device`, sorted by start. A count of all traffic includes warp
 * shuffles, which need no shared memory, so with it every launch `uses_shared`. */
void trace_select(struct trace *trace, int device, enum counted counted);

void trace_free(struct trace *trace);

#endif
