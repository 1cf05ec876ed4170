/* The diffs between the openings of a series' runs. */
#ifndef BANKWATCH_TIME_LINKS_H
#define BANKWATCH_TIME_LINKS_H

#include "series_row.h"
#include "time_track.h"

/* A replay asks for the same ones again, so they are kept. So are the changes of version. */
struct time_link time_links_find(struct database *writer, int64_t model_id, int64_t previous_id,
                                 int64_t run_id);

/* Gives a regression of time its diff, which for a creep ends at the run that last raised it.
 * Returns whether a lower clock explains that. */
bool time_links_store_diff(struct database *writer, const struct series *series,
                           int64_t regression_id, const struct finding *finding);

/* Why the kernel of a regression of duration is slower, while its runs are there to tell. */
struct why time_links_why_slower(struct database *reader, int64_t regression_id);

#endif
