/* Follows one measure of one kernel through a series: opens a finding when the level steps up, and
 * ends it when the level comes back. */
#ifndef BANKWATCH_TRACK_H
#define BANKWATCH_TRACK_H

#include "step.h"

/* A finding that has not recovered. Its place in the array is its mark in the levels. */
struct standing {
    int64_t first_index; /* 0 if the place is free */
    struct finding finding;
    int good_streak;
    struct place first_good;
    bool is_hidden;  /* another finding explains it */
    int unexplained; /* observations since that one ended */
};

/* Zero-initialised is empty. */
struct track {
    struct standing standing[LEVELS_MARKS];
    struct levels levels;
};

struct track_rules {
    enum measure measure;
    double threshold;
    const struct findings *accepted; /* kind, `first` and `after` of each; or NULL */
    double least_noise;
    double least_share; /* of an observation that must have known shapes for a step to count */
    bool is_silent;     /* it follows the level, but opens nothing */
    bool ignores_jumps, ignores_new_shapes;
    bool trusts_falls;   /* a clear one is the new level at once */
    bool is_wary;        /* it wants more proof of a step */
    bool sees_part;      /* windows caught only some of the observation's launches */
    bool is_across_runs; /* a rise from one hour of a run to the next is for another track */
};

/* Appends what ends to `ended`. Returns the finding that this observation opened, or NULL. */
struct standing *track_step(struct track *track, const struct track_rules *rules,
                            const struct observation *observation, struct findings *ended);

/* Takes back a finding that has just opened. The new level stays the normal one. */
void track_drop(struct track *track, struct standing *standing);

#endif
