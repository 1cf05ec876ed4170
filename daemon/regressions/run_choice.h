/* What a check and a diff share in choosing the runs of a branch or a commit. */
#ifndef BANKWATCH_RUN_CHOICE_H
#define BANKWATCH_RUN_CHOICE_H

#include "configuration.h"
#include "view.h"

/* Of a row of `runs`. One that the judge has yet to place goes with its commit's first run. */
#define POSITION                                                                                   \
    "coalesce((SELECT position_ns FROM judged_runs WHERE run_id = runs.id),"                       \
    " (SELECT min(first_ns) FROM runs AS twin WHERE twin.workload = runs.workload"                 \
    "  AND twin.commit_id = runs.commit_id AND twin.team = runs.team"                              \
    "  AND coalesce(twin.branch, '') = coalesce(runs.branch, '')), runs.first_ns)"

/* Conditions on such a row, whose name is in ?2. */
#define ON_BRANCH                                                                                  \
    "branch IN (?2, 'refs/heads/' || ?2, 'origin/' || ?2, 'refs/remotes/origin/' || ?2)"
#define AT_COMMIT                                                                                  \
    "(commit_id = ?2 OR (least(length(commit_id), length(?2)) >= 7"                                \
    " AND substr(commit_id, 1, length(?2)) = substr(?2, 1, length(commit_id))))"                   \
    " AND coalesce(branch, '') NOT LIKE '%+dirty'"

/* False, with a failure, if the name is the start of several commits of the workload. */
bool run_choice_is_one_commit(struct view *view, const char *workload, const char *name,
                              struct failure *failure);

struct coded_run {
    int64_t id, code; /* the second from code_of */
};

/* One run's labels, and which of them say what problem it was given. */
struct run_settings {
    struct run_traits own;
    struct setting_labels names;
};

/* As they show in `others`, which has the latest first. */
void run_settings_learn(struct database *reader, struct run_settings *settings,
                        struct coded_run own, const struct coded_run *others, size_t count);

bool run_settings_differ(struct database *reader, const struct run_settings *settings,
                         int64_t run_id);

#endif
