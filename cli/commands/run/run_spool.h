/* A run's private spool. Each batch that the program leaves there is summarised, saved if asked,
 * and moved to a folder of batches to ship. */
#ifndef BANKWATCH_RUN_SPOOL_H
#define BANKWATCH_RUN_SPOOL_H

#include <limits.h>

#include "failure.h"
#include "summary.h"

struct run_spool {
    char folder[PATH_MAX];        /* absolute; "" until it exists */
    char outgoing[PATH_MAX + 16]; /* inside `folder` */
    int outgoing_fd;
    int save_fd;           /* -1 if batches are not saved */
    const char *save_path; /* the caller's */
    struct summary *summary;
    bool (*watch)(void *watcher, const struct batch *batch); /* or NULL; false without memory */
    void *watcher;
    size_t unreadable; /* batches */
    bool failed;       /* some batch is missing from the summary or the saved file */
    struct failure failure;
};

/* Makes the folders. The caller closes the spool, also after a failure. */
bool run_spool_open(struct run_spool *run_spool, struct failure *failure);

/* Creates or empties the file that all batches are written to. */
bool run_spool_save_to(struct run_spool *run_spool, const char *path, struct failure *failure);

/* Takes in the batches that have arrived. After the `last` time, the saved file is complete. */
void run_spool_collect(struct run_spool *run_spool, bool last);

/* Removes the folders with all that is in them, unless `keep_files`. */
void run_spool_close(struct run_spool *run_spool, bool keep_files);

#endif
