/* The windows of a real job, from tests/data/changes. */
#ifndef BANKWATCH_BENCH_RECORDING_H
#define BANKWATCH_BENCH_RECORDING_H

#include "batch.h"

#define RECORDING_MAX_WINDOWS 64

struct recording {
    struct batch *windows[RECORDING_MAX_WINDOWS];
    size_t count;
};

/* Reads it once, and keeps it. Exits if it cannot. */
const struct recording *recording_named(const char *name);

#endif
