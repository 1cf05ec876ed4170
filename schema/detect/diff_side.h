/* One side of a diff: the stretches of one run or of several, and from them how often a GPU
 * launches each shape and how much of its time each takes. docs/diff.md has the rules. */
#ifndef BANKWATCH_DETECT_DIFF_SIDE_H
#define BANKWATCH_DETECT_DIFF_SIDE_H

#include "figures.h"
#include "kernel_stem.h"

struct side_kernel {
    const char *key; /* as kernel_name_key gives it */
    char *name;
    int64_t id; /* the API's, or NOT_MEASURED */
    struct kernel_stem stem;
    bool is_counted; /* once settled: some stretch has it */
};

struct side_shape {
    struct side_kernel *kernel;
    struct batch_kernel launch; /* without a symbol; registers and local memory are the last seen */
    double occupancy;           /* NAN if unknown */
    bool is_timed_alone;        /* its duration can open a regression of its own */
    struct figures figures;     /* of the launches that have rows */
    size_t index;               /* among the side's shapes */
    double rate, share;         /* once settled: launches in a nanosecond, and of the GPU's time */
};

struct side_count {
    struct side_shape *shape;
    double launches, busy_ns;
};

struct side_stretch {
    int64_t lane;  /* from diff_lane_of */
    int64_t run;   /* a hash */
    bool is_exact; /* it has all of a run's launches on that GPU, and no idle time */
    int64_t time_ns;
    double idle_ns, uncertainty;
    bool is_cut; /* to whole steps */
    struct side_count *counts;
    size_t count, capacity;
    double span_ns, weight; /* once settled; the weight is 0 if it is left out */
};

/* Zero-initialised is empty. Owns all that it points to. */
struct diff_side {
    struct map kernels, shapes, exact_places, gpu_models;
    struct side_stretch *stretches; /* once settled: only those of its method, by lane and run */
    size_t stretch_count, stretch_capacity;
    struct map partial_runs; /* of which the exact method measured only some launches */
    bool lacks_exact;        /* some exact batch could not be added */
    double clock_sum_mhz, clock_count;
    bool failed; /* for want of memory; later additions then do nothing */

    bool is_settled, is_exact, has_partial_exact; /* from here on, set by settling */
    size_t run_count, lane_count, odd_count;
    double idle_share;
    double unseen_share; /* of the time of its rows, in kernels that no stretch has */
};

/* The same for the GPUs that do the same part of a job in two runs. It is not negative. */
int64_t diff_lane_of(const struct batch_source *source);

/* The launches of an exact batch as a stretch, whose kernels the caller frees. Its `span_ns` is 0
 * if the batch has none with a duration. False without memory. */
bool diff_stretch_of_rows(const struct batch *batch, struct batch_stretch *stretch);

/* Takes all that the batch has: its stretch, its rows, its clock and its problems. */
void diff_side_add_batch(struct diff_side *side, const struct batch *batch);

/* For when the rows have been added up elsewhere. NULL without memory. */
struct side_shape *diff_side_shape(struct diff_side *side, const char *key, const char *name,
                                   const struct batch_kernel *launch);

/* Whether it shows that the exact method missed launches of its run, as this problem does. */
bool diff_batch_is_partial(const struct batch *batch);
#define DIFF_PARTIAL_CODE "launches_lost"

bool diff_sides_have_one_model(const struct diff_side *base, const struct diff_side *head);

/* Leaves out the GPUs that only one side has counted, if there are any that both have: they may be
 * other stages of a pipeline. Does nothing to a side that is settled. */
void diff_sides_keep_common_lanes(struct diff_side *base, struct diff_side *head);

/* Pools the stretches. Nothing may be added afterwards. False if memory has ever run out. */
bool diff_side_settle(struct diff_side *side);

/* These are NAN if unknown. */
double diff_side_clock_mhz(const struct diff_side *side);
double side_shape_duration_ns(const struct side_shape *shape);

/* Appends registers, local_bytes and occupancy as members of an open JSON object. `shape` may be
 * NULL. */
void side_shape_write_resources(struct buffer *json, const struct side_shape *shape);

/* The work that a settled side does in a nanosecond, where a launch of a shape is worth
 * `worths[shape->index]`, and the share by which that may be off. */
struct side_pace {
    double work, uncertainty;
};
struct side_pace diff_side_pace(const struct diff_side *side, const double *worths);

void diff_side_free(struct diff_side *side);

#endif
