/* What a check takes and gives, as plain data. */
#ifndef BANKWATCH_DETECT_COMPARISON_H
#define BANKWATCH_DETECT_COMPARISON_H

#include "diff.h"
#include "policy.h"
#include "profile.h"

#define COMPARISON_MAX_BASES 16
#define COMPARISON_MOST_REASONS 30 /* slower kernels that are told why */

/* Why there is no base, or none that fits. */
enum base_lack {
    LACKS_NOTHING, /* also if none was asked for */
    LACKS_RUNS,
    LACKS_WAY, /* of measuring: the GPU model and method */
    LACKS_SETTINGS,
    LACKS_SIZE,
};

/* Zero-initialised is empty, with no limits. */
struct compared_runs {
    struct profile head;
    struct profile bases[COMPARISON_MAX_BASES]; /* oldest first */
    size_t base_count;
    enum base_lack lack;
    bool is_against_baseline, is_head_in_baseline;
    bool has_failed_before; /* it has no base of another commit, and a run of its own one regressed
                             */
    struct policy policy;
};

enum check_result {
    CHECK_UNKNOWN, /* too little was compared */
    CHECK_PASSED,
    CHECK_FAILED,
};

/* Kernels are listed in this order. */
enum change_verdict {
    CHANGE_REGRESSED,
    CHANGE_SLOWER,
    CHANGE_IMPROVED,
    CHANGE_UNCHANGED,
    CHANGE_NOT_COMPARED,
    CHANGE_VERDICT_COUNT
};
extern const char *const change_verdict_names[CHANGE_VERDICT_COUNT];
extern const char *const check_outcome_names[CHECK_FAILED + 1];

struct change {
    double before, after; /* NAN where unknown */
    bool has_risen, like_for_like;
};

struct compared_kernel {
    int64_t id, identity; /* as in struct profile_kernel */
    const char *name, *gpu_model;
    const char *base_name; /* NULL unless it was another */
    enum check_result result;
    enum change_verdict verdict;
    const char *reason; /* NULL if the verdict says it all */
    bool is_muted;
    bool is_in_head;         /* some launch of it has a row there */
    bool is_new;             /* no base has it */
    bool counts_all_traffic; /* whether `degree` is of all shared traffic */
    struct change degree, duration_ns;
    bool is_too_slow; /* it regressed in nothing else */
    struct why why;
    double lost_ns; /* in the head; it orders the kernels of one verdict */
};

struct compared_run {
    const char *run, *commit, *branch, *workload;
    bool is_measured;
};

/* The whole run's time per unit of work. */
struct compared_time {
    enum check_result result;
    double change, uncertainty; /* NAN where unknown */
    bool has_limit;
    bool is_excused;    /* from the limit, as its input varies */
    const char *reason; /* for no result, or NULL */
    char summary[128];  /* of the diff, or "" */
};

/* Owns only the array of kernels and the diff. The texts stay with whatever it was made from. */
struct comparison {
    enum check_result result;
    enum check_result outcome; /* the same, except that a run that needs no base may pass */
    char reason[256];
    const char *fix;       /* NULL if there is a verdict */
    double compared_share; /* of the kernels and their GPU time, on the worse side */
    const char *workload;
    struct compared_run head, base; /* the base is the latest of `base_count` */
    size_t base_count;
    bool is_against_baseline;
    struct batch_problem problems[BATCH_MAX_PROBLEMS]; /* the head's */
    size_t problem_count;
    enum check_result share_result; /* of the workload's lost_share */
    struct change share;
    struct compared_time time;
    struct diff diff;     /* its sides are NULL without a base */
    bool has_lower_clock; /* which explains what would else have failed */
    struct compared_kernel *kernels;
    size_t kernel_count;
};

/* Appends it as a JSON object. The caller checks `json->failed`. */
void comparison_write(struct buffer *json, const struct comparison *comparison);

void comparison_free(struct comparison *comparison);
void compared_runs_free(struct compared_runs *runs);

#endif
