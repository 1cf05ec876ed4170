#include "run_id.h"

#include <inttypes.h>
#include <string.h>

#include "hash.h"
#include "times.h"

static void add_text(struct buffer *id, const char *text)
{
    if (text[0])
        buffer_format(id, "%s%s", id->length > 0 ? "-" : "", text);
}

static void add_count(struct buffer *id, int64_t count)
{
    if (count != NOT_MEASURED)
        buffer_format(id, "-%" PRId64, count);
}

static void add_hash(struct buffer *id, uint64_t hash)
{
    if (hash)
        buffer_format(id, "-%012" PRIx64, hash_mix(hash) >> 16);
}

static uint64_t combine(uint64_t first, uint64_t second)
{
    return hash_mix(first) ^ second;
}

static void add_day(struct buffer *id, int64_t time_ns)
{
    char text[TIME_TEXT_BYTES];
    time_format(time_ns, text);
    buffer_format(id, "-%.4s%.2s%.2s", text, text + strlen("YYYY-"), text + strlen("YYYY-MM-"));
}

static void add_process(struct buffer *id, const struct process_info *info,
                        const struct launch *launch)
{
    uint64_t machine = hash_text(info->pid_scope, info->host);
    add_count(id, launch->root_process->pid);
    add_hash(id,
             combine(combine(machine, (uint64_t)launch->root_process->start_ticks), launch->id));
}

static void add_job(struct buffer *id, const struct job *job)
{
    add_text(id, job->cluster[0] ? job->cluster : job->scheduler);
    if (job->id_is_name)
        add_text(id, job->user);
    add_text(id, job->id);
    add_count(id, job->start_seconds);
    add_count(id, job->restarts);
    add_hash(id, job->instance);
}

/* Whether all ranks are in this one step. They are not if each node has its own srun, or if mpirun
 * uses a step only to reach the other nodes. */
static bool step_covers_launch(const struct job *job, const struct launch *launch)
{
    return job->step != NOT_MEASURED && !launch->starts_own_daemons &&
           (job->step_nodes == NOT_MEASURED || launch->nodes <= job->step_nodes);
}

bool run_id_all_ranks_see_job(const struct job *job, const struct launch *launch)
{
    bool may_use_ssh = launch->starts_own_daemons && launch->spans_nodes && launch->id_is_generated;
    return job->scheduler && (job->mpirun_avoids_ssh || !may_use_ssh);
}

void run_id_compose(struct buffer *id, const struct process_info *info, const struct job *job,
                    const struct launch *launch, const char *commit)
{
    bool in_job = run_id_all_ranks_see_job(job, launch);
    if (in_job)
        add_job(id, job);
    if (!launch->spans_nodes && (!in_job || job->holds_many_runs)) {
        if (!in_job)
            buffer_format(id, "%.*s", (int)strcspn(info->host, "."), info->host);
        add_process(id, info, launch);
        return;
    }
    if (!in_job)
        add_text(id, launch->launcher->name);

    bool needs_day = !in_job || (job->id_is_name && !job->id_is_unique);
    if (in_job && job->is_one_run) {
        if (needs_day)
            add_day(id, launch->root_process->start_ns);
    } else if (in_job && step_covers_launch(job, launch)) {
        add_count(id, job->step);
        if (job->start_seconds != NOT_MEASURED)
            return;
    } else if (launch->id_is_generated) {
        add_hash(id, launch->id);
        return;
    } else {
        if (needs_day)
            add_day(id, launch->root_process->start_ns);
        /* Separate launches on single nodes of one job are one run, so they add nothing. */
        if (launch->spans_nodes)
            add_hash(id, combine(combine(launch->id, launch->port),
                                 in_job && job->id[0] ? 0 : launch->address));
    }
    if (commit[0])
        add_hash(id, hash_text(HASH_START, commit));
}
