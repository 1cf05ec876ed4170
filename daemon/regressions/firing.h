/* Whether a regression fires. When that changes, an alert for each receiver is put in the outbox,
 * in the same transaction. */
#ifndef BANKWATCH_FIRING_H
#define BANKWATCH_FIRING_H

#include "database.h"

/* Stored by these numbers: append only. */
enum alert_event {
    ALERT_FIRING,
    ALERT_ENDED,
    ALERT_TEST
};

/* After a change to a regression, or to any of a series' regressions. */
void firing_update(struct database *writer, int64_t regression_id, int64_t now_ns);
void firing_update_series(struct database *writer, int64_t series_id, int64_t now_ns);

/* Those that began in the run, but for any whose series is yet to be judged. */
void firing_update_run(struct database *writer, int64_t first_run_id, int64_t now_ns);

/* Gives its alert the cause as it is known now, unless a receiver can have heard of the old one. */
void firing_follow_blame(struct database *writer, int64_t regression_id);

#endif
