/* The schedulers that are recognised, and the variables in which each describes a job. */
#ifndef BANKWATCH_SCHEDULERS_H
#define BANKWATCH_SCHEDULERS_H

#include <stdbool.h>
#include <stddef.h>

#include "job.h"
#include "process_info.h"

/* Every text but `name` lists variables with spaces between them, of which the first that is set
 * counts. It is NULL if the scheduler has no such variable. Most fill the like member of `job`. */
struct scheduler {
    const char *name;
    const char *detected_by; /* set in every process of its jobs */
    const char *job;
    const char *job_name;
    const char *array_job;
    const char *array_index;
    const char *cluster;
    const char *user;
    const char *start;
    const char *restarts;
    const char *step;
    const char *step_nodes;
    const char *rank;
    /* Called once those are read, for what is peculiar to this scheduler. */
    void (*adjust)(struct job *job, const struct process_info *info);
};

/* One scheduler may run inside another, as Slurm does in pods. The inner one comes first. */
extern const struct scheduler schedulers[];
extern const size_t scheduler_count;

/* Fills `job` from the first scheduler that is detected. */
void schedulers_find_job(struct job *job, const struct process_info *info);

#endif
