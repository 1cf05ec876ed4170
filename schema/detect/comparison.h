/* The verdict on one run against others, for CI. docs/ci.md states the rules. The daemon and
 * `check` on files both use it, so they cannot disagree. */
#ifndef BANKWATCH_DETECT_COMPARISON_H
#define BANKWATCH_DETECT_COMPARISON_H

#include "profile.h"

#define COMPARISON_MAX_BASES 16

/* Zero-initialised is empty, with no limits. */
struct compared_runs {
    struct profile head;
    struct profile bases[COMPARISON_MAX_BASES]; /* oldest first */
    size_t base_count;
    bool is_against_baseline;
    double max_degree;   /* a kernel above it fails, whatever its base; 0 for none */
    double max_slowdown; /* likewise for one that is slower by this share */
};

enum check_result {
    CHECK_UNKNOWN, /* there was nothing to compare */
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

struct change {
    double before, after; /* NAN where unknown */
    bool has_risen, like_for_like;
};

struct compared_kernel {
    int64_t id, identity; /* as in struct profile_kernel */
    const char *name, *gpu_model;
    enum check_result result;
    enum change_verdict verdict;
    const char *reason; /* NULL if the verdict says it all */
    bool is_muted;
    bool counts_all_traffic; /* whether `degree` is of all shared traffic */
    struct change degree, duration_ns;
    double lost_ns; /* in the head; it orders the kernels of one verdict */
};

struct compared_run {
    const char *run, *commit, *branch, *workload;
    bool is_measured;
};

/* Owns only the array of kernels. The texts stay with whatever it was made from. */
struct comparison {
    enum check_result result;
    const char *workload;
    struct compared_run head, base; /* the base is the latest of `base_count` */
    size_t base_count;
    bool is_against_baseline;
    struct batch_problem problems[BATCH_MAX_PROBLEMS]; /* the head's */
    size_t problem_count;
    enum check_result share_result; /* of the workload's lost_share */
    struct change share;
    struct compared_kernel *kernels;
    size_t kernel_count;
};

/* Finishes the profiles and compares them. False without memory. Either way the caller calls
 * comparison_free. */
bool compare_runs(struct compared_runs *runs, struct comparison *comparison);

/* Appends it as a JSON object. The caller checks `json->failed`. */
void comparison_write(struct buffer *json, const struct comparison *comparison);

void comparison_free(struct comparison *comparison);
void compared_runs_free(struct compared_runs *runs);

#endif
