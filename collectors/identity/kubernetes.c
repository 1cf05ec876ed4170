/* Controllers that name their job in a pod's variables are asked first. KubeRay and LeaderWorkerSet
 * set such variables themselves. JobSet and Volcano mostly set labels, which Bankwatch's pod patch
 * copies into BANKWATCH_ variables. For any other pod, the job is guessed from the pod's name. */
#include "kubernetes.h"

#include <string.h>

#include "environment.h"
#include "hash.h"
#include "pod_name.h"
#include "text.h"

/* RAY_JOB_ID of a worker that was started ahead of time. It stays so once the worker has a job. */
#define RAY_NO_JOB "ffffffff"

/* Older KubeRay puts this between a RayJob's name and the random ending. */
#define RAY_CLUSTER_WORD "-raycluster"

static uint64_t hash_if_set(const char *text)
{
    return text ? hash_text(HASH_START, text) : 0;
}

static void set_name(struct job *job, const char *name)
{
    field_copy(job->id, name);
    field_copy(job->name, name);
}

/* KubeRay makes a new cluster with a random ending for each RayJob or RayService, and that cluster
 * is the run. Any other cluster runs many jobs, which Ray numbers. */
static bool read_ray(struct job *job, const char *const *environment)
{
    const char *cluster = environment_text(environment, "RAY_CLUSTER_NAME");
    if (!cluster)
        return false;
    set_name(job, cluster);
    if (pod_name_cut_random_ending(job->name)) {
        if (text_ends_with(job->name, RAY_CLUSTER_WORD))
            job->name[strlen(job->name) - strlen(RAY_CLUSTER_WORD)] = '\0';
        job->id_is_unique = true;
        job->is_one_run = true;
    } else if (!environment_equals(environment, "RAY_JOB_ID", RAY_NO_JOB)) {
        job->instance = hash_if_set(environment_text(environment, "RAY_JOB_ID"));
        job->is_one_run = job->instance != 0;
    }
    return true;
}

/* Each replica, a leader with its workers, is a run. They share the leader's address, such as
 * vllm-1.vllm.default, but nothing that tells a replica from its replacement. */
static bool read_leader_worker_set(struct job *job, const char *const *environment)
{
    char leader[FIELD_BYTES];
    field_copy(leader, environment_text(environment, "LWS_LEADER_ADDRESS"));
    leader[strcspn(leader, ".")] = '\0';
    const char *dash = strrchr(leader, '-');
    if (!dash)
        return false;
    set_name(job, leader);
    job->name[dash - leader] = '\0';
    const char *set = environment_text(environment, "BANKWATCH_LWS_NAME");
    if (set)
        field_copy(job->name, set);
    job->instance = hash_if_set(environment_text(environment, "BANKWATCH_LWS_REVISION"));
    job->is_one_run = environment_count(environment, "LWS_GROUP_SIZE") != 1;
    if (job->is_one_run)
        job->rank = environment_count(environment, "LWS_WORKER_INDEX");
    return true;
}

static bool read_job_set(struct job *job, const char *const *environment)
{
    const char *name = environment_text(environment, "BANKWATCH_JOBSET_NAME");
    if (!name)
        return false;
    set_name(job, name);
    job->restarts = environment_count(environment, "BANKWATCH_JOBSET_RESTARTS");
    job->instance = hash_if_set(environment_text(environment, "BANKWATCH_JOBSET_UID"));
    job->id_is_unique = job->instance != 0;
    job->is_one_run = true;
    return true;
}

/* Volcano's svc plugin lets a job's pods reach each other, and lists those of each task:
 * VC_WORKER_HOSTS=gpt-worker-0.gpt,gpt-worker-1.gpt. Returns how many are listed in all. Copies
 * the job's name, which both starts and ends each address, to `name` if it finds it. */
static size_t read_volcano_hosts(const char *const *environment, char name[FIELD_BYTES])
{
    size_t count = 0;
    for (; *environment; environment++) {
        const char *list = text_starts_with(*environment, "VC_") ? strchr(*environment, '=') : NULL;
        if (!list || !*++list || strstr(*environment, "_HOSTS=") != list - strlen("_HOSTS="))
            continue;
        for (const char *comma = list; comma; comma = strchr(comma + 1, ','))
            count++;
        const char *domain = list + strcspn(list, ".,");
        size_t length = *domain == '.' ? strcspn(++domain, ",") : 0;
        if (length > 0 && length < FIELD_BYTES && strncmp(list, domain, length) == 0)
            text_copy(name, length + 1, domain);
    }
    return count;
}

/* A Volcano Job is one run if its pods can reach each other. Otherwise they are independent tasks,
 * or a single pod in which someone may work for weeks. */
static bool read_volcano(struct job *job, const char *const *environment)
{
    char name[FIELD_BYTES] = "";
    size_t pods = read_volcano_hosts(environment, name);
    const char *given = environment_text(environment, "BANKWATCH_VOLCANO_JOB");
    if (!given && !name[0])
        return false;
    set_name(job, given ? given : name);
    job->restarts = environment_count(environment, "BANKWATCH_VOLCANO_RESTARTS");
    /* The pod group is called NAME-UID, or just NAME by old versions. */
    const char *group = environment_text(environment, "BANKWATCH_VOLCANO_GROUP");
    job->id_is_unique = group && strcmp(group, job->id) != 0;
    job->instance = job->id_is_unique ? hash_if_set(group) : 0;
    job->is_one_run = pods > 1;
    if (job->is_one_run)
        job->rank = environment_count(environment, "VC_TASK_INDEX");
    return true;
}

/* The pods of one PyTorch job may have quite different names, but all have the first pod's name in
 * MASTER_ADDR. Returns that, or NULL if the job has one pod or the address is not a pod's name. */
static const char *first_pod(const char *const *environment)
{
    const char *address = environment_text(environment, "MASTER_ADDR");
    int64_t size = environment_count(environment, "WORLD_SIZE");
    if (!address || size <= 1 || size <= environment_count(environment, "LOCAL_WORLD_SIZE"))
        return NULL;
    const char *end = address + strcspn(address, ".");
    const char *dash = memrchr(address, '-', (size_t)(end - address));
    /* A pod's name ends in its number, but so does an address written as 10-0-0-7.pod. */
    bool numbered = dash && dash + 1 < end && dash + 1 + strspn(dash + 1, DIGITS) == end;
    return numbered && address + strspn(address, DIGITS "-") < end ? address : NULL;
}

static void guess_from_pod_name(struct job *job, const struct process_info *info)
{
    if (!info->pod_on_host_network) {
        const char *pod = first_pod(info->environment);
        if (pod || !job->name[0])
            field_copy(job->name, pod ? pod : info->host);
    }
    bool indexed = job->rank != NOT_MEASURED;
    pod_name_cut_to_owner(job->name, indexed);
    field_copy(job->id, job->name);
    pod_name_cut_hashes(job->name);
    job->holds_many_runs = !indexed;
}

void kubernetes_adjust_job(struct job *job, const struct process_info *info)
{
    const char *const *environment = info->environment;
    /* Volcano is last, as it also schedules the pods of the others. */
    if (read_ray(job, environment) || read_leader_worker_set(job, environment) ||
        read_job_set(job, environment) || read_volcano(job, environment)) {
        /* The job's own name may come from generateName. */
        while (pod_name_cut_random_ending(job->name))
            continue;
        job->holds_many_runs = !job->is_one_run;
    } else {
        guess_from_pod_name(job, info);
    }
    if (!job->user[0])
        field_copy(job->user, info->pod_namespace);
    field_copy(job->display_id, job->id);
    job->id_is_name = true;
}
