/* Which job a pod belongs to. Kubernetes tells a container little about that, so it is worked out
 * from the pod's name and variables. */
#ifndef BANKWATCH_KUBERNETES_H
#define BANKWATCH_KUBERNETES_H

#include "job.h"
#include "process_info.h"

/* For the table of schedulers, which has put POD_NAME into `job->name`. */
void kubernetes_adjust_job(struct job *job, const struct process_info *info);

#endif
