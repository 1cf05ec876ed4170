/* Figures over many kernels, by group. */
#ifndef BANKWATCH_QUERY_TOTALS_H
#define BANKWATCH_QUERY_TOTALS_H

#include "view.h"

enum grouping {
    BY_WORKLOAD,
    BY_GPU_MODEL,
    BY_USER, /* from here on, only the rollups of runs can tell */
    BY_CLUSTER,
    BY_HOST,
    BY_DRIVER,
    BY_LABEL,
    GROUPING_COUNT
};
extern const char *const grouping_names[GROUPING_COUNT];

struct group_by {
    enum grouping grouping;
    const char *label; /* the name, for BY_LABEL */
};

/* `group` is NULL for the batches that have none. */
typedef void group_visitor(void *context, const char *group, const struct total *total);

/* Costliest first. Returns the figures of all that the filter matches, on whatever page. */
struct figures query_totals(struct view *view, struct group_by group_by, struct list *list,
                            group_visitor *visit);

#endif
