/* What changes of version did. */
#ifndef BANKWATCH_QUERY_UPGRADES_H
#define BANKWATCH_QUERY_UPGRADES_H

#include "view.h"

/* The libraries, and the driver, of which two runs have different versions. */
struct version_change {
    const char *name, *before, *after;
};
typedef void version_visitor(void *context, const struct version_change *change);
void query_version_changes(struct database *database, int64_t base_id, int64_t head_id,
                           version_visitor *visit, void *context);

/* One such change in one workload on one GPU model, between runs that followed each other. */
struct upgrade_item {
    struct version_change versions;
    const char *team, *workload, *gpu_model;
    double change; /* the mean, in time per unit of work */
    int64_t comparisons, at_same_commit;
    const char *base, *head; /* the latest two runs */
    int64_t time_ns;
};
typedef void upgrade_visitor(void *context, const struct upgrade_item *item);

/* The last found first. */
void query_upgrades(struct view *view, struct list *list, upgrade_visitor *visit);

#endif
