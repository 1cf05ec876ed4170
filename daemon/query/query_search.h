/* One text against all that a person may have in hand: a kernel's name, a run, a job, a commit, a
 * workload or a host. It looks at all time. */
#ifndef BANKWATCH_QUERY_SEARCH_H
#define BANKWATCH_QUERY_SEARCH_H

#include "view.h"

enum search_kind {
    SEARCH_RUNS,
    SEARCH_HOSTS,
    SEARCH_WORKLOADS,
    SEARCH_KERNELS,
    SEARCH_KIND_COUNT
};

/* Each kind has only its own members. */
struct search_item {
    const char *name; /* a run's id, or the name of anything else */
    const char *workload;
    int64_t time_ns; /* when the run, or the latest run with the kernel, began */

    const char *job, *user, *commit, *branch, *team;
    const char *matched; /* which of a run's texts: "id", "job", "commit" or "branch" */

    int64_t kernel_id;
    const char *short_name, *gpu_model;
};

typedef void search_visitor(void *context, const struct search_item *item);

/* Visits the best `limit` matches, and returns whether there are more. */
bool query_search(struct view *view, enum search_kind kind, const char *text, size_t limit,
                  search_visitor *visit, void *context);

/* The row of the run that stands for a job as the base of the run `head_id`. Of several, it is the
 * latest with counters, of the head's workload and cluster if there is one. 0 if the job has no
 * other run than the head, or if the text is a run's id. */
int64_t query_base_of_job(struct view *view, const char *job, int64_t head_id);

#endif
