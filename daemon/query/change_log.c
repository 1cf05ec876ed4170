#include "change_log.h"

#define IS_OF_RULE "r.regression_id = 0 AND r.run ISNULL"

void change_log_add(struct database *writer, const struct author *author,
                    const struct logged_change *change)
{
    database_change(writer,
                    "INSERT INTO changes (time_ns, who, reason, action, team, workload, kernel_id,"
                    " regression_id, run, detail) VALUES (?1, ?2, ?3, ?4, coalesce(?5, ''), ?6,"
                    " greatest(?7, 0), greatest(?8, 0), ?9, ?10)",
                    VALUES(author->now_ns, author->name, author->reason, change->action,
                           change->team, change->workload, change->kernel_id, change->regression_id,
                           change->run, change->detail));
}

/* A team is shown the changes to rules for all that bear on it, but not their reasons, which may
 * speak of other teams. */
void query_changes(struct view *view, struct list *list, int64_t regression_id,
                   change_visitor *visit)
{
    const struct filter *filter = &list->filter;
    /* clang-format off */
    struct rows *rows = database_query(view->reader,
        "SELECT id, time_ns, who, CASE WHEN " IN_SCOPE("?2") " THEN reason END, action, team,"
        " workload, nullif(kernel_id, 0), (SELECT name FROM kernels WHERE id = r.kernel_id),"
        " nullif(regression_id, 0), run, detail FROM changes AS r WHERE id < ?1"
        " AND time_ns >= ?3 AND time_ns < ?4 AND workload = coalesce(?5, workload)"
        " AND (" IN_SCOPE("?2") " OR (team = '' AND " IS_OF_RULE " AND " BEARS_ON_SCOPE("?2") "))"
        " AND (?6 < 0 OR regression_id = ?6 OR (" IS_OF_RULE " AND EXISTS (SELECT 1"
        "  FROM regression_details WHERE id = ?6 AND " IN_SCOPE("?2") " AND workload = r.workload"
        "  AND r.team IN ('', team) AND r.kernel_id IN (0, kernel_id))))"
        " ORDER BY id DESC LIMIT ?7",
        VALUES(list->after.is_set ? list->after.keys[0] : INT64_MAX, view->scope.teams,
               filter->since_ns, filter->until_ns, filter->texts[FILTER_WORKLOAD], regression_id,
               list->limit + 1));
    /* clang-format on */
    while (rows_next(rows))
        if (list_take(list, PLACE(column_integer(rows, 0))))
            visit(list->context, &(struct logged_change){.time_ns = column_integer(rows, 1),
                                                         .who = column_text(rows, 2),
                                                         .reason = column_text(rows, 3),
                                                         .action = column_text(rows, 4),
                                                         .team = column_text(rows, 5),
                                                         .workload = column_text(rows, 6),
                                                         .kernel_id = column_count(rows, 7),
                                                         .kernel = column_text(rows, 8),
                                                         .regression_id = column_count(rows, 9),
                                                         .run = column_text(rows, 10),
                                                         .detail = column_text(rows, 11)});
}
