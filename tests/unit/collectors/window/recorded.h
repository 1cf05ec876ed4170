/* Reads the raw windows in tests/data/windows. */
#ifndef BANKWATCH_TESTS_RECORDED_H
#define BANKWATCH_TESTS_RECORDED_H

#include "sample.h"
#include "trace.h"

struct recorded {
    struct samples samples;
    size_t sample_capacity;
    struct trace trace; /* sorted */
};

/* Reads the file's window number `index`, counting from 0. False if it has no such window. */
bool recorded_read(const char *path, int index, struct recorded *recorded);

/* Makes the samples what an interval `factor` times as long would have given, had sampling begun
 * `skipped` samples later. */
void recorded_coarsen(struct recorded *recorded, size_t factor, size_t skipped);

void recorded_free(struct recorded *recorded);

#endif
