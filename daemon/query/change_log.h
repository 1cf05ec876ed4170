/* The record of what people have changed: who, when and why. */
#ifndef BANKWATCH_CHANGE_LOG_H
#define BANKWATCH_CHANGE_LOG_H

#include "view.h"

/* Who makes a change. What is outside the scope is not found. */
struct author {
    struct scope scope;
    const char *name;   /* NULL on a daemon that lets anyone in */
    const char *reason; /* NULL if none was given */
    int64_t now_ns;
};

struct logged_change {
    const char *action; /* accept, reopen, mute, unmute, rule or delete */
    const char *team, *workload;
    int64_t kernel_id, regression_id; /* NOT_MEASURED where it is about none */
    const char *run, *detail;

    /* Only when listed. */
    const char *who, *reason, *kernel;
    int64_t time_ns;
};

/* In the transaction that makes the change. */
void change_log_add(struct database *writer, const struct author *author,
                    const struct logged_change *change);

typedef void change_visitor(void *context, const struct logged_change *change);

/* Newest first. Unless `regression_id` is NOT_MEASURED, only the changes to that regression and to
 * the rules that bear on it. */
void query_changes(struct view *view, struct list *list, int64_t regression_id,
                   change_visitor *visit);

/* SQL for whether the row `r` of rules or changes, which is for all teams, bears on a run in the
 * scope that the numbered parameter holds. */
#define BEARS_ON_SCOPE(parameter)                                                                  \
    "EXISTS (SELECT 1 FROM runs WHERE workload = r.workload AND " IN_SCOPE(                        \
        parameter) " AND (r.kernel_id = 0"                                                         \
                   "  OR EXISTS (SELECT 1 FROM kernel_runs WHERE run_id = runs.id AND kernel_id "  \
                   "= r.kernel_id)))"

#endif
