/* Loads runs to be compared. It reads the evidence itself, so it waits for no round of judging. */
#ifndef BANKWATCH_QUERY_COMPARISON_H
#define BANKWATCH_QUERY_COMPARISON_H

#include "comparison.h"
#include "view.h"

/* Fills the comparison's head and bases, from the run, job, branch or commit `base` or, if that is
 * NULL, the baseline. `workload` may be NULL. Whatever the status, the caller calls
 * compared_runs_free. */
enum store_status query_comparison(struct view *view, const char *head, const char *base,
                                   const char *workload, struct compared_runs *runs,
                                   struct failure *failure);

#endif
