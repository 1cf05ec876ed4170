/* Runs. */
#ifndef BANKWATCH_QUERY_RUNS_H
#define BANKWATCH_QUERY_RUNS_H

#include "runs.h"
#include "view.h"

struct run_attachment {
    const char *mode, *reason;
    int64_t time_ns;
};

struct run_item {
    const char *id, *workload, *team, *job, *user, *cluster, *commit, *branch;
    int64_t time_ns, last_ns;
    int64_t launches_past_quota;
    bool is_baseline;
    struct batch_label labels[BATCH_MAX_LABELS], libraries[BATCH_MAX_LABELS];
    struct batch_problem problems[BATCH_MAX_PROBLEMS + 1];  /* one may be the daemon's own */
    struct run_attachment attachments[RUN_MAX_ATTACHMENTS]; /* newest first */
    size_t label_count, library_count, problem_count, attachment_count;
    struct figures figures;
};

typedef void run_visitor(void *context, const struct run_item *run);

/* Newest first. */
void query_runs(struct view *view, struct list *list, run_visitor *visit);

/* The one run that the filter, which gives FILTER_RUN, matches. */
enum store_status query_run(struct view *view, const struct filter *filter, run_visitor *visit,
                            void *context, struct failure *failure);

#endif
