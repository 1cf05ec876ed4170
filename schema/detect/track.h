/* Follows one measure of one kernel through a series: opens a finding when the level steps up, and
 * ends it when the level comes back. */
#ifndef BANKWATCH_TRACK_H
#define BANKWATCH_TRACK_H

#include "levels.h"

/* A degree that rises by this factor needs no second observation. */
#define TRACK_JUMP_FACTOR 1.4

/* Observations in a row that confirm anything smaller. */
#define TRACK_STREAK 3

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
    bool is_wary;        /* it wants more proof of a step */
    bool is_across_runs; /* a rise from one hour of a run to the next is for another track */
};

/* Appends what ends to `ended`. Returns the finding that this observation opened, or NULL. */
struct standing *track_step(struct track *track, const struct track_rules *rules,
                            const struct observation *observation, struct findings *ended);

/* Takes back a finding that has just opened. The new level stays the normal one. */
void track_drop(struct track *track, struct standing *standing);

/* The conflicts or nanoseconds that a launch must gain for one observation to show a rise. */
double track_least_added(enum regression_kind kind, bool is_sampled);

/* Whether the present observation shows a rise by itself, beyond `threshold` and the noise,
 * that the one before it does not show too. */
bool track_rises_alone(const struct level_view *view, enum regression_kind kind, double threshold);

#endif
