/* What a run's batches say of the run itself. */
#ifndef BANKWATCH_RUNS_H
#define BANKWATCH_RUNS_H

#include "database.h"
#include "run_owner.h"
#include "times.h"

#define RUN_MAX_ATTACHMENTS 8 /* modes that one run keeps */
#define YOUNG_RUN_NS MINUTE_NS

struct stored_run {
    int64_t id;
    int64_t created_ns;
};

/* Finds or adds the batch's run, with its labels, problems and attachment. Leaves the run's
 * `last_ns` to the fold. */
struct stored_run runs_add_batch(struct database *writer, const struct batch *batch,
                                 const struct run_owner *owner, int64_t workload_id,
                                 int64_t now_ns);

/* The time from which the age of something counts that arrives at `clock_ns`. With a clock that has
 * fallen behind, it would else seem old as soon as that is put right. */
int64_t runs_arrival_ns(struct database *database, int64_t clock_ns);

/* Has all of the run's kernels judged again. */
void runs_note_change(struct database *writer, int64_t run_id);

/* Gives the run the problem `wrong_clock`. `host` is NULL if it is unknown. */
void runs_note_wrong_clock(struct database *writer, int64_t run_id, const char *host,
                           int64_t ahead_ns);

/* Adds a row to `damaged`, and gives its run a problem that says so. */
void runs_keep_damaged(struct database *writer, const struct sql_value *row);

#endif
