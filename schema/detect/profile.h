/* One run's evidence in memory, kernel by kernel: from the store, or straight from batches. */
#ifndef BANKWATCH_PROFILE_H
#define BANKWATCH_PROFILE_H

#include "configuration.h"
#include "diff_side.h"
#include "map.h"

struct profile_kernel {
    int64_t identity; /* a hash of GPU model and key: the same in any workload and build */
    int64_t stem;     /* ... and likewise of GPU model and stem */
    int64_t number;   /* as in struct kernel_stem */
    int64_t id;       /* the API's, or NOT_MEASURED */
    char *name, *gpu_model;
    struct evidence_list shapes;
    struct thresholds thresholds; /* 0 where no rule sets one */
    bool is_muted;
};

struct profile_problem {
    char *code, *message; /* the message may be "" */
};

/* Zero-initialised is empty. Owns all that it points to. */
struct profile {
    char *run, *workload, *commit, *branch;
    struct profile_kernel *kernels; /* by stem and then identity, once it is finished */
    size_t kernel_count, kernel_capacity;
    struct map places; /* until then: from an identity to 1 more than its kernel's index */
    struct profile_problem *problems; /* by rising code */
    size_t problem_count, problem_capacity;
    struct thresholds thresholds; /* the workload's */
    struct run_traits traits;     /* its sizes, once it is finished */
    struct diff_side side;
    int64_t stored_id; /* its row, if it is from the store */
    bool is_muted, is_finished;
};

/* Sets the texts that are not yet set. False without memory. */
bool profile_name(struct profile *profile, const struct batch_run *run);

/* Adds a kernel that it lacks. The pointer lasts until the next is added. NULL without memory. */
struct profile_kernel *profile_add_kernel(struct profile *profile, const char *gpu_model,
                                          const char *key, const char *name);

/* Keeps the first BATCH_MAX_PROBLEMS codes that come. Of a code's messages it keeps the first in
 * sorted order, whatever order they come in. False without memory. */
bool profile_add_problem(struct profile *profile, const struct batch_problem *problem);

/* False without memory. */
bool profile_add_batch(struct profile *profile, const struct batch *batch);

/* Sorts the kernels and their shapes. No batch may be added afterwards. False without memory. */
bool profile_finish(struct profile *profile);

struct stem_range {
    const struct profile_kernel *first, *end;
};

/* These three are for a finished profile. The first gives the stem's kernels whose identities lie
 * between two, both included, and the second NULL if the kernel is not there. */
struct stem_range profile_stem(const struct profile *profile, int64_t stem, int64_t least,
                               int64_t most);
const struct profile_kernel *profile_find(const struct profile *profile, int64_t stem,
                                          int64_t identity);
struct evidence profile_total(const struct profile_kernel *kernel);

/* Replaces the list's items by the kernels' shapes. False without memory. */
bool profile_list_shapes(struct stem_range kernels, struct evidence_list *shapes);

void profile_free(struct profile *profile);

#endif
