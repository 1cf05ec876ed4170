/* Follows a workload's lost_share through its runs.
 *
 * A rise counts as far as new kernels account for it. A known kernel that gets worse is that
 * kernel's regression, and one that merely runs more or on a bigger input is none. */
#ifndef BANKWATCH_SHARE_H
#define BANKWATCH_SHARE_H

#include "evidence.h"

#define SHARE_MEMORY 3 /* runs whose median is the normal share */
#define SHARE_MARKS 4

/* A Bloom filter: of 1,000 kernels, it takes at most one new one in 200 for known. */
struct kernel_set {
    uint64_t bits[512];
};

struct share_level {
    size_t count; /* runs since the last step */
    double shares[SHARE_MEMORY];
    struct place last;
};

struct share_standing {
    bool is_used;
    int method, good_streak;
    struct place first_good;
    struct finding finding;
    struct kernel_set culprits;
};

/* Zero-initialised is empty. Holds no pointers. */
struct share_track {
    int64_t runs;
    struct kernel_set known[2]; /* the older is cleared in turn */
    struct share_level levels[METHOD_COUNT];
    int streak;
    struct share_standing pending, standing[SHARE_MARKS];
};

/* A run against the track. A share is NAN if unknown. */
struct share_view {
    int method; /* of most of its GPU time */
    double normal, share;
    double rise; /* the part of the difference that new kernels account for */
};

/* Appends the kernels of a stem, from their shapes, as the items of a workload's observation. A
 * kernel is known by its name, or by its block and size if the stem has as many as it had. False
 * without memory. */
bool share_add_stem(struct evidence_list *kernels, int64_t stem,
                    const struct evidence_list *shapes);

/* The observation's items are kernels. */
struct share_view share_assess(const struct share_track *track,
                               const struct observation *observation);

/* Appends what ends to `ended`. */
void share_step(struct share_track *track, double threshold, const struct observation *observation,
                struct findings *ended);

#endif
