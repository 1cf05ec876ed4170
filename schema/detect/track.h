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

/* Zero-initialised is empty. Holds no pointers. */
struct track {
    struct standing standing[LEVELS_MARKS];
    struct levels levels; /* last */
};

struct track_rules {
    enum measure measure;
    double threshold;
    const struct findings *accepted; /* kind, `first` and `after` of each; or NULL */
};

/* Appends what ends to `ended`. Returns the finding that this observation opened, or NULL. */
struct standing *track_step(struct track *track, const struct track_rules *rules,
                            const struct observation *observation, struct findings *ended);

/* Whether the present observation shows a rise by itself, beyond `threshold` and the noise,
 * that the one before it does not show too. */
bool track_rises_alone(const struct level_view *view, enum regression_kind kind, double threshold);

#endif
