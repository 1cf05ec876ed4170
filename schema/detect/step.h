/* Whether a measure has stepped to a new level. Changes are logarithms of ratios. */
#ifndef BANKWATCH_DETECT_STEP_H
#define BANKWATCH_DETECT_STEP_H

#include "levels.h"

/* A degree that rises by this factor needs no second observation. */
#define TRACK_JUMP_FACTOR 1.4

/* Observations in a row that confirm anything smaller. */
#define TRACK_STREAK 3

struct step {
    size_t length; /* sightings at the new level; 0 if there is no step */
    double size;
    bool is_fluke; /* the level before rested on one observation, which was likely an outlier */
};

/* As in struct track_rules, but with the threshold as a change. */
struct step_search {
    enum regression_kind kind;
    double threshold;
    bool is_wary, ignores_jumps, is_across_runs, trusts_falls, sees_part;
};

/* `sign` is 1 for a rise and -1 for a fall. */
struct step step_find(const struct level_view *view, const struct step_search *search, double sign);

bool step_is_jump(enum regression_kind kind, double change, double threshold);

/* From a share, such as 0.02. */
double step_of_threshold(double threshold);

/* The conflicts or nanoseconds that a launch must gain for one observation to show a rise. */
double step_least_added(enum regression_kind kind, bool is_sampled);

/* Whether the present observation shows a rise by itself, beyond the share `threshold` and the
 * noise. With `trusts_last`, what the one before it shows too does not count. */
bool step_rises_alone(const struct level_view *view, enum regression_kind kind, double threshold,
                      bool trusts_last);

#endif
