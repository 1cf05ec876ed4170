/* Combines four sources: the scheduler's job, the launchers, the program's command line, and the
 * user's BANKWATCH_ variables, which override the others. */
#include "identity.h"

#include <stdio.h>
#include <stdlib.h>

#include "environment.h"
#include "labels.h"
#include "process_info.h"
#include "program.h"
#include "run_id.h"
#include "schedulers.h"
#include "times.h"

struct identity {
    struct batch_run run; /* points into the fields below */
    struct job job;
    struct labels labels;
    int64_t rank;
    char id[BATCH_MAX_ID_BYTES + 1];
    char workload[FIELD_BYTES];
    char login[FIELD_BYTES];
    char commit[FIELD_BYTES];
    char branch[FIELD_BYTES];
    char host[FIELD_BYTES];
    char complaint[FIELD_BYTES];
};

static const char *or_null(const char *field)
{
    return field[0] ? field : NULL;
}

static void read_settings(struct identity *identity, const char *const *environment)
{
    const struct {
        const char *variable;
        char *field;
    } settings[] = {
        {"BANKWATCH_WORKLOAD", identity->workload},
        {"BANKWATCH_COMMIT", identity->commit},
        {"BANKWATCH_BRANCH", identity->branch},
        {"BANKWATCH_CLUSTER", identity->job.cluster},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = environment_text(environment, settings[i].variable);
        if (value && !field_copy(settings[i].field, value))
            field_complain(identity->complaint, settings[i].variable, value,
                           "is too long and was shortened");
    }
}

static int64_t read_commit_time(struct identity *identity, const char *const *environment)
{
    const char *given = environment_text(environment, "BANKWATCH_COMMIT_TIME");
    char trimmed[FIELD_BYTES];
    int64_t time_ns = 0;
    field_copy(trimmed, given);
    if (given && !time_parse_rfc3339(trimmed, &time_ns))
        field_complain(identity->complaint, "BANKWATCH_COMMIT_TIME", given,
                       "is not a time such as 2026-12-25T10:02:11Z, and was left out");
    return time_ns;
}

static void use_given_id(struct identity *identity, const char *given)
{
    char trimmed[FIELD_BYTES], fault[FIELD_BYTES];
    field_copy(trimmed, given);
    if (field_copy_id(identity->id, trimmed))
        return;
    snprintf(fault, sizeof fault,
             "is not a run id (a letter or digit, then up to %d letters, digits or _.:+-), "
             "so the run is called %s",
             BATCH_MAX_ID_BYTES - 1, identity->id);
    field_complain(identity->complaint, "BANKWATCH_RUN", given, fault);
}

static bool choose_id(struct identity *identity, const struct process_info *info,
                      const struct launch *launch)
{
    const char *given = environment_text(info->environment, "BANKWATCH_RUN");
    if (given) {
        use_given_id(identity, given);
        return true;
    }
    struct buffer id = {0};
    run_id_compose(&id, info, &identity->job, launch, identity->commit);
    field_copy_id(identity->id, buffer_text(&id));
    bool composed = !id.failed;
    buffer_free(&id);
    return composed;
}

static void name_workload(struct identity *identity, const struct process_info *info,
                          const struct launch *launch)
{
    const struct job *job = &identity->job;
    bool in_job = run_id_all_ranks_see_job(job, launch);
    char program[FIELD_BYTES], workload[2 * FIELD_BYTES];
    program_name(program, info->ancestry[program_main_process(info)].arguments);
    snprintf(workload, sizeof workload, "%s/%s",
             in_job && job->user[0] ? job->user : identity->login,
             in_job && job->name[0] ? job->name : program);
    field_copy(identity->workload, workload);
}

struct identity *identity_from(const struct process_info *info)
{
    struct identity *identity = calloc(1, sizeof *identity);
    if (!identity)
        return NULL;
    const char *const *environment = info->environment;
    const struct job *job = &identity->job;
    struct launch launch;
    schedulers_find_job(&identity->job, info);
    launch_find(&launch, info);
    read_settings(identity, environment);

    const char *login = environment_text(environment, "USER LOGNAME");
    field_copy(identity->login, login ? login : info->account);
    const char *host = environment_text(environment, "BANKWATCH_HOST");
    field_copy(identity->host, host ? host : info->host);
    identity->rank = launch.rank != NOT_MEASURED ? launch.rank : job->rank;
    if (!identity->workload[0])
        name_workload(identity, info, &launch);
    const char *labels = environment_text(environment, "BANKWATCH_LABELS");
    if (!choose_id(identity, info, &launch) ||
        (labels && !labels_parse(&identity->labels, labels, identity->complaint))) {
        identity_destroy(identity);
        return NULL;
    }
    identity->run = (struct batch_run){
        .id = identity->id,
        .workload = identity->workload,
        .job = or_null(job->display_id),
        .user = or_null(job->user[0] ? job->user : identity->login),
        .account = or_null(job->account),
        .cluster = or_null(job->cluster),
        .commit = or_null(identity->commit),
        .commit_time_ns = read_commit_time(identity, environment),
        .branch = or_null(identity->branch),
        .labels = identity->labels.items,
        .label_count = identity->labels.count,
    };
    return identity;
}

struct identity *identity_create(void)
{
    struct process_info *info = process_info_create();
    struct identity *identity = info ? identity_from(info) : NULL;
    process_info_destroy(info);
    return identity;
}

void identity_destroy(struct identity *identity)
{
    if (identity)
        labels_free(&identity->labels);
    free(identity);
}

const struct batch_run *identity_run(const struct identity *identity)
{
    return &identity->run;
}

const char *identity_host(const struct identity *identity)
{
    return identity->host;
}

int64_t identity_rank(const struct identity *identity)
{
    return identity->rank;
}

const char *identity_complaint(const struct identity *identity)
{
    return or_null(identity->complaint);
}
