/* Gives a run without a team the one that the teams file now has for its owner, and gives all that
 * is under a team's former name to that team. Any other run keeps its team, so that someone who
 * changes teams leaves their work behind. Regressions go with their runs, and keep their ids and
 * alerts. */
#ifndef BANKWATCH_REASSIGNMENT_H
#define BANKWATCH_REASSIGNMENT_H

#include "store.h"
#include "teams.h"

/* Zero-initialised is stopped. */
struct reassignment {
    struct store *store;
    struct teams *teams;
    struct worker worker;
    int64_t version,
        due_ns; /* of the teams in the latest pass; of the next, on the monotonic clock */
};

/* While this daemon leads, makes one pass at once and then others on a thread of its own. Stop it
 * with worker_stop. */
bool reassignment_start(struct reassignment *reassignment, struct store *store, struct teams *teams,
                        struct failure *failure);

#endif
