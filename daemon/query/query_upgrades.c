#include "query_upgrades.h"

/* clang-format off */
#define VERSIONS_OF(run) \
    "(SELECT name, version FROM run_libraries WHERE run_id = " run " AND name <> 'driver'" \
    " UNION ALL SELECT 'driver', driver FROM (" DRIVER_OF(run, "0", "?3") ") AS usual)"
/* clang-format on */

void query_version_changes(struct database *database, int64_t base_id, int64_t head_id,
                           int64_t model_id, version_visitor *visit, void *context)
{
    /* clang-format off */
    struct rows *rows = database_query(database,
        "SELECT base.name, base.version, head.version FROM " VERSIONS_OF("?1") " AS base"
        " JOIN " VERSIONS_OF("?2") " AS head ON head.name = base.name"
        " WHERE head.version <> base.version ORDER BY 1",
        VALUES(base_id, head_id, model_id));
    /* clang-format on */
    while (rows_next(rows))
        visit(context, &(struct version_change){column_text(rows, 0), column_text(rows, 1),
                                                column_text(rows, 2)});
}

void query_upgrades(struct view *view, struct list *list, upgrade_visitor *visit)
{
    const struct filter *filter = &list->filter;
    /* clang-format off */
    struct rows *rows = database_query(view->reader,
        "WITH found AS (SELECT max(v.id) AS latest, name, old_version, new_version, team, workload,"
        "  avg(change) AS mean, count(*) AS comparisons, count(CASE WHEN code <> 0 AND code ="
        "   (SELECT code FROM judged_runs WHERE run_id = previous_id) THEN 1 END) AS at_same_commit"
        "  FROM version_changes AS v JOIN time_links USING (run_id, model_id)"
        "  JOIN judged_runs AS j ON j.run_id = v.run_id JOIN runs ON runs.id = v.run_id"
        "  WHERE workload = coalesce(?1, workload) AND " IN_SCOPE("?2")
        "  AND first_ns >= ?3 AND first_ns < ?4 AND change NOTNULL"
        "  GROUP BY name, old_version, new_version, team, workload, v.model_id)"
        " SELECT latest, found.name, found.old_version, found.new_version, found.team,"
        " found.workload, gpu_model, mean, comparisons, at_same_commit,"
        " (SELECT run FROM runs WHERE id = previous_id AND team = found.team), run, first_ns"
        " FROM found JOIN version_changes AS v ON v.id = latest"
        " JOIN time_links USING (run_id, model_id)"
        " JOIN runs ON runs.id = v.run_id JOIN gpu_models ON gpu_models.id = v.model_id"
        " WHERE latest < ?5 ORDER BY latest DESC LIMIT ?6",
        VALUES(filter->texts[FILTER_WORKLOAD], view->scope.teams, filter->since_ns,
               filter->until_ns, list->after.is_set ? list->after.keys[0] : INT64_MAX,
               list->limit + 1));
    /* clang-format on */
    while (rows_next(rows) && list_take(list, PLACE(column_integer(rows, 0))))
        visit(list->context, &(struct upgrade_item){
                                 {column_text(rows, 1), column_text(rows, 2), column_text(rows, 3)},
                                 column_text(rows, 4),
                                 column_text(rows, 5),
                                 column_text(rows, 6),
                                 column_real(rows, 7),
                                 column_integer(rows, 8),
                                 column_integer(rows, 9),
                                 column_text(rows, 10),
                                 column_text(rows, 11),
                                 column_integer(rows, 12)});
}
