#include "schedulers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "environment.h"
#include "job_name.h"
#include "kubernetes.h"
#include "text.h"

/* Step numbers above this are no srun: they stand for the batch script, salloc's shell and so on.
 */
#define SLURM_LAST_STEP INT64_C(0xfffffff0)
#define SLURM_INTERACTIVE_STEP INT64_C(0xfffffffa)
#define SLURM_MAX_COMPONENTS 128

/* A heterogeneous job consists of components, each with an id of its own. Returns the number of the
 * one that this process is in, or -1. A job submitted from inside such a job inherits these
 * variables, but matches none of them. */
static int slurm_component(const struct job *job, const char *const *environment)
{
    for (int component = 0; component < SLURM_MAX_COMPONENTS; component++) {
        char variable[48];
        snprintf(variable, sizeof variable, "SLURM_JOB_ID_HET_GROUP_%d", component);
        if (environment_equals(environment, variable, job->id))
            return component;
    }
    return -1;
}

/* Makes all components one job, with the id and name of the first. Their start times may differ, so
 * those are left out. */
static void join_slurm_components(struct job *job, const char *const *environment)
{
    int64_t leader = environment_count(environment, "SLURM_JOB_ID_HET_GROUP_0");
    int component = leader == NOT_MEASURED ? -1 : slurm_component(job, environment);
    if (component < 0 && !strchr(job->id, '+'))
        return;
    if (component > 0) {
        snprintf(job->display_id, sizeof job->display_id, "%" PRId64 "+%d", leader, component);
        field_copy(job->id, job->display_id);
    }
    job->id[strcspn(job->id, "+")] = '\0';
    job->start_seconds = NOT_MEASURED;
    const char *name = environment_text(environment, "SLURM_JOB_NAME_HET_GROUP_0");
    if (name)
        field_copy(job->name, name);
}

static void adjust_slurm(struct job *job, const struct process_info *info)
{
    const char *const *environment = info->environment;
    join_slurm_components(job, environment);
    field_copy(job->account, environment_text(environment, "SLURM_JOB_ACCOUNT"));
    /* srun --pty sets this port for its shell. Steps started from that shell inherit it, so a step
     * with several tasks is not taken for one. */
    bool has_terminal = environment_text(environment, "SLURM_PTY_PORT") &&
                        environment_count(environment, "SLURM_STEP_NUM_TASKS") <= 1;
    bool in_salloc = job->step == SLURM_INTERACTIVE_STEP ||
                     (job->step == NOT_MEASURED && strcmp(job->name, "interactive") == 0);
    job->holds_many_runs = has_terminal || in_salloc;
    if (job->holds_many_runs || job->step > SLURM_LAST_STEP)
        job->step = NOT_MEASURED;
    if (job->restarts == NOT_MEASURED)
        job->restarts = 0;
    job->mpirun_avoids_ssh = true;
}

/* PBS's id is 4411.server or, for a task of an array, 4411[7].server. */
static void adjust_pbs(struct job *job, const struct process_info *info)
{
    const char *server = strchr(job->display_id, '.');
    field_copy(job->cluster, server ? server + 1 : NULL);
    job->cluster[strcspn(job->cluster, ".")] = '\0';
    job->id[strcspn(job->id, "].")] = '\0';
    char *bracket = strchr(job->id, '[');
    if (bracket) {
        *bracket = '_';
        /* Torque adds the index to the name. */
        char *dash = strrchr(job->name, '-');
        if (dash && strcmp(dash + 1, bracket + 1) == 0 &&
            environment_text(info->environment, "PBS_ARRAYID"))
            *dash = '\0';
    }
    job->holds_many_runs =
        environment_equals(info->environment, "PBS_ENVIRONMENT", "PBS_INTERACTIVE");
}

static void adjust_lsf(struct job *job, const struct process_info *info)
{
    const char *const *environment = info->environment;
    /* Index 0 means no array. */
    char *index = strrchr(job->id, '_');
    if (index && strcmp(index, "_0") == 0) {
        *index = '\0';
        field_copy(job->display_id, job->id);
    } else if (index) {
        snprintf(job->display_id, sizeof job->display_id, "%.*s[%.20s]", (int)(index - job->id),
                 job->id, index + 1);
    }
    /* An unnamed job is called by its whole command, arguments included. */
    if (strpbrk(job->name, BLANKS ";="))
        job->name[0] = '\0';
    job->name[strcspn(job->name, "[")] = '\0';
    /* The job's file is called SUBMISSION_TIME.JOB. */
    const char *file = environment_text(environment, "LSB_JOBFILENAME");
    char seconds[FIELD_BYTES];
    field_copy(seconds, file ? field_base_name(file) : NULL);
    seconds[strcspn(seconds, ".")] = '\0';
    text_parse_count(seconds, &job->start_seconds);
    job->holds_many_runs = environment_equals(environment, "LSB_INTERACTIVE", "Y");
}

const struct scheduler schedulers[] = {
    {
        .name = "slurm",
        .detected_by = "SLURM_JOB_ID SLURM_JOBID",
        .rank = "SLURM_PROCID",
        .adjust = adjust_slurm,
        .job = "SLURM_JOB_ID SLURM_JOBID",
        .job_name = "SLURM_JOB_NAME",
        .array_job = "SLURM_ARRAY_JOB_ID",
        .array_index = "SLURM_ARRAY_TASK_ID",
        .cluster = "SLURM_CLUSTER_NAME",
        .user = "SLURM_JOB_USER",
        .start = "SLURM_JOB_START_TIME",
        .restarts = "SLURM_RESTART_COUNT",
        .step = "SLURM_STEP_ID SLURM_STEPID",
        .step_nodes = "SLURM_STEP_NUM_NODES",
    },
    {
        .name = "pbs",
        .detected_by = "PBS_JOBID",
        .adjust = adjust_pbs,
        .job = "PBS_JOBID",
        .job_name = "PBS_JOBNAME",
    },
    {
        .name = "lsf",
        .detected_by = "LSB_JOBID",
        .adjust = adjust_lsf,
        .job = "LSB_JOBID",
        .job_name = "LSB_JOBNAME",
        .array_index = "LSB_JOBINDEX",
    },
    {
        .name = "kubernetes",
        .detected_by = "KUBERNETES_SERVICE_HOST",
        .rank = "JOB_COMPLETION_INDEX",
        .adjust = kubernetes_adjust_job,
        .job_name = "POD_NAME",
        .user = "POD_NAMESPACE",
    },
};

const size_t scheduler_count = COUNT_OF(schedulers);

static void read_variables(struct job *job, const struct scheduler *scheduler,
                           const char *const *environment)
{
    job->scheduler = scheduler->name;
    field_copy(job->id, environment_text(environment, scheduler->job));
    field_copy(job->name, environment_text(environment, scheduler->job_name));
    field_copy(job->cluster, environment_text(environment, scheduler->cluster));
    field_copy(job->user, environment_text(environment, scheduler->user));
    job->start_seconds = environment_count(environment, scheduler->start);
    job->restarts = environment_count(environment, scheduler->restarts);
    job->step = environment_count(environment, scheduler->step);
    job->step_nodes = environment_count(environment, scheduler->step_nodes);
    job->rank = environment_count(environment, scheduler->rank);
    int64_t index = environment_count(environment, scheduler->array_index);
    int64_t array = environment_count(environment,
                                      scheduler->array_job ? scheduler->array_job : scheduler->job);
    if (array != NOT_MEASURED && index != NOT_MEASURED)
        snprintf(job->id, sizeof job->id, "%" PRId64 "_%" PRId64, array, index);
    field_copy(job->display_id, job->id);
}

void schedulers_find_job(struct job *job, const struct process_info *info)
{
    *job = (struct job){.start_seconds = NOT_MEASURED,
                        .restarts = NOT_MEASURED,
                        .step = NOT_MEASURED,
                        .step_nodes = NOT_MEASURED,
                        .rank = NOT_MEASURED};
    for (size_t i = 0; i < scheduler_count; i++) {
        if (!environment_text(info->environment, schedulers[i].detected_by))
            continue;
        read_variables(job, &schedulers[i], info->environment);
        schedulers[i].adjust(job, info);
        job_name_keep_stable_part(job->name, job->id_is_name ? "" : job->id);
        return;
    }
}
