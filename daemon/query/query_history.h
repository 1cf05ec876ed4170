/* Figures over time, by run or by interval. */
#ifndef BANKWATCH_QUERY_HISTORY_H
#define BANKWATCH_QUERY_HISTORY_H

#include "view.h"

/* One run or, with `run` NULL, one interval. */
/* Intervals count from this many hours before 1970, so that weeks begin on Monday. */
int64_t history_shift_hours(int64_t step_hours);

struct point {
    const char *run, *team, *commit, *branch;
    int64_t time_ns;
    int64_t run_count; /* that were under way; only for a kernel */
    bool is_baseline;
    struct figures figures;
};

typedef void point_visitor(void *context, const struct point *point);

struct history_order {
    int64_t step_hours; /* 0 for a point per run */
    bool newest_first;
};

enum store_status query_history(struct view *view, int64_t kernel_id, struct history_order order,
                                struct list *list, point_visitor *visit, struct failure *failure);

/* All that the filter matches. It needs a step. */
void query_timeline(struct view *view, struct history_order order, struct list *list,
                    point_visitor *visit);

#endif
