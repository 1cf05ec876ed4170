/* The daemon's database: opening it, and changing it. store_queries.h reads it.
 *
 * Any thread may call anything but store_close at any time. A change is on disk when its call
 * returns STORE_OK. A busy store leaves a batch's rollups to store_upkeep.h, and the regressions
 * that follow from it come with the next round of judging. */
#ifndef BANKWATCH_STORE_H
#define BANKWATCH_STORE_H

#include "batch.h"
#include "failure.h"

#define STORE_MAX_DAYS_AHEAD 7
#define STORE_MAX_ATTACHMENTS 8 /* modes that one run keeps */

/* With any but STORE_OK, nothing has changed and the failure says why. */
enum store_status {
    STORE_OK,
    STORE_NOT_FOUND,
    STORE_AMBIGUOUS,   /* an id fits several things */
    STORE_IMPOSSIBLE,  /* a batch that cannot be true */
    STORE_WRONG_STATE, /* not something that can be done to it now */
    STORE_FAILED,      /* the disk or the memory; worth another try */
};

struct store;

/* Creates the file if need be, and brings its tables up to this release's. NULL on failure. */
struct store *store_open(const char *path, struct failure *failure);

struct store_options {
    int64_t launch_life_ns; /* of single launches, from their arrival */
    int64_t launch_cap_bytes;
    int64_t history_life_ns; /* of a run, from its latest batch's arrival */
    int64_t run_quota;       /* the single launches that one run may hold */
    int64_t silence_ns;      /* after this long, a batch or heartbeat is no sign of life */
    int64_t prompt_burst;    /* batches beyond 10 a second that are still folded at once */
    int64_t young_burst;     /* ... and besides, those of runs in their first minute */
};

/* What a store starts with: nothing expires, and there is no quota. */
extern const struct store_options store_unlimited;

/* Only before other threads use the store. */
void store_configure(struct store *store, const struct store_options *options);

/* Takes NULL too. */
void store_close(struct store *store);

/* Whether the database can be read. */
enum store_status store_check(struct store *store, struct failure *failure);

/* `batch` has passed batch_read and stays the caller's. One whose id is known changes nothing. */
enum store_status store_add_batch(struct store *store, const struct batch *batch, int64_t now_ns,
                                  bool *is_duplicate, struct failure *failure);

/* Deletes the run `id` and all that came from it. `workload` may be NULL. The run is gone at once.
 * `is_finished` is false if some totals still count it, until upkeep has done the rest. */
enum store_status store_delete_run(struct store *store, const char *id, const char *workload,
                                   int64_t now_ns, bool *is_finished, struct failure *failure);

/* Copies the database beside itself, while it goes on taking changes. The caller gets the open
 * copy, which has no name, and closes it. STORE_WRONG_STATE while another is being made. */
enum store_status store_back_up(struct store *store, int *fd, struct failure *failure);

/* For an open regression, or one that is accepted already. */
enum store_status store_accept_regression(struct store *store, int64_t id, int64_t now_ns,
                                          struct failure *failure);

#endif
