#include "kubernetes.h"

#include <string.h>

#include "environment.h"
#include "pod_name.h"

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

void kubernetes_adjust_job(struct job *job, const struct process_info *info)
{
    if (!info->pod_on_host_network) {
        const char *pod = first_pod(info->environment);
        if (pod || !job->name[0])
            field_copy(job->name, pod ? pod : info->host);
    }
    if (!job->user[0])
        field_copy(job->user, info->pod_namespace);
    bool indexed = job->rank != NOT_MEASURED;
    pod_name_cut_to_owner(job->name, indexed);
    field_copy(job->display_id, job->name);
    field_copy(job->id, job->name);
    pod_name_cut_hashes(job->name);
    job->id_is_name = true;
    job->holds_many_runs = !indexed;
}
