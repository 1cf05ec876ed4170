/* The runs that the two sides of a diff name. */
#ifndef BANKWATCH_QUERY_DIFF_H
#define BANKWATCH_QUERY_DIFF_H

#include "diff_side.h"
#include "view.h"

#define DIFF_MOST_RUNS 8

/* Zero-initialised is empty. */
struct named_side {
    const char *name; /* as docs/diff.md has it; stays the caller's */
    struct diff_side side;
    char runs[DIFF_MOST_RUNS][BATCH_MAX_ID_BYTES + 1]; /* newest first */
    int64_t ids[DIFF_MOST_RUNS];                       /* their rows */
    size_t run_count;
};

/* Fills in sides that have their names. `workload` may be NULL. The caller frees each `side`. */
enum store_status query_diff(struct view *view, const char *workload, struct named_side *base,
                             struct named_side *head, struct failure *failure);

#endif
