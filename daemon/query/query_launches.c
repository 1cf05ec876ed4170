/* Lists single launches. It unpacks only those batches of the kernel's runs
 * whose entries name the kernel, and stops when the page is full. */
#include "query_launches.h"

#include <stdlib.h>

#include "selection.h"
#include "stored_batch.h"
#include "times.h"

enum place_key {
    KEY_RUN_NS,
    KEY_RUN_ID,
    KEY_BATCH_NS,
    KEY_BATCH_ID,
    KEY_ROW,
};

struct search {
    struct database *reader;
    struct selection selection;
    int64_t kernel_number; /* or ANY */
    struct rows *run;      /* at hand: its time, id, name, workload's id and team */
    struct list *list;
    launch_visitor *visit;
    struct cursor place;
    struct stored_batch stored; /* at hand; an entry that is not wanted has the shape 0 */
};

static bool is_wanted(const struct search *search, int64_t kernel_number)
{
    const char *part = search->list->filter.texts[FILTER_NAME_PART];
    if (search->kernel_number != ANY || !part)
        return search->kernel_number == ANY || search->kernel_number == kernel_number;
    return database_integer(
        search->reader,
        "SELECT holds_text(name, ?3) FROM kernels WHERE workload_id = ?1 AND number = ?2",
        VALUES(column_integer(search->run, 3), kernel_number, part));
}

/* Returns whether any is wanted. */
static bool mark_entries(struct search *search)
{
    bool has_kernel = false;
    for (size_t i = 0; i < search->stored.entry_count; i++) {
        struct stored_entry *entry = &search->stored.entries[i];
        if (is_wanted(search, entry->kernel_number))
            has_kernel = true;
        else
            entry->shape_id = 0;
    }
    return has_kernel;
}

static void visit_launch(struct search *search, struct rows *batch, const struct batch_launch *row,
                         struct stored_entry entry)
{
    struct launch_item launch = {
        .time_ns = column_integer(batch, 1),
        .run = search->place.texts[0],
        .method = batch_method_names[(unsigned)column_integer(batch, 3) % METHOD_COUNT],
        .host = column_text(batch, 4),
        .gpu_uuid = column_text(batch, 5),
        .rank = column_count(batch, 2),
        .row = row,
    };
    struct rows *kernel =
        search->kernel_number != ANY
            ? NULL
            : database_row(search->reader,
                           "SELECT id, name, gpu_model, workload FROM kernels"
                           " WHERE workload_id = ?1 AND number = ?2",
                           VALUES(column_integer(search->run, 3), entry.kernel_number));
    if (kernel) {
        launch.kernel_id = column_integer(kernel, 0);
        launch.kernel = column_text(kernel, 1);
        launch.gpu_model = column_text(kernel, 2);
        launch.workload = column_text(kernel, 3);
        launch.team = column_text(search->run, 4);
    }
    if (query_shape(search->selection.view, entry.shape_id, &launch.shape))
        search->visit(search->list->context, &launch);
}

static void search_batch(struct search *search, struct rows *batch)
{
    if (!stored_batch_read(search->reader, &search->stored, column_integer(batch, 0),
                           column_integer(batch, 6)) ||
        !mark_entries(search))
        return;
    size_t count = 0;
    struct batch_launch *rows = stored_batch_launches(search->reader, &search->stored, &count);
    if (!rows)
        return;

    struct list *list = search->list;
    int64_t *keys = search->place.keys;
    keys[KEY_BATCH_ID] = column_integer(batch, 0);
    keys[KEY_BATCH_NS] = column_integer(batch, 1);
    bool resumes = list->after.is_set && list->after.keys[KEY_BATCH_ID] == keys[KEY_BATCH_ID];
    for (size_t i = 0; i < count && !list->next.is_set; i++) {
        struct stored_entry entry = search->stored.entries[rows[i].cells[COLUMN_KERNEL]];
        keys[KEY_ROW] = (int64_t)i;
        if (entry.shape_id == 0 || (resumes && keys[KEY_ROW] <= list->after.keys[KEY_ROW]))
            continue;
        if (list_take(list, search->place))
            visit_launch(search, batch, &rows[i], entry);
    }
    free(rows);
}

static void search_run(struct search *search)
{
    const struct cursor *after = &search->list->after;
    int64_t run_id = search->place.keys[KEY_RUN_ID];
    bool resumes = after->is_set && after->keys[KEY_RUN_ID] == run_id;
    const struct filter *filter = &search->list->filter;
    struct statement sql = {0};
    statement_add(
        &sql,
        "SELECT position, time_ns, rank, method, (SELECT host FROM hosts WHERE id = host_id),"
        " (SELECT gpu_uuid FROM gpus WHERE id = gpu_id), length FROM launches AS r"
        " WHERE run_id = ? AND time_ns >= greatest(?, ?) AND time_ns < ?",
        VALUES(run_id, filter->since_ns, resumes ? after->keys[KEY_BATCH_NS] : 0,
               filter->until_ns));
    if (resumes)
        statement_add(&sql, " AND (time_ns > ? OR position >= ?)",
                      VALUES(after->keys[KEY_BATCH_NS], after->keys[KEY_BATCH_ID]));
    struct selection sources = search->selection;
    sources.model_id = sources.driver_id = ANY; /* which a batch's row lacks */
    selection_filter_sources(&sources, &sql);
    if (filter->texts[FILTER_GPU_MODEL])
        statement_add(&sql, " AND (SELECT gpu_model FROM gpus WHERE id = gpu_id) = ?",
                      VALUES(filter->texts[FILTER_GPU_MODEL]));
    /* Where an hour has two drivers, the batch's is the first that it was not too late for. */
    if (search->selection.driver_id != ANY)
        statement_add(&sql,
                      " AND (SELECT driver_id FROM gpu_hours WHERE run_id = r.run_id"
                      " AND hour = r.time_ns / ? AND gpu_id = r.gpu_id AND last_ns >= r.time_ns"
                      " ORDER BY last_ns LIMIT 1) = ?",
                      VALUES(HOUR_NS, search->selection.driver_id));
    statement_add(&sql, " ORDER BY time_ns, position", NULL);
    struct rows *batches = statement_walk(search->reader, &sql);
    while (!search->list->next.is_set && rows_next(batches))
        search_batch(search, batches);
}

#define RUNS_OF_KERNEL                                                                             \
    " FROM kernel_runs AS seen CROSS JOIN runs WHERE kernel_id = ? AND runs.id = run_id"

#define RUNS_IN_ORDER(time, tables)                                                                \
    "SELECT " time ", runs.id, run, workload_id, team" tables " AND held_launches > 0"             \
    " AND " time " >= ? AND (" time ", run, runs.id) >= (?, ?, ?)"

static void search_runs(struct search *search)
{
    const struct cursor *after = &search->list->after;
    int64_t kernel_id = search->selection.kernel_id;
    struct statement sql = {0};
    statement_add(&sql,
                  kernel_id ? RUNS_IN_ORDER("run_ns", RUNS_OF_KERNEL)
                            : RUNS_IN_ORDER("first_ns", " FROM runs WHERE ? = 0"),
                  VALUES(kernel_id, after->keys[KEY_RUN_NS], after->keys[KEY_RUN_NS],
                         after->texts[0], after->keys[KEY_RUN_ID]));
    selection_filter_runs(&search->selection, &sql);
    statement_add(&sql, " ORDER BY 1, 3, 2", NULL);
    struct rows *runs = search->run = statement_walk(search->reader, &sql);
    while (!search->list->next.is_set && rows_next(runs)) {
        search->place = place_with_texts(PLACE(column_integer(runs, 0), column_integer(runs, 1)),
                                         column_text(runs, 2), NULL);
        search_run(search);
    }
}

static int64_t count_past_quota(const struct selection *selection)
{
    struct statement sql = {0};
    statement_add(&sql,
                  selection->kernel_id ? "SELECT sum(seen.launches_past_quota)" RUNS_OF_KERNEL
                                         " AND seen.launches_past_quota > 0"
                                       : "SELECT sum(launches_past_quota) FROM runs"
                                         " WHERE launches_past_quota > 0",
                  VALUES(selection->kernel_id));
    selection_filter_runs(selection, &sql);
    struct rows *row = statement_run(selection->reader, &sql);
    return rows_next(row) ? column_integer(row, 0) : 0;
}

enum store_status query_launches(struct view *view, int64_t kernel_id, struct list *list,
                                 launch_visitor *visit, int64_t *past_quota,
                                 struct failure *failure)
{
    /* Batches are chosen by their exact times, so their runs are by all the hours that those touch.
     */
    struct filter hours = list->filter;
    hours.since_ns -= hours.since_ns % HOUR_NS;
    hours.until_ns = hours.until_ns > INT64_MAX - HOUR_NS
                         ? INT64_MAX
                         : (hours.until_ns + HOUR_NS - 1) / HOUR_NS * HOUR_NS;
    struct search search = {.reader = view->reader, .list = list, .visit = visit};
    selection_open(&search.selection, view, &hours);
    if (kernel_id != NOT_MEASURED && !selection_keep_kernel(&search.selection, kernel_id, failure))
        return STORE_NOT_FOUND;
    search.kernel_number =
        kernel_id == NOT_MEASURED
            ? ANY
            : database_integer(view->reader, "SELECT number FROM kernel_keys WHERE id = ?1",
                               VALUES(kernel_id));
    search_runs(&search);
    *past_quota = count_past_quota(&search.selection);
    stored_batch_free(&search.stored);
    return STORE_OK;
}
