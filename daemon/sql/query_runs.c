/* Runs are walked in order and added up one at a time, so a page costs what is on it and what the
 * filter passes over. */
#include <stdlib.h>

#include "connections.h"
#include "selection.h"

static void visit_run(struct database *reader, sqlite3_stmt *row, const struct figures *figures,
                      store_run_visitor *visit, void *context)
{
    struct batch_problem problems[BATCH_MAX_PROBLEMS];
    struct store_run run = {
        .time_ns = sqlite3_column_int64(row, 1),
        .last_ns = sqlite3_column_int64(row, 2),
        .id = column_text(row, 4),
        .workload = column_text(row, 5),
        .job = column_text(row, 6),
        .user = column_text(row, 7),
        .cluster = column_text(row, 8),
        .commit = column_text(row, 9),
        .branch = column_text(row, 10),
        .labels_json = column_text(row, 11),
        .is_baseline = sqlite3_column_int(row, 12),
        .problems = problems,
        .figures = *figures,
    };
    size_t count = 0;
    sqlite3_stmt *rows = database_query(
        reader, "SELECT code, message FROM problems WHERE run_id = ?1 ORDER BY code, message",
        SQL_VALUES(SQL_INTEGER(sqlite3_column_int64(row, 0))));
    while (count < COUNT_OF(problems) && database_next(reader, rows))
        problems[count++] =
            (struct batch_problem){column_copy(reader, rows, 0), column_copy(reader, rows, 1)};
    run.problem_count = count;
    rows = database_query(reader,
                          "SELECT mode, reason, time_ns FROM attachments WHERE run_id = ?1"
                          " ORDER BY time_ns DESC, mode",
                          SQL_VALUES(SQL_INTEGER(sqlite3_column_int64(row, 0))));
    while (run.attachment_count < STORE_MAX_ATTACHMENTS && database_next(reader, rows))
        run.attachments[run.attachment_count++] = (struct store_attachment){
            column_copy(reader, rows, 0), column_copy(reader, rows, 1), column_count(rows, 2)};
    if (run.id && run.workload && !database_has_failed(reader))
        visit(context, &run);
    for (size_t i = 0; i < run.attachment_count; i++) {
        free(run.attachments[i].mode);
        free(run.attachments[i].reason);
    }
    for (size_t i = 0; i < count; i++) {
        free((void *)problems[i].code);
        free((void *)problems[i].message);
    }
}

static void list_runs(struct selection *selection, struct store_list *list,
                      store_run_visitor *visit)
{
    struct database *reader = selection->reader;
    const struct store_cursor *after = &list->after;
    sqlite3_stmt *runs = listing_query(
        reader,
        "SELECT " SELECTION_RUN_COLUMNS ","
        " run, workload, job, user, cluster, commit_id, "
        "branch, labels,"
        " branch ISNULL OR branch IN baseline_branches"
        " FROM runs WHERE first_ns <= ?2 AND (NOT ?1 OR first_ns <> ?2"
        "  OR (run, workload) > (SELECT run, workload FROM runs WHERE id = ?3))",
        &selection->filter, SELECTION_RUN_FILTERS, " ORDER BY first_ns DESC, run, workload",
        SQL_VALUES(SQL_INTEGER(after->is_set),
                   SQL_INTEGER(after->is_set ? after->keys[0] : INT64_MAX),
                   SQL_INTEGER(after->keys[1])));
    while (!list->next.is_set && database_next(reader, runs)) {
        int64_t id = sqlite3_column_int64(runs, 0);
        struct rollup_total total = selection_run_total(selection, runs);
        if (total.last_ns != NOT_MEASURED &&
            listing_take(list, PLACE(sqlite3_column_int64(runs, 1), id)))
            visit_run(reader, runs, &total.figures, visit, list->context);
    }
}

enum store_status store_list_runs(struct store *store, struct store_list *list,
                                  store_run_visitor *visit, struct failure *failure)
{
    struct database *reader = store_begin_read(store);
    struct selection selection;
    selection_open(&selection, reader, &list->filter);
    if (!selection.is_empty)
        list_runs(&selection, list, visit);
    selection_close(&selection);
    return store_end_read(store, reader, STORE_OK, failure);
}

enum store_status store_get_run(struct store *store, const struct store_filter *filter,
                                store_run_visitor *visit, void *context, struct failure *failure)
{
    struct store_list list = {.filter = *filter, .limit = 1, .context = context};
    const char *id = filter->texts[FILTER_RUN];
    enum store_status status = store_list_runs(store, &list, visit, failure);
    if (status == STORE_OK && list.count == 0) {
        failure_set(failure, "there is no run %s, or the filters leave nothing of it", id);
        return STORE_NOT_FOUND;
    }
    if (status == STORE_OK && list.next.is_set) {
        failure_set(failure, "several workloads have a run %s; add workload=NAME", id);
        return STORE_AMBIGUOUS;
    }
    return status;
}
