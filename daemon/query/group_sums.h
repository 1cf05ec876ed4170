/* A selection's figures by group and interval, gathered so that they can be ranked and paged. */
#ifndef BANKWATCH_GROUP_SUMS_H
#define BANKWATCH_GROUP_SUMS_H

#include "selection.h"

enum grouping {
    BY_WORKLOAD,
    BY_GPU_MODEL,
    BY_HOST,
    BY_TEAM, /* from here on, only the rollups of runs can tell */
    BY_USER,
    BY_CLUSTER,
    BY_DRIVER,
    BY_LABEL,
    GROUPING_COUNT
};
extern const char *const grouping_names[GROUPING_COUNT];

struct group_by {
    enum grouping grouping;
    const char *label; /* the name, for BY_LABEL */
};

struct group_sum {
    const char *name; /* NULL for the batches that have none */
    int64_t hour;     /* the first of its interval, or 0 */
    int64_t id;       /* settles ties */
    struct total total;
};

/* Set the first four members, and free `sums` with map_free. */
struct group_sums {
    struct group_by by;
    int64_t step_hours; /* 0 for no intervals */
    size_t item_bytes;  /* of a struct that starts with a struct group_sum */
    struct database *reader;
    struct map sums;
};

/* Finds or adds one. NULL without memory, which fails the transaction. */
struct group_sum *group_sums_at(struct group_sums *groups, const char *name, int64_t hour);

/* `selection` is a copy, to be pointed at the rollups that the grouping needs. */
void group_sums_add(struct group_sums *groups, struct selection selection);

/* Adds the name of a row's group, where `runs` is a run and `r` one of its gpu_hours. */
void group_by_add_name(struct group_by by, struct statement *sql);

/* How many follow the list's cursor. */
size_t group_sums_count_after(const struct group_sums *groups, const struct list *list);

/* Visits a page: by interval, and in each the costliest first. */
typedef void group_visitor(void *context, const struct group_sum *group);
void group_sums_visit(const struct group_sums *groups, struct list *list, group_visitor *visit);

#endif
