/* Finds the regressions in a series of observations, oldest first.
 *
 * The detector is a fold: its state after an observation depends on the state before and on that
 * observation alone. So a step costs the same however long the history is, and going on from a
 * stored state gives what the whole series would, in whatever order its batches arrived. */
#ifndef BANKWATCH_DETECTOR_H
#define BANKWATCH_DETECTOR_H

#include "share.h"
#include "track.h"

/* Raise it with any change to the rules. Saved states are then made again from the evidence, except
 * those that stand for expired runs, from which the new rules go on. */
#define DETECTOR_VERSION 2

/* Zero-initialised is empty. Holds no pointers. */
struct detector {
    union {
        struct track tracks[MEASURE_COUNT]; /* of a kernel */
        struct share_track share;           /* of a workload */
    };
};

struct detector_rules {
    bool is_workload; /* the observations' items are kernels, and not one kernel's shapes */
    struct thresholds thresholds;
    const struct findings *accepted; /* or NULL; a creep past one of these is a new finding */
};

/* Empties it, at far less cost than clearing all of it. */
void detector_reset(struct detector *detector, bool is_workload);

/* Appends the findings that this observation ends. */
void detector_step(struct detector *detector, const struct detector_rules *rules,
                   const struct observation *observation, struct findings *findings);

/* Appends those that have not ended. */
void detector_list_standing(const struct detector *detector, const struct detector_rules *rules,
                            struct findings *findings);

#endif
