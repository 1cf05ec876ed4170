/* The job that a process runs in, as Slurm, PBS, LSF or Kubernetes describes it. */
#ifndef BANKWATCH_JOB_H
#define BANKWATCH_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include "field.h"

/* An unknown text is empty, and an unknown number is NOT_MEASURED. */
struct job {
    const char *scheduler;        /* its name; NULL if the process is in no job */
    char display_id[FIELD_BYTES]; /* as the scheduler's own commands print it: 4411[7].head */
    char id[FIELD_BYTES];         /* for the run's id, so equal in all parts of the job: 4411_7 */
    char name[FIELD_BYTES];       /* for the workload, so equal each time the job is submitted */
    char account[FIELD_BYTES];
    char cluster[FIELD_BYTES];
    char user[FIELD_BYTES];
    int64_t start_seconds; /* since 1970 */
    int64_t restarts;
    int64_t step;       /* Slurm numbers each srun of a job */
    int64_t step_nodes; /* how many nodes that step has */
    int64_t rank;
    uint64_t instance;      /* a hash of what tells jobs with the same `id` apart, or 0 */
    bool id_is_name;        /* `id` is a name in the user's namespace, not a serial number */
    bool id_is_unique;      /* although a name, it cannot come again with the same `instance` */
    bool is_one_run;        /* all its processes are one run, whatever launched them */
    bool holds_many_runs;   /* a shell or a single pod: each program started in it is a run */
    bool mpirun_avoids_ssh; /* mpirun starts remote ranks through the scheduler */
};

#endif
