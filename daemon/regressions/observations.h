/* The stored evidence, and the observations that it adds up to. */
#ifndef BANKWATCH_OBSERVATIONS_H
#define BANKWATCH_OBSERVATIONS_H

#include "database.h"
#include "evidence.h"

/* Replaces the list's items by a kernel's shapes in these hours of a run, both included. */
void observations_of_kernel(struct database *database, int64_t run_id, int64_t kernel_id,
                            int64_t first_hour, int64_t last_hour, struct evidence_list *shapes);

/* Replaces them by the run's kernels on one GPU model, each over its opening. */
void observations_of_workload(struct database *database, int64_t run_id, const char *gpu_model,
                              struct evidence_list *kernels);

#endif
