/* Removing runs, bad or old. */
#ifndef BANKWATCH_REMOVAL_H
#define BANKWATCH_REMOVAL_H

#include "change_log.h"

/* Deletes the run `id` and all that came from it. `workload` may be NULL. The run is gone at once.
 * `is_finished` is false if some totals still count it, until expiry.h has done the rest. */
enum store_status removal_delete_run(struct store *store, const struct author *author,
                                     const char *id, const char *workload, bool *is_finished,
                                     struct failure *failure);

/* Takes the removals a small step further, or begins that of a run that was last heard of before
 * `before_ns`. False if there is nothing to do. */
bool removal_step(struct database *writer, int64_t before_ns, int64_t now_ns);

/* Begins the removal of the run that was last heard of longest ago, if that was before `before_ns`.
 */
bool removal_begin_oldest(struct database *writer, int64_t before_ns, int64_t now_ns);

#endif
