/* A scope and a filter as SQL over the rollups: ids for their texts, and whole hours for their
 * times. It reads the workloads' rollups where those can answer, and else those of each run. */
#ifndef BANKWATCH_SELECTION_H
#define BANKWATCH_SELECTION_H

#include "rollups.h"
#include "view.h"

#define ANY INT64_C(-1)
#define MAX_LISTED_NAMES 12

/* SQL for whether a row of `runs` is of the baseline. */
#define IS_BASELINE "branch ISNULL OR branch IN (SELECT branch FROM baseline_branches)"

struct selection {
    struct view *view;
    struct database *reader;
    const struct filter *filter;
    int64_t first_hour, end_hour; /* the second is not included */
    int64_t fresh_hour;           /* the first that has not been settled */
    int64_t workload_id, model_id, method, host_id, driver_id; /* or ANY */
    int64_t kernel_id;                                         /* or 0 */
    int64_t name_ids[MAX_LISTED_NAMES + 1];
    int name_count; /* 0 for every name; above MAX_LISTED_NAMES for more than are listed */
    bool is_empty;  /* it names something that the catalog lacks */

    /* A query may change these, to have the rollups that it needs. */
    enum rollup_level coarsest;
    bool is_by_run;
    enum rollup_subject preferred; /* OF_FLEET or OF_HOST if it does not tell workloads apart */
};

/* `filter` must outlive it. */
void selection_open(struct selection *selection, struct view *view, const struct filter *filter);

/* False, with a failure, if the filter names a GPU whose kernels were added up with another's. */
bool selection_can_tell_kernels(struct view *view, const struct filter *filter,
                                struct failure *failure);

/* Narrows it to one workload. If that leaves out none of the workload's runs, as a team's scope
 * seldom does, it goes back to the workload's own rollups. */
void selection_keep_workload(struct selection *selection, int64_t workload_id);

/* The selection as it is for all workloads of which that leaves out no run. */
struct selection selection_without_runs(const struct selection *selection);

/* Narrows it to one kernel. False, with a failure, if there is no such kernel. */
bool selection_keep_kernel(struct selection *selection, int64_t kernel_id, struct failure *failure);

/* Adds FROM and WHERE, for rows that cover the selection exactly once. The rest of the statement
 * may name `rollups AS r`, `runs` if it is by run, and with `by_kernel` also `rollup_kernels AS k`.
 * A selection with names needs that. Without it, the `r` of one GPU is of gpu_hours. */
void selection_add_rows(const struct selection *selection, struct statement *sql, bool by_kernel);

/* The same, after the columns for column_total. The caller may add GROUP BY. */
void selection_add_sums(const struct selection *selection, struct statement *sql);

const char *selection_workload_column(const struct selection *selection);

/* Each adds conditions: on `runs`, or on an `r` of gpu_hours or launches. */
void selection_filter_runs(const struct selection *selection, struct statement *sql);
void selection_filter_sources(const struct selection *selection, struct statement *sql);

struct total selection_total(const struct selection *selection);

/* Completes a total of kernels that were chosen by name. The runs that could not be measured may
 * have launched them too. */
void selection_add_unmeasured(const struct selection *selection, struct figures *total);

/* What it leaves of one owner, which the caller has found to match it. */
struct total selection_total_of(const struct selection *selection, enum rollup_subject subject,
                                int64_t owner);

/* Each row starts with an id. The first is for `count` hosts in the order of their names, with the
 * columns for column_total from the third on. The second is for up to STATEMENT_IDS kernels of a
 * selection that is not by run, with those from the second on. */
struct rows *selection_totals_of_hosts(const struct selection *selection, const char *first_host,
                                       int count);
struct rows *selection_totals_of_kernels(const struct selection *selection, const int64_t *ids,
                                         size_t count);

#endif
