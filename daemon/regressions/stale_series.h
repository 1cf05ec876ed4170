/* Marks the series that a judged run bears on as stale, and makes those that are new. */
#ifndef BANKWATCH_STALE_SERIES_H
#define BANKWATCH_STALE_SERIES_H

#include "database.h"

/* So many of a long run's hours, from its `later_hour` on, count as if they were further runs. */
#define LATER_HOURS "12"

/* All of them. Call it before and after the run's place in history changes. */
void stale_series_of_run(struct database *writer, int64_t run_id);

/* Those that its rows of changed_kernels bear on. */
void stale_series_of_changes(struct database *writer, int64_t run_id);

#endif
