/* Chooses the runs that a checked run is compared with, from the baseline, a branch or a commit:
 * the latest that were measured alike and given the same problem. */
#ifndef BANKWATCH_BASE_RUNS_H
#define BANKWATCH_BASE_RUNS_H

#include "comparison.h"
#include "database.h"

enum base_source {
    FROM_BASELINE,
    FROM_BRANCH,
    FROM_COMMIT,
};

/* Loads the bases of a comparison that has its head, or else sets what it lacks. `name` is the
 * branch, or the commit or the start of its id. */
void base_runs_load(struct database *reader, int64_t head_id, enum base_source source,
                    const char *name, struct compared_runs *runs);

#endif
