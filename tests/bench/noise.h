/* The noise from run to run that the benchmarks of detection assume, and their random numbers. */
#ifndef BANKWATCH_BENCH_NOISE_H
#define BANKWATCH_BENCH_NOISE_H

#include "evidence.h"

#define NOISY_KINDS KIND_WORKLOAD

/* Between 0 and 1. */
double noise_uniform(uint64_t *seed);

/* On a kernel's degree or its duration. */
double noise_factor(uint64_t *seed, enum regression_kind kind);

#endif
