/* What changes of version did. */
#ifndef BANKWATCH_QUERY_UPGRADES_H
#define BANKWATCH_QUERY_UPGRADES_H

#include "view.h"

/* A run's driver in its first hour from `hour` on. Where its GPUs of that model differ, it is the
 * one that most of them have. A model of 0 is any. */
/* clang-format off */
#define DRIVER_OF(run, hour, model) \
    "SELECT driver FROM gpu_hours CROSS JOIN drivers WHERE run_id = " run " AND hour = coalesce(" \
    " (SELECT min(hour) FROM gpu_hours WHERE run_id = " run " AND hour >= " hour ")," \
    " (SELECT max(hour) FROM gpu_hours WHERE run_id = " run "))" \
    " AND drivers.id = driver_id AND " model " IN (0, model_id)" \
    " GROUP BY driver ORDER BY count(*) DESC, driver LIMIT 1"
/* clang-format on */

/* The libraries, and the driver, of which two runs have different versions. */
struct version_change {
    const char *name, *before, *after;
};
typedef void version_visitor(void *context, const struct version_change *change);
void query_version_changes(struct database *database, int64_t base_id, int64_t head_id,
                           int64_t model_id, version_visitor *visit, void *context);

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
