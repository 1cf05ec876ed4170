#include "query_totals.h"

#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "map.h"
#include "ranking.h"
#include "selection.h"

const char *const grouping_names[GROUPING_COUNT] = {
    [BY_WORKLOAD] = "workload", [BY_GPU_MODEL] = "gpu_model", [BY_USER] = "user",
    [BY_CLUSTER] = "cluster",   [BY_HOST] = "host",           [BY_DRIVER] = "driver",
    [BY_LABEL] = "label:",
};

/* What to group by: either a text, or an id with the statement that gives its text. */
static const struct {
    const char *column, *text_of_id;
} groupings[GROUPING_COUNT] = {
    [BY_WORKLOAD] = {NULL, "SELECT workload FROM workloads WHERE id = ?1"},
    [BY_GPU_MODEL] = {"r.model_id", "SELECT gpu_model FROM gpu_models WHERE id = ?1"},
    [BY_USER] = {"runs.user_name", NULL},
    [BY_CLUSTER] = {"runs.cluster", NULL},
    [BY_HOST] = {"r.host_id", "SELECT host FROM hosts WHERE id = ?1"},
    [BY_DRIVER] = {"r.driver_id", "SELECT driver FROM drivers WHERE id = ?1"},
    [BY_LABEL] = {"(SELECT nullif(value, '') FROM run_labels WHERE run_id = runs.id AND name = ?)",
                  NULL},
};

/* A text's id is its hash, by which `texts` then has it. */
static int64_t id_of_text(struct database *reader, struct map *texts, const char *text)
{
    int64_t id = (int64_t)hash_text(HASH_START, text);
    size_t bytes = text ? strlen(text) + 1 : 1;
    char *copy = map_add(texts, MAP_BYTES(id), bytes, NULL);
    if (database_require_memory(reader, copy) && text && !*copy)
        memcpy(copy, text, bytes);
    return id;
}

struct figures query_totals(struct view *view, struct group_by group_by, struct list *list,
                            group_visitor *visit)
{
    const char *column = groupings[group_by.grouping].column;
    const char *text_of_id = groupings[group_by.grouping].text_of_id;
    struct selection selection;
    selection_open(&selection, view, &list->filter);
    selection.is_by_run |= group_by.grouping >= BY_USER;
    selection.prefers_fleet = group_by.grouping == BY_GPU_MODEL;
    if (group_by.grouping == BY_HOST)
        selection.coarsest = LEVEL_HOUR;
    struct statement sql = {0};
    statement_add(&sql, "SELECT ", NULL);
    statement_add(&sql, column ? column : selection_workload_column(&selection),
                  VALUES(group_by.label));
    statement_add(&sql, ",", NULL);
    selection_add_sums(&selection, &sql);
    statement_add(&sql, " GROUP BY 1", NULL);

    struct figures all = figures_empty();
    struct ranking ranking = ranking_start(view->reader, list);
    struct map texts = {0};
    for (struct rows *rows = statement_run(view->reader, &sql); rows_next(rows);) {
        struct total total = column_total(rows, 1);
        figures_add(&all, &total.figures);
        if (ranking_has_room_for(&ranking, total.figures.seconds[ESTIMATE_LOST]))
            ranking_offer(&ranking,
                          text_of_id ? column_integer(rows, 0)
                                     : id_of_text(view->reader, &texts, column_text(rows, 0)),
                          &total);
    }
    for (const struct ranked *item; (item = ranking_next(&ranking));) {
        struct rows *row =
            text_of_id ? database_row(view->reader, text_of_id, VALUES(item->id)) : NULL;
        const char *name = row ? column_text(row, 0) : map_find(&texts, MAP_BYTES(item->id));
        if (!database_has_failed(view->reader))
            visit(list->context, name && *name ? name : NULL, &item->total);
    }
    selection_add_unmeasured(&selection, &all);
    map_free(&texts);
    free(ranking.items);
    return all;
}
