/* Makes a run's id. Ranks never talk to each other about it, so it may use only what all of them
 * see alike.
 *
 * There are two ways to be wrong. If one execution gets two ids, it is counted twice, which does
 * little harm. If two executions share an id, a change between them is hidden. So the id names the
 * smallest thing that holds all the ranks: a process, a launch, a step or a job. Where a later
 * execution could have the same name, the day and the commit are added. */
#ifndef BANKWATCH_RUN_ID_H
#define BANKWATCH_RUN_ID_H

#include <stdbool.h>

#include "buffer.h"
#include "job.h"
#include "launch.h"

/* False outside a job, and where some ranks may have been started over ssh, without the job's
 * variables. Neither the run's id nor the workload may then be taken from the job. */
bool run_id_all_ranks_see_job(const struct job *job, const struct launch *launch);

/* Appends the id, which field_copy_id still has to make valid. `commit` may be empty. */
void run_id_compose(struct buffer *id, const struct process_info *info, const struct job *job,
                    const struct launch *launch, const char *commit);

#endif
