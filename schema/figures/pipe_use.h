/* How busy shared memory and DRAM were in the launches that counted both. */
#ifndef BANKWATCH_PIPE_USE_H
#define BANKWATCH_PIPE_USE_H

#include "figures.h"

/* Sums of seconds, so uses add up. Zero-initialised is unknown. */
struct pipe_use {
    double seconds;
    double shared_seconds;
    double dram_seconds;
};

/* One use for each of batch->kernels, in an array that the caller frees. NULL without memory. */
struct pipe_use *pipe_use_of_kernels(const struct batch *batch);

void pipe_use_add(struct pipe_use *total, const struct pipe_use *part);

/* From 0 to 1; NAN if unknown. */
double pipe_use_shared_share(const struct pipe_use *use);
double pipe_use_dram_share(const struct pipe_use *use);

#endif
