/* Figures over many kernels, by group. */
#ifndef BANKWATCH_QUERY_TOTALS_H
#define BANKWATCH_QUERY_TOTALS_H

#include "group_sums.h"

/* Costliest first. Unless `step_hours` is 0, each group has an item for each interval in which it
 * has batches, and the oldest come first. Returns the figures of all that the filter matches, on
 * whatever page. */
struct figures query_totals(struct view *view, struct group_by group_by, int64_t step_hours,
                            struct list *list, group_visitor *visit);

#endif
