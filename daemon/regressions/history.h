/* Takes the changes to runs into their workloads' histories: whether a run is judged and in which
 * lane, when it really began, and what stems its kernels have. */
#ifndef BANKWATCH_HISTORY_H
#define BANKWATCH_HISTORY_H

#include "database.h"

/* Takes the run's rows of changed_kernels, and those of some other runs of its workload, and makes
 * stale the series that they bear on. */
void history_take_run(struct database *writer, int64_t run_id);

/* Unless it has merely expired, the other runs are placed as if it had never been. */
void history_remove_run(struct database *writer, int64_t run_id, bool has_expired);

/* 0 for a kernel that is not known. */
int64_t history_stem_of(struct database *database, int64_t kernel_id);

#endif
