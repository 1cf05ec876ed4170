/* Counts dropped batches in the spool itself, so that the count outlives the job.
 *
 * A tally is a batch with one problem and no launches, followed by a blank line for each drop.
 * Appending a byte takes no lock and, nearly always, no new space. */
#ifndef BANKWATCH_SPOOL_TALLY_H
#define BANKWATCH_SPOOL_TALLY_H

#include "batch.h"
#include "spool_names.h"

#define SPOOL_PROBLEM_CODE "spool_full"

/* The file name of the tally that this process's user keeps for one of `owner`'s runs or, if `run`
 * is NULL, for all of them. */
void spool_tally_name(char name[SPOOL_NAME_BYTES], uid_t owner, const struct batch_run *run);

/* Counts a drop. If the tally does not exist, it is made from the run and source of `dropped`, with
 * `cause` as its message; with a NULL `dropped` that is ENOENT. Returns 0 or an errno value. */
int spool_tally_add(int spool_fd, const char *name, const struct batch *dropped, const char *cause);

/* The drops that a tally's contents stand for. */
size_t spool_tally_count(const struct buffer *text);

#endif
