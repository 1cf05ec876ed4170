/* One measure of one kernel, a degree or its time per launch: the normal level of each shape,
 * and its latest values.
 *
 * Past and present are always weighted by the present observation's shapes, so a change in their
 * mix moves both sides alike. */
#ifndef BANKWATCH_LEVELS_H
#define BANKWATCH_LEVELS_H

#include "evidence.h"

#define LEVELS_MAX_SHAPES 96
#define LEVELS_MEMORY 24 /* observations */
#define LEVELS_FEW 12    /* ... up to which the noise is hardly known */
#define LEVELS_RARE 8    /* sightings that a shape keeps, however long ago they were */
#define LEVELS_MARKS 8   /* regressions that can be followed at once */

#define LEVELS_MAX_LEARNED 16.0 /* observations after which a normal level stays */
#define LEVELS_MAX_VARIANTS 4   /* that are judged apart; more are sizes of one kernel */

/* A few shapes among many have jumped if their degree rose by this factor. */
#define SHAPE_JUMP_FACTOR 2.0

#define SAME_SIZE_FACTOR 1.03 /* sampling alone moves the work per launch by less */

struct past_value {
    int64_t index; /* 0 for none */
    struct place place;
    double value;
};

struct level {
    int64_t key;
    int64_t variant;
    int family;
    int learned;   /* observations behind `normal` */
    double normal; /* 0 for an overall level that was never seen */
    double size;   /* work per launch when first seen; 0 if there is none */
    double weight; /* when last seen */
    int64_t last_index, learned_index;
    int64_t edge_index; /* where its present level began; 0 for its first */
    struct place last;
    double values[LEVELS_MEMORY]; /* by index modulo the memory; 0 where it did not run */
    double before[LEVELS_MARKS];  /* what it rose from in each regression; 0 if it did not */
    bool is_inherited;            /* first judged by the overall level */
    bool is_forgotten, was_forgotten;
    struct past_value
        older[LEVELS_RARE - 1]; /* a rare shape's from before `values`, latest first */
};

/* Zero-initialised is empty. detector_state.c saves every field. */
struct levels {
    int64_t index; /* observations so far */
    struct place places[LEVELS_MEMORY];
    bool is_edge[LEVELS_MEMORY]; /* a new level began there */
    struct level overall[FAMILY_COUNT];
    struct level *shapes; /* owned */
    size_t shape_count, shape_capacity;
    bool lacks_memory;
};

/* A shape of the present observation that has a level to be compared with. */
struct match {
    struct level *level;
    double value, weight, launches;
    int64_t previous_index; /* where the shape was last seen */
    struct place previous;
};

/* An observation that has at least half of the present one's shapes, by weight. */
struct sighting {
    int64_t index;
    struct place place;
    double residual; /* the logarithm of its value over the normal one */
    bool is_edge;    /* a known change of level lies between it and the one before */
};

/* The present observation against the levels. Valid until the next one. */
struct level_view {
    size_t match_count; /* with 0, nothing below is set */
    struct match matches[LEVELS_MAX_SHAPES];
    bool like_for_like; /* otherwise no shape was known, and the overall level stands in */
    bool is_sampled;    /* in part, at least */
    double share;       /* of the observation's weight that the matches have */
    double normal;
    double learned;        /* observations behind `normal` */
    double least_noise;    /* what is known of the noise, besides the sightings */
    size_t sighting_count; /* at least 2 */
    struct sighting sightings[LEVELS_MEMORY + 1]; /* the present one first, then back in time */
    double noise;                                 /* view_noise for a length of 1 */
};

/* What an item says of one measure. */
struct sample {
    double value, weight, launches;
    double size; /* the work per launch, or 0 */
    bool grows_with_size;
};

/* False if it says nothing. */
bool sample_of(const struct evidence *item, enum measure measure, struct sample *sample);

/* Where the input varies, one grid and size class hold several problems, which the work may tell.
 */
bool sample_is_other_problem(const struct sample *sample, double size,
                             const struct observation *observation);

/* The sample's value, less as much of its change from `normal` as the change from `size` explains.
 */
double sample_at_size(const struct sample *sample, double size, double normal);

/* Takes up a shape that there was no room for, as if the latest observation had it at `normal`. */
void levels_adopt(struct levels *levels, enum measure measure, const struct evidence *item,
                  double normal);

/* Records an observation, if it has anything of that measure, but changes no known level. With
 * `may_inherit`, one that has no known shape is compared with the overall degree. */
void levels_observe(struct levels *levels, enum measure measure,
                    const struct observation *observation, bool may_inherit,
                    struct level_view *view);

/* Lists the variants of the view's shapes, and counts them. 0 if there is one, or too many. */
size_t view_variants(const struct level_view *view, int64_t variants[LEVELS_MAX_VARIANTS + 1]);

/* Makes a view of the shapes of one variant or, for 0, of those that jumped. */
void view_narrow(const struct levels *levels, const struct level_view *whole, int64_t variant,
                 struct level_view *view);

/* The residuals' standard deviation, whatever their steps, if the latest `length` are at a level of
 * their own. From few observations it errs on the high side; from too few it is 0. */
double view_noise(const struct level_view *view, size_t length);

void view_raise_noise(struct level_view *view, double least);

/* Conflicts or nanoseconds that a launch gained, among the shapes that rose by `factor`. */
double view_added_per_launch(const struct level_view *view, double factor);

/* Refines the levels by observation `index`, unless they know it or a later one. A level soon stops
 * moving, so that a creep shows. */
void levels_learn(const struct levels *levels, const struct level_view *view, int64_t index);

/* Makes the values from observation `first_index` on the normal ones. */
void levels_rebase(struct levels *levels, const struct level_view *view, int64_t first_index);

/* Ends an observation: its normal levels give the overall ones. */
void levels_settle(struct levels *levels);

void levels_free(struct levels *levels);

#endif
