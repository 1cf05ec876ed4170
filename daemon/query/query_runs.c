/* Runs are walked in order and added up one at a time, so a page costs what is on it and what the
 * filter passes over. */
#include "query_runs.h"

#include "map.h"
#include "selection.h"

#define HAS(table) " (SELECT 1 FROM " table " WHERE run_id = runs.id LIMIT 1)"
#define HAS_DETAILS                                                                                \
    HAS("run_labels") "," HAS("problems") "," HAS("attachments") "," HAS("run_libraries")

/* Spares a server the queries for what the run's row says that it has none of. */
static struct rows *query_if(struct rows *row, int column, struct database *reader, const char *sql)
{
    return column_integer(row, column) ? database_query(reader, sql, VALUES(column_integer(row, 0)))
                                       : NULL;
}

static size_t read_labels(struct database *reader, struct rows *rows, struct map *texts,
                          struct batch_label labels[BATCH_MAX_LABELS])
{
    size_t count = 0;
    while (count < BATCH_MAX_LABELS && rows_next(rows))
        labels[count++] = (struct batch_label){column_keep(reader, texts, rows, 0),
                                               column_keep(reader, texts, rows, 1)};
    return count;
}

static void visit_run(struct database *reader, struct rows *row, const struct figures *figures,
                      run_visitor *visit, void *context)
{
    struct run_item run = {
        .time_ns = column_integer(row, 1),
        .last_ns = column_integer(row, 2),
        .id = column_text(row, 3),
        .workload = column_text(row, 4),
        .job = column_text(row, 5),
        .user = column_text(row, 6),
        .cluster = column_text(row, 7),
        .commit = column_text(row, 8),
        .branch = column_text(row, 9),
        .launches_past_quota = column_integer(row, 10),
        .is_baseline = column_integer(row, 11),
        .team = column_text(row, 12),
        .figures = *figures,
    };
    struct map texts = {0};
    struct rows *rows = query_if(
        row, 13, reader, "SELECT name, value FROM run_labels WHERE run_id = ?1 ORDER BY name");
    run.label_count = read_labels(reader, rows, &texts, run.labels);
    rows = query_if(row, 16, reader,
                    "SELECT name, version FROM run_libraries WHERE run_id = ?1 ORDER BY name");
    run.library_count = read_labels(reader, rows, &texts, run.libraries);
    rows = query_if(row, 14, reader,
                    "SELECT code, message FROM problems WHERE run_id = ?1 ORDER BY code, message");
    while (run.problem_count < COUNT_OF(run.problems) && rows_next(rows))
        run.problems[run.problem_count++] = (struct batch_problem){
            column_keep(reader, &texts, rows, 0), column_keep(reader, &texts, rows, 1)};
    rows = query_if(row, 15, reader,
                    "SELECT mode, reason, time_ns FROM attachments WHERE run_id = ?1"
                    " ORDER BY time_ns DESC, mode");
    while (run.attachment_count < COUNT_OF(run.attachments) && rows_next(rows))
        run.attachments[run.attachment_count++] =
            (struct run_attachment){column_keep(reader, &texts, rows, 0),
                                    column_keep(reader, &texts, rows, 1), column_count(rows, 2)};
    if (!database_has_failed(reader))
        visit(context, &run);
    map_free(&texts);
}

void query_runs(struct view *view, struct list *list, run_visitor *visit)
{
    const struct cursor *after = &list->after;
    struct selection selection;
    selection_open(&selection, view, &list->filter);
    struct statement sql = {0};
    statement_add(&sql,
                  "SELECT id, first_ns, last_ns, run, workload, job, user_name, cluster, commit_id,"
                  " branch, launches_past_quota, " IS_BASELINE ", team," HAS_DETAILS
                  " FROM runs WHERE 1 = 1",
                  NULL);
    if (after->is_set)
        statement_add(&sql,
                      " AND first_ns <= ? AND (first_ns <> ? OR (run, workload, id) > (?, ?, ?))",
                      VALUES(after->keys[0], after->keys[0], after->texts[0], after->texts[1],
                             after->keys[1]));
    selection_filter_runs(&selection, &sql);
    statement_add(&sql, " ORDER BY first_ns DESC, run, workload, id", NULL);
    struct rows *runs = statement_walk(view->reader, &sql);
    while (!list->next.is_set && rows_next(runs)) {
        struct total total = selection_total_of(&selection, OF_RUN, column_integer(runs, 0));
        struct cursor place =
            place_with_texts(PLACE(column_integer(runs, 1), column_integer(runs, 0)),
                             column_text(runs, 3), column_text(runs, 4));
        if (total.last_ns != NOT_MEASURED && list_take(list, place))
            visit_run(view->reader, runs, &total.figures, visit, list->context);
    }
}

enum store_status query_run(struct view *view, const struct filter *filter, run_visitor *visit,
                            void *context, struct failure *failure)
{
    struct list list = {.filter = *filter, .limit = 1, .context = context};
    const char *id = filter->texts[FILTER_RUN];
    query_runs(view, &list, visit);
    if (list.count == 0) {
        failure_set(failure, "there is no run %s, or the filters leave nothing of it", id);
        return STORE_NOT_FOUND;
    }
    if (list.next.is_set) {
        failure_set(failure,
                    "several workloads or teams have a run %s; add workload=NAME or team=NAME", id);
        return STORE_AMBIGUOUS;
    }
    return STORE_OK;
}
