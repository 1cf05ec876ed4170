/* Keeps the regressions up to date with the evidence, the baseline and the runs that are left. */
#ifndef BANKWATCH_DETECTION_H
#define BANKWATCH_DETECTION_H

#include "store.h"

/* SQL for whether the regressions have yet to reflect some evidence or rule. */
#define DETECTION_HAS_WORK                                                                         \
    "SELECT EXISTS (SELECT 1 FROM changed_kernels)"                                                \
    " OR EXISTS (SELECT 1 FROM series WHERE stale_ns NOTNULL)"

/* Runs on these branches, or on none, make the baseline. `branches` has commas between them. */
enum store_status detection_set_baseline(struct store *store, const char *branches,
                                         struct failure *failure);

/* One pass over all that has changed. Zero-initialised is its start. */
struct judging_round {
    int64_t last_run_id, last_series_id;
    int slices;
    int64_t slice_took_ns; /* the latest, which one long replay may take past its budget */
    bool has_all_runs, is_over;
    bool is_hurried; /* the newest runs are served in between from the start */
};

/* Takes the round further, in one transaction of about `budget_ns`. */
enum store_status detection_judge(struct store *store, struct judging_round *round, int64_t now_ns,
                                  int64_t budget_ns, struct failure *failure);

/* Must be in the transaction that deletes the run, before any of its rows go. The verdicts become
 * what they would be without it or, if it has merely expired, stay as they are. */
void detection_forget_run(struct database *writer, int64_t run_id, bool has_expired,
                          int64_t now_ns);

#endif
