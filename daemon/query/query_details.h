/* What runs with --lines found out about a kernel. */
#ifndef BANKWATCH_QUERY_DETAILS_H
#define BANKWATCH_QUERY_DETAILS_H

#include "line_set.h"
#include "view.h"

/* Owns its texts and lines. */
struct kernel_details {
    char *name;                     /* the kernel's */
    char *lines_run, *lines_commit; /* NULL if no run has lines */
    struct line_set lines;          /* ranked */
    char *explanation;              /* of that run, as members of a JSON object; or NULL */
};

/* Whose source lines may stand for a kernel: those of the latest run that fits. */
struct lines_choice {
    const char *branch; /* NULL for the baseline */
    const char *commit; /* NULL for any */

    /* Instead of those two: this run's own, or else those of its commit, on its branch, the
     * baseline or none. If it has no commit, the first that were recorded after it without one. */
    const char *run;
};

/* For a kernel that the view has. */
struct kernel_details query_details(struct view *view, int64_t kernel_id,
                                    struct lines_choice choice);

/* Appends the registers, local memory and occupancy that the kernel's costliest shape had in a
 * run's stretches, as members of an open JSON object. `run` may be NULL. */
void query_write_resources(struct view *view, int64_t kernel_id, const char *run,
                           struct buffer *json);

void kernel_details_free(struct kernel_details *details);

#endif
