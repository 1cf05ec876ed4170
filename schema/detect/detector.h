/* Finds the regressions in a series of observations, oldest first.
 *
 * The detector is a fold: its state after an observation depends on the state before and on that
 * observation alone. So a step costs the same however long the history is, and going on from a
 * stored state gives what the whole series would, in whatever order its batches arrived. */
#ifndef BANKWATCH_DETECTOR_H
#define BANKWATCH_DETECTOR_H

#include "lineage.h"
#include "share.h"
#include "time_track.h"

/* Raise it with any change to the rules. Saved states are then made again from the evidence, except
 * those that stand for expired runs, from which the new rules go on. */
#define DETECTOR_VERSION 3

/* Of one stem. Past this, the kernels with the most GPU time are followed. */
#define DETECTOR_MAX_KERNELS 4096

/* Follows the kernels of one stem, a workload's lost share, or its time. Zero-initialised is empty.
 */
struct detector {
    struct lineage *lineages; /* owned */
    size_t count, capacity;
    int64_t index;             /* observations so far */
    bool has_renames;          /* a kernel has changed its name, so names say less */
    struct share_track *share; /* owned, or NULL */
    struct time_track *time;   /* likewise; its caller steps it */
};

struct kernel_rule {
    int64_t kernel;
    struct thresholds thresholds;
};

struct detector_rules {
    bool is_workload; /* the observations' items are kernels, and not kernels' shapes */
    struct thresholds thresholds;
    const struct findings *accepted; /* or NULL; a creep past one of these is a new finding */
    bool is_across_runs;
    bool trusts_falls;                      /* a clear one is the new level at once */
    const struct kernel_rule *kernel_rules; /* each lasts through its kernel's later names */
    size_t kernel_rule_count;
};

/* One of an observation's kernels. */
struct linked_kernel {
    struct observation own;
    struct lineage *lineage; /* NULL if it is new */
    bool is_in_doubt;        /* ... or may be one of several that have gone */
};

/* Finds the observation's kernels among those that it follows. The caller frees the result, whose
 * lineages last until the next step. NULL without memory. */
struct linked_kernel *detector_link(struct detector *detector,
                                    const struct observation *observation, size_t *count);

/* Appends the findings that this observation ends. */
void detector_step(struct detector *detector, const struct detector_rules *rules,
                   const struct observation *observation, struct findings *findings);

/* Appends those that have not ended. */
void detector_list_standing(const struct detector *detector, struct findings *findings);

/* Adds an empty lineage. NULL without memory. */
struct lineage *detector_add_lineage(struct detector *detector);

/* Leaves it empty. */
void detector_free(struct detector *detector);

#endif
