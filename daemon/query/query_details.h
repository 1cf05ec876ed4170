/* What exact runs and those with --lines found out about a kernel. */
#ifndef BANKWATCH_QUERY_DETAILS_H
#define BANKWATCH_QUERY_DETAILS_H

#include "line_set.h"
#include "pipe_use.h"
#include "view.h"

/* Owns its texts and lines. */
struct kernel_details {
    char *name;                     /* the kernel's */
    struct pipe_use use;            /* in the run that was asked for */
    char *lines_run, *lines_commit; /* NULL if no run has lines */
    struct line_set lines;          /* ranked */
};

/* For a kernel that the view has. The lines are of the latest run that has any, or only of
 * `lines_run` unless that is NULL. `use_run` may be NULL too. */
struct kernel_details query_details(struct view *view, int64_t kernel_id, const char *use_run,
                                    const char *lines_run);

void kernel_details_free(struct kernel_details *details);

#endif
