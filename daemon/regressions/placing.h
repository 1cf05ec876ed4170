/* Gives each judged run its place in history: a configuration, and a position in the order of the
 * code. Both follow from the runs around it in time, so the order of arrival does not matter. */
#ifndef BANKWATCH_PLACING_H
#define BANKWATCH_PLACING_H

#include "database.h"

/* The runs that are judged together: the baseline's, or one user's from one private branch. */
struct lane {
    int64_t workload_id;
    const char *team;
    int64_t id;
};

/* After a change to the lane's runs from this time on. Marks the series of runs that move. */
void placing_renew(struct database *writer, struct lane lane, int64_t from_ns);

#endif
