/* What detection takes and gives, as plain data. docs/regressions.md states the rules.
 *
 * It takes evidence: sums over launches that can be compared with each other. It gives findings:
 * rises that it is sure of. The daemon stores each finding as a regression. */
#ifndef BANKWATCH_EVIDENCE_H
#define BANKWATCH_EVIDENCE_H

#include "batch.h"

/* Methods, and the two kinds of counter, are never compared with each other. */
#define FAMILY_COUNT (2 * METHOD_COUNT)
#define FAMILY(method, counts_all_traffic) (2 * (int)(method) + (counts_all_traffic))
#define FAMILY_METHOD(family) ((family) / 2)
#define FAMILY_COUNTS_ALL_TRAFFIC(family) ((family) % 2 == 1)

/* Every term is rounded to a multiple of a power of two, so a sum is the same in any order. */
enum evidence_sum {
    EVIDENCE_MEASURED, /* rows whose counters cover enough of their launch */
    EVIDENCE_LAUNCHES, /* ... with a degree worth judging; a cut one counts in part */
    EVIDENCE_WORK,     /* their wavefronts - conflicts */
    EVIDENCE_CONFLICTS,
    EVIDENCE_TIMED,  /* launches with a duration worth judging */
    EVIDENCE_LOG_NS, /* the logarithms of those durations */
    EVIDENCE_GPU_NS, /* of every row, scaled to the real launches as in figures.h */
    EVIDENCE_LOST_NS,
    EVIDENCE_LOST_BASIS_NS,
    EVIDENCE_SUM_COUNT
};

/* What tells the size of a launch's input, and so whether its duration can be compared. */
enum sizing {
    SIZED_BY_WORK_OR_GRID,
    SIZED_LOOSELY, /* its blocks are few or fit the GPU, and may loop over an input of any size */
    SIZED_BY_NOTHING, /* they fit the GPU, and it has no shared work */
    SIZING_COUNT
};

/* A variant holds a hash each of a launch's block, shared memory and registers, or is 0 if they are
 * unknown. Kernels that share a symbol differ in it. */
#define VARIANT_FIELD_BITS 21
#define VARIANT_BLOCK(variant) ((variant) >> 2 * VARIANT_FIELD_BITS)
#define VARIANT_BLOCK_AND_SHARED(variant) ((variant) >> VARIANT_FIELD_BITS)

/* A kernel's launches that are like for like or, in a workload's series, all of a kernel's. */
struct evidence {
    int64_t key;      /* a hash of family, grid, block and size class; or the kernel */
    int64_t variant;  /* in a workload's series, a hash of what outlasts the kernel's name */
    int64_t kernel;   /* stands for its name */
    int64_t number;   /* in that name, or -1 */
    int64_t first_ns; /* when the first of the launches began */
    int family;
    enum sizing sizing;
    double sums[EVIDENCE_SUM_COUNT];
};

/* Where an observation was made: in the opening of a run, or in a later hour of it. */
struct place {
    int64_t run_id; /* 0 for nowhere */
    int64_t hour;   /* since 1970 */
    int64_t time_ns;
};

/* One point of a series, however many ranks and batches went into it. */
struct observation {
    struct place place;
    const struct evidence *items; /* as evidence_list_sort leaves them */
    size_t count;
    int64_t code;        /* a hash of the commit, or 0 if no commit tells what ran */
    bool input_varies;   /* as a server's does */
    bool has_same_input; /* as those before it, so a change of size is the code's doing */
};

enum regression_kind {
    KIND_CONFLICTS,
    KIND_DURATION,
    KIND_WORKLOAD,
    KIND_TIME, /* of a workload, per unit of work */
    KIND_COUNT
};
extern const char *const regression_kind_names[KIND_COUNT];

/* What is followed of a kernel. Either degree gives regressions of the one kind. */
enum measure {
    MEASURE_DEGREE,
    MEASURE_ALL_DEGREE,
    MEASURE_DURATION,
    MEASURE_COUNT
};
#define MEASURE_KIND(measure) ((measure) == MEASURE_DURATION ? KIND_DURATION : KIND_CONFLICTS)

#define RECENT_RUNS 8

struct finding {
    enum regression_kind kind;
    struct place first, last_good;
    struct place resolved; /* nowhere unless it recovered */
    int64_t changed_ns;    /* the time of the latest observation that opened or raised it */
    int64_t ended_ns;      /* ... and of the one after which it is no longer followed; else -1 */
    double before, after;  /* a degree, nanoseconds, a share, or 1 and a ratio */
    double confidence;
    double cost; /* the share of the kernel's or workload's GPU time that it adds; NAN if unknown */
    bool like_for_like, counts_all_traffic, is_gradual;
    int64_t kernel;      /* by its name when this opened; 0 for a workload */
    int64_t rule_kernel; /* the latest of its names that has a rule, or 0 */
    /* While it stands: the kernel was in `seen_runs` runs from the one time to the other. */
    int64_t seen_from_ns, seen_until_ns, seen_runs;
};

/* Zero-initialised is empty. */
struct findings {
    struct finding *items; /* owned */
    size_t count, capacity;
    bool failed; /* for want of memory */
};

void findings_add(struct findings *findings, const struct finding *finding);

/* The smallest change of each kind that counts: 0.02 is 2%, or for a workload two points. */
struct thresholds {
    double of[KIND_COUNT];
};
extern const struct thresholds default_thresholds;

/* Zero-initialised is empty. */
struct evidence_list {
    struct evidence *items; /* owned */
    size_t count, capacity;
};

/* False without memory. Keys may repeat until the list is sorted. */
bool evidence_list_add(struct evidence_list *list, const struct evidence *part);

/* Orders the items by kernel, key and variant, and adds up those that are alike in all three. */
void evidence_list_sort(struct evidence_list *list);

void evidence_add(struct evidence *total, const struct evidence *part);

/* How many items, from the one at `first`, are of its kernel. */
size_t observation_span(const struct observation *observation, size_t first);

/* NAN where it has none. The size is the doublings of the work in a launch. */
double evidence_degree(const struct evidence *evidence);
double evidence_duration_ns(const struct evidence *evidence);
double evidence_size(const struct evidence *evidence);

/* Everything that was observed, in one, under the method with the most GPU time. Its degree is that
 * of loads and stores or, failing that, of all traffic. Its key and variant are those of the item
 * with the most GPU time. */
struct evidence observation_total(const struct observation *observation);

/* The middle value, or the mean of the middle two. Reorders `values`; `count` is above 0. */
double median_of(double *values, size_t count);

/* How likely noise of this scale, with Student's tails of 3 degrees, is to stay below `change`. */
double confidence_in(double change, double noise);

#endif
