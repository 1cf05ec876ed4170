/* Follows a workload's time per unit of work through its runs.
 *
 * That time has no value of its own, only a change from one run to the next (diff.h). Multiplied
 * up, the changes give a level, in which one run's noise comes in and goes out again. */
#ifndef BANKWATCH_TIME_TRACK_H
#define BANKWATCH_TIME_TRACK_H

#include "diff.h"
#include "evidence.h"

#define TIME_MEMORY 8 /* good runs that tell the normal level and its noise */
#define TIME_MARKS 4

/* A run against the one before it. */
struct time_link {
    double change, uncertainty; /* NAN if the two cannot be compared */
    double structural;          /* of the change, in kernels that came, went or run more often */
    double of_one_kernel;       /* ... and in the one that slowed most, if it can say so itself */
};

struct time_link time_link_of(const struct diff *diff);

struct time_standing {
    bool is_used, is_silent; /* the second: the regression is that of one kernel */
    int good_streak;
    double normal, level;
    struct place first_good;
    struct finding finding;
};

/* Zero-initialised is empty. Holds no pointers. Its levels are logarithms. */
struct time_track {
    struct place last; /* the run that the next is to be compared with */
    double level;
    int skipped; /* runs in a row that could not be */
    double levels[TIME_MEMORY], normal;
    size_t count; /* of good runs since the last step */
    int streak;   /* of bad ones */
    struct place halfway,
        before_halfway; /* since when it has been half a threshold up, or nowhere */
    struct time_standing pending, standing[TIME_MARKS];
};

/* `link` is against `track->last`, and is not read if that is nowhere. Appends what ends. */
void time_track_step(struct time_track *track, double threshold, struct place place,
                     const struct time_link *link, struct findings *ended);

/* The run at which one more slow one opens a regression, or 0. */
int64_t time_track_suspect(const struct time_track *track);

void time_track_list_standing(const struct time_track *track, struct findings *findings);

#endif
