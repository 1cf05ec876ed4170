/* The figures that every list shows, worked out in one place. docs/figures.md defines them.
 *
 * `struct figures` holds only sums, so the figures of two sets of launches add up to those of
 * both, in any order. Ratios are taken last. */
#ifndef BANKWATCH_FIGURES_H
#define BANKWATCH_FIGURES_H

#include <stdint.h>

#include "batch.h"

/* For expanding only the entries of columns.def that are SUMMED. */
#define IF_SUMMED(...) __VA_ARGS__
#define IF_UNSUMMED(...)

/* Each is NOT_MEASURED until a row has it, and stops at 2^63 - 1. The first are the totals of the
 * SUMMED columns, such as SUM_DURATION_NS. A new one moves the later numbers, so whatever keeps
 * sums knows them by name. */
enum figure_sum {
#define COLUMN(id, name, summing, ...) IF_##summing(SUM_##id, )
#include "columns.def"
    SUM_PAIRED_CONFLICTS,  /* loads and stores, where a row has conflicts and wavefronts both */
    SUM_PAIRED_WAVEFRONTS, /* ... and the wavefronts of the same */
    SUM_ALL_CONFLICTS,     /* every kind of shared traffic, where a row has both counts */
    SUM_ALL_WAVEFRONTS,
    SUM_UNTIMED_LAUNCHES, /* rows without a duration, which are rare */
    SUM_HEARD_HOURS,      /* see coverage.h; figures of kernels have neither */
    SUM_RECORDED_HOURS,
    SUM_COUNT
};
extern const char *const figure_sum_names[SUM_COUNT];

/* Seconds of GPU time, scaled from the rows to the real launches. Each is NAN until known. Only
 * ever append. */
enum figure_estimate {
    ESTIMATE_GPU,         /* in all launches */
    ESTIMATE_MEASURED,    /* ... of which in launches that have counters */
    ESTIMATE_LOST,        /* at most this went to conflicts */
    ESTIMATE_LOST_BASIS,  /* ... out of this, the time of the same launches */
    ESTIMATE_HIDDEN,      /* of the lost time, what a fix would not gain; NAN for none */
    ESTIMATE_UNITS_BASIS, /* in launches that counted shared memory and DRAM both */
    ESTIMATE_SHARED,      /* ... of which each was busy for this long */
    ESTIMATE_DRAM,
    ESTIMATE_L2, /* ... and their bytes through L2, not seconds */
    ESTIMATE_TENSOR_BASIS,
    ESTIMATE_TENSOR,
    ESTIMATE_COUNT
};
extern const char *const figure_estimate_names[ESTIMATE_COUNT];

struct figures {
    int64_t launches;          /* rows */
    int64_t measured_launches; /* rows with a conflict counter */
    int64_t sums[SUM_COUNT];
    double seconds[ESTIMATE_COUNT];
};

/* How many real launches one row of a `kernels` entry stands for. */
struct figure_scale {
    double every_row;     /* when all of the entry's rows share its `represents` */
    double lost_row;      /* when only the rows with a known loss do */
    bool has_all_traffic; /* some of its rows count it */
};

struct figures figures_empty(void);
void figures_add(struct figures *total, const struct figures *part);

/* One scale for each of batch->kernels, in an array that the caller frees. NULL without memory. */
struct figure_scale *figures_scales(const struct batch *batch);

/* The figures of one launch, without the estimates. */
struct figures figures_counts_of(const struct batch_launch *launch);

/* The figures of batch->launches[index] alone. */
struct figures figures_of_launch(const struct batch *batch, const struct figure_scale *scales,
                                 size_t index);

/* The part of a launch that its counters cover: 1 unless a window's edge cut it. */
double figures_covered_share(const struct batch_launch *launch);
double figures_covered_seconds(const struct batch_launch *launch); /* NAN without a duration */

/* How long that many of the launch's wavefronts keep shared memory busy, at most the whole launch.
 * NAN without a count, a duration, a grid, or the GPU's size and clock. */
double figures_pipe_seconds(const struct batch *batch, const struct batch_launch *launch,
                            int64_t wavefronts);

/* wavefronts / (wavefronts - conflicts). These ratios are NAN where they are not defined. */
double figures_degree_of(int64_t conflicts, int64_t wavefronts);
double figures_degree(const struct figures *figures);
double figures_all_degree(const struct figures *figures);
double figures_lost_share(const struct figures *figures);

/* The GPU-hours, whole or begun, in which a run reported an obstacle and no launch. */
int64_t figures_unmeasured_hours(const struct figures *figures);

/* Each of those hours is taken to hold as much GPU time as the mean recorded one. */
double figures_measured_share(const struct figures *figures);

/* Appends the figures as members of an open JSON object, under the API's names. */
void figures_write(struct buffer *json, const struct figures *figures);

/* From here on, of units.c. No real kernel keeps a unit of the GPU much busier than this. */
#define UNITS_ATTAINABLE_SHARE 0.85

/* Sets the estimates from ESTIMATE_HIDDEN on, in the figures of a launch that have the others. */
void units_estimate(struct figures *figures, const struct batch *batch,
                    const struct batch_launch *launch, const struct figure_scale *scale);

/* These are NAN where they are not known. */
double units_shared_share(const struct figures *figures);
double units_dram_share(const struct figures *figures);
double units_tensor_share(const struct figures *figures);
double units_l2_bytes(const struct figures *figures);
double units_likely_gain(const struct figures *figures);

/* "dram", "tensor", "shared" or "other"; NULL if it is not known. */
const char *units_bound(const struct figures *figures);

#endif
