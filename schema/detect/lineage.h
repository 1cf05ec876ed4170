/* One kernel through a series, whatever it was called in each run: its measures, followed shape by
 * shape and as a pool, and of their findings one for each change. */
#ifndef BANKWATCH_DETECT_LINEAGE_H
#define BANKWATCH_DETECT_LINEAGE_H

#include "matching.h"
#include "pool.h"
#include "track.h"

#define LINEAGE_PARTS 8

/* Launches of two variants stay apart while both run. One that takes another's place, as when an
 * array loses its padding, goes on with that one's levels. */
struct part {
    int64_t variant;
    int64_t origin;     /* the variant whose levels it has */
    int64_t last_index; /* in the lineage's observations; 0 if the place is free */
};

enum way {
    BY_SHAPE,
    BY_POOL,
    WAY_COUNT
};

/* Zero-initialised is empty. detector_state.c saves every field. */
struct lineage {
    struct likeness likeness; /* its `kernel` is 0 once the name has passed to another */
    struct likeness former;   /* before it last changed both name and level, or 0 for `kernel` */
    int64_t code, rule_kernel;
    int64_t observations, runs, last_run_id;
    int64_t last_index, streak; /* in the detector's observations */
    int64_t run_times_ns[RECENT_RUNS];
    struct part parts[LINEAGE_PARTS];
    struct pool *pools[MEASURE_COUNT];              /* owned, or NULL */
    struct track *tracks[WAY_COUNT][MEASURE_COUNT]; /* likewise */
};

struct lineage_rules {
    struct thresholds thresholds;
    const struct findings *accepted; /* or NULL */
    bool is_across_runs, trusts_falls;
};

/* Replaces the list's items by the kernel's, with the keys that its levels go by, and without the
 * durations of launches whose size nothing tells. False without memory. */
bool lineage_rekey(struct lineage *lineage, const struct observation *kernel,
                   struct evidence_list *shapes);

/* Takes an observation of the one kernel, and appends the findings that it ends. */
void lineage_step(struct lineage *lineage, const struct lineage_rules *rules,
                  const struct observation *kernel, struct findings *ended);

/* Appends those that have not ended, unless `findings` is NULL. Returns how many there are. */
size_t lineage_list_standing(const struct lineage *lineage, struct findings *findings);

void lineage_free(struct lineage *lineage);

#endif
