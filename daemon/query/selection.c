#include "selection.h"

#include <string.h>

#include "coverage.h"
#include "times.h"

#define GPUS_OF_UUID "(SELECT id FROM gpus WHERE gpu_uuid = ?)"

/* Rows `g` of gpu_hours that went into the same rollup of a run as `r`, given the run's id. */
#define BESIDE(run_id)                                                                             \
    " AND EXISTS (SELECT 1 FROM gpu_hours AS g WHERE g.run_id = " run_id " AND g.hour = r.hour"    \
    " AND +g.host_id = r.host_id AND g.method = r.method AND g.model_id = r.model_id"

static int64_t find_id(struct selection *selection, enum filter_field field, const char *sql)
{
    const char *text = selection->filter->texts[field];
    int64_t id = text ? database_integer(selection->reader, sql, VALUES(text)) : ANY;
    selection->is_empty |= id == 0;
    return id;
}

static int64_t find_method(const char *name)
{
    for (int method = 0; name && method < METHOD_COUNT; method++)
        if (strcmp(name, batch_method_names[method]) == 0)
            return method;
    return ANY;
}

static void find_names(struct selection *selection, const char *part)
{
    struct rows *names = database_query(selection->reader,
                                        "SELECT id FROM names WHERE holds_text(name, ?1) LIMIT ?2",
                                        VALUES(part, MAX_LISTED_NAMES + 1));
    while (rows_next(names))
        selection->name_ids[selection->name_count++] = column_integer(names, 0);
    selection->is_empty |= selection->name_count == 0;
}

/* An hour cannot be split, so it counts on that side of a bound on which its latest batch lies.
 * `since` and `until` are treated alike, and so ranges that meet share no hour. */
static int64_t first_hour_after(const struct view *view, int64_t bound_ns)
{
    int64_t hour = bound_ns / HOUR_NS;
    if (bound_ns <= 0 || bound_ns == INT64_MAX)
        return bound_ns <= 0 ? 0 : END_OF_HOURS;
    if (bound_ns % HOUR_NS == 0)
        return hour;
    int64_t latest_ns = database_integer(view->reader,
                                         "SELECT max(last_ns) FROM rollups WHERE subject = 2"
                                         " AND level IN (0, 1) AND owner = 0 AND hour = ?1",
                                         VALUES(hour));
    /* A node's clock may be a little ahead, and `until=now` must not lose the hour to that. */
    return hour + (latest_ns < bound_ns || bound_ns >= view->now_ns);
}

void selection_open(struct selection *selection, struct view *view, const struct filter *filter)
{
    const char *const *texts = filter->texts;
    *selection = (struct selection){
        .view = view,
        .reader = view->reader,
        .filter = filter,
        .first_hour = first_hour_after(view, filter->since_ns),
        .end_hour = first_hour_after(view, filter->until_ns),
        .coarsest = texts[FILTER_HOST] || texts[FILTER_GPU_UUID] ? LEVEL_HOUR : LEVEL_ALL,
        .preferred = OF_WORKLOAD,
        .method = find_method(texts[FILTER_METHOD]),
        .is_by_run = view->scope.teams || filter->label_count > 0,
    };
    for (int field = FILTER_RUN; field <= FILTER_GPU_UUID; field++)
        selection->is_by_run |= texts[field] != NULL;
    selection->is_empty = selection->first_hour >= selection->end_hour;
    selection->fresh_hour = database_integer(
        view->reader, "SELECT coalesce(min(hour), ?1) FROM rollups WHERE level = 0",
        VALUES(END_OF_HOURS));
    selection->workload_id =
        find_id(selection, FILTER_WORKLOAD, "SELECT id FROM workloads WHERE workload = ?1");
    selection->model_id =
        find_id(selection, FILTER_GPU_MODEL, "SELECT id FROM gpu_models WHERE gpu_model = ?1");
    selection->host_id = find_id(selection, FILTER_HOST, "SELECT id FROM hosts WHERE host = ?1");
    selection->driver_id =
        find_id(selection, FILTER_DRIVER, "SELECT id FROM drivers WHERE driver = ?1");
    if (texts[FILTER_NAME_PART])
        find_names(selection, texts[FILTER_NAME_PART]);
}

bool selection_keep_kernel(struct selection *selection, int64_t kernel_id, struct failure *failure)
{
    const char *part = selection->filter->texts[FILTER_NAME_PART];
    if (!view_has_kernel(selection->view, kernel_id, failure))
        return false;
    struct rows *row = database_row(selection->reader,
                                    "SELECT workload_id, model_id, name_id, holds_text(name, ?2)"
                                    " FROM kernels WHERE id = ?1",
                                    VALUES(kernel_id, part ? part : ""));
    if (!row)
        return FAIL(failure, "the kernel's row is missing");
    int64_t workload_id = column_integer(row, 0), model_id = column_integer(row, 1);
    selection->is_empty |=
        (selection->workload_id != ANY && selection->workload_id != workload_id) ||
        (selection->model_id != ANY && selection->model_id != model_id) || !column_integer(row, 3);
    selection->workload_id = workload_id;
    selection->model_id = model_id;
    selection->name_ids[0] = column_integer(row, 2);
    selection->name_count = 1;
    selection->kernel_id = kernel_id;
    return true;
}

void selection_filter_runs(const struct selection *selection, struct statement *sql)
{
    static const char *const conditions[FILTER_COUNT] = {
        [FILTER_RUN] = " AND runs.run = ?",          [FILTER_JOB] = " AND runs.job = ?",
        [FILTER_USER] = " AND runs.user_name = ?",   [FILTER_CLUSTER] = " AND runs.cluster = ?",
        [FILTER_COMMIT] = " AND runs.commit_id = ?", [FILTER_BRANCH] = " AND runs.branch = ?",
    };
    const struct filter *filter = selection->filter;
    if (selection->is_empty)
        statement_add(sql, " AND 0 = 1", NULL);
    view_filter_teams(selection->view, sql, "runs.team");
    if (selection->workload_id != ANY && !selection->kernel_id)
        statement_add(sql, " AND runs.workload = (SELECT workload FROM workloads WHERE id = ?)",
                      VALUES(selection->workload_id));
    for (int field = 0; field < FILTER_COUNT; field++)
        if (conditions[field] && filter->texts[field])
            statement_add(sql, conditions[field], VALUES(filter->texts[field]));
    if (filter->is_baseline_only)
        statement_add(sql, " AND (" IS_BASELINE ")", NULL);
    for (size_t i = 0; i < filter->label_count; i++)
        statement_add(
            sql, " AND runs.id IN (SELECT run_id FROM run_labels WHERE name = ? AND value = ?)",
            VALUES(filter->labels[i].name, filter->labels[i].value));
    if (selection->host_id != ANY)
        statement_add(sql, " AND runs.id IN (SELECT run_id FROM gpu_hours WHERE host_id = ?)",
                      VALUES(selection->host_id));
    if (filter->texts[FILTER_GPU_UUID])
        statement_add(
            sql, " AND runs.id IN (SELECT run_id FROM gpu_hours WHERE gpu_id IN " GPUS_OF_UUID ")",
            VALUES(filter->texts[FILTER_GPU_UUID]));
    if (selection->first_hour > 0)
        statement_add(sql, " AND runs.last_ns / ? >= ?", VALUES(HOUR_NS, selection->first_hour));
    if (selection->end_hour <= INT64_MAX / HOUR_NS)
        statement_add(sql, " AND runs.first_ns < ?", VALUES(selection->end_hour * HOUR_NS));
}

static void filter_sources(const struct selection *selection, struct statement *sql, bool has_gpu)
{
    const char *uuid = selection->filter->texts[FILTER_GPU_UUID];
    if (uuid)
        statement_add(sql,
                      has_gpu ? " AND +r.gpu_id IN " GPUS_OF_UUID
                              : BESIDE("r.owner") " AND g.gpu_id IN " GPUS_OF_UUID ")",
                      VALUES(uuid));
    if (selection->model_id != ANY)
        statement_add(sql, " AND r.model_id = ?", VALUES(selection->model_id));
    if (selection->method != ANY)
        statement_add(sql, " AND r.method = ?", VALUES(selection->method));
    if (selection->host_id != ANY)
        statement_add(sql, " AND +r.host_id = ?", VALUES(selection->host_id));
    if (selection->driver_id != ANY)
        statement_add(sql, " AND r.driver_id = ?", VALUES(selection->driver_id));
}

void selection_filter_sources(const struct selection *selection, struct statement *sql)
{
    filter_sources(selection, sql, true);
}

static void add_gpu_hours(const struct selection *selection, struct statement *sql)
{
    statement_add(sql,
                  " FROM (SELECT id AS named_id FROM gpus WHERE gpu_uuid = ?) AS named_gpus"
                  " CROSS JOIN gpu_hours AS r CROSS JOIN runs WHERE r.gpu_id = named_id"
                  " AND runs.id = +r.run_id AND r.hour >= ? AND r.hour < ?",
                  VALUES(selection->filter->texts[FILTER_GPU_UUID], selection->first_hour,
                         selection->end_hour));
    selection_filter_runs(selection, sql);
    selection_filter_sources(selection, sql);
}

bool selection_can_tell_kernels(struct view *view, const struct filter *filter,
                                struct failure *failure)
{
    if (!filter->texts[FILTER_GPU_UUID])
        return true;
    struct selection selection;
    struct statement sql = {0};
    selection_open(&selection, view, filter);
    statement_add(&sql, "SELECT run", NULL);
    add_gpu_hours(&selection, &sql);
    statement_add(&sql, BESIDE("r.run_id") " AND g.gpu_id <> r.gpu_id) LIMIT 1", NULL);
    struct rows *row = statement_run(view->reader, &sql);
    return !rows_next(row) ||
           FAIL(failure,
                "figures by kernel are kept for each host, and run %s used this GPU beside others "
                "of its host; filter by host, or ask for totals or single launches",
                column_text(row, 0));
}

struct selection selection_without_runs(const struct selection *selection)
{
    struct selection whole = *selection;
    whole.is_by_run = false;
    whole.driver_id = ANY;
    return whole;
}

/* The count of the selection's runs, as an expression. */
static void add_run_count(const struct selection *selection, struct statement *sql)
{
    statement_add(sql, "(SELECT count(*) FROM runs WHERE 1 = 1", NULL);
    selection_filter_runs(selection, sql);
    if (selection->driver_id != ANY)
        statement_add(sql,
                      " AND (SELECT 1 FROM rollups WHERE subject = 0 AND level IN (0, 3)"
                      " AND owner = runs.id AND driver_id <> ? LIMIT 1) ISNULL",
                      VALUES(selection->driver_id));
    statement_add(sql, ")", NULL);
}

/* While a run is being removed, its workload's rollups still count it. */
void selection_keep_workload(struct selection *selection, int64_t workload_id)
{
    selection->workload_id = workload_id;
    if (!selection->is_by_run || selection->coarsest != LEVEL_ALL || selection->is_empty)
        return;
    struct selection all = *selection;
    all.view = &(struct view){0};
    all.filter = &(struct filter){0};
    all.driver_id = ANY;
    struct statement sql = {0};
    statement_add(&sql, "SELECT 1 WHERE ", NULL);
    add_run_count(selection, &sql);
    statement_add(&sql, " = ", NULL);
    add_run_count(&all, &sql);
    statement_add(&sql,
                  " AND NOT EXISTS (SELECT 1 FROM removed_runs WHERE workload_id = ?)"
                  " AND NOT EXISTS (SELECT 1 FROM stale_rollups WHERE level IN (1, 2, 3)"
                  " AND subject = 1 AND owner = ?)",
                  VALUES(workload_id, workload_id));
    if (rows_next(statement_run(selection->reader, &sql)))
        *selection = selection_without_runs(selection);
}

struct span {
    int64_t level, first_hour, end_hour;
};

/* Spans whose rollups cover the hours exactly once. Returns how many there are. */
static int cover(const struct selection *selection, struct span spans[4])
{
    int64_t first = selection->first_hour, end = selection->end_hour;
    int64_t first_day = (first + HOURS_PER_DAY - 1) / HOURS_PER_DAY * HOURS_PER_DAY;
    int64_t end_day = end == END_OF_HOURS ? end : end / HOURS_PER_DAY * HOURS_PER_DAY;
    int count = 0;
    spans[count++] = (struct span){
        LEVEL_FRESH, first > selection->fresh_hour ? first : selection->fresh_hour, end};
    if (selection->coarsest == LEVEL_ALL && first == 0 && end == END_OF_HOURS) {
        spans[count++] = (struct span){LEVEL_ALL, 0, 1};
    } else if (selection->coarsest >= LEVEL_DAY && first_day < end_day) {
        spans[count++] = (struct span){LEVEL_DAY, first_day, end_day};
        if (first < first_day)
            spans[count++] = (struct span){LEVEL_HOUR, first, first_day};
        if (end_day < end)
            spans[count++] = (struct span){LEVEL_HOUR, end_day, end};
    } else {
        spans[count++] = (struct span){LEVEL_HOUR, first, end};
    }
    return count;
}

/* Adds `rollups AS r` and the tables after it, and begins WHERE with the levels and hours to read.
 */
static void add_spans(const struct selection *selection, struct statement *sql, const char *tables)
{
    struct span spans[4];
    for (int i = 0, count = cover(selection, spans); i < count; i++)
        statement_add(sql, i == 0 ? " (VALUES (?, ?, ?)" : ", (?, ?, ?)",
                      VALUES(spans[i].level, spans[i].first_hour, spans[i].end_hour));
    statement_add(sql, ") AS span CROSS JOIN rollups AS r", NULL);
    statement_add(sql, tables, NULL);
    statement_add(sql,
                  " WHERE r.level = span.column1 AND r.hour >= span.column2"
                  " AND r.hour < span.column3",
                  NULL);
}

/* A few names are looked up in each list of kernels. For many, the lists are read through; which
 * names match is then found once, unless the statement is one of many small ones. */
static void filter_kernels(const struct selection *selection, struct statement *sql, bool is_small)
{
    statement_add(sql, " AND k.kernel_list = r.kernel_list", NULL);
    if (selection->name_count > MAX_LISTED_NAMES)
        statement_add(sql,
                      is_small
                          ? " AND holds_text((SELECT name FROM names WHERE id = k.name_id), ?)"
                          : " AND +k.name_id IN (SELECT id FROM names WHERE holds_text(name, ?))",
                      VALUES(selection->filter->texts[FILTER_NAME_PART]));
    if (selection->name_count == 0 || selection->name_count > MAX_LISTED_NAMES)
        return;
    for (int i = 0; i < selection->name_count; i++)
        statement_add(sql, i == 0 ? " AND k.name_id IN (?" : ", ?", VALUES(selection->name_ids[i]));
    statement_add(sql, ")", NULL);
}

#define ROLLUP_SUMS " max(r.last_ns), {sum_figure(r.@)}"
#define KERNEL_SUMS " max(k.last_ns), {sum_figure(k.@)}"

void selection_add_sums(const struct selection *selection, struct statement *sql)
{
    bool by_kernel = selection->name_count > 0;
    statement_add(sql, by_kernel ? KERNEL_SUMS : ROLLUP_SUMS, NULL);
    selection_add_rows(selection, sql, by_kernel);
}

static enum rollup_subject subject_of(const struct selection *selection, bool by_kernel)
{
    if (selection->is_by_run)
        return OF_RUN;
    return by_kernel || selection->workload_id != ANY ? OF_WORKLOAD : selection->preferred;
}

/* Whether it is likely to have a good part of all runs, each with one row. It is then quicker to
 * read those rows in their order than to look up each run's. */
static bool is_broad(const struct selection *selection)
{
    const char *const *texts = selection->filter->texts;
    return selection->coarsest == LEVEL_ALL && selection->first_hour == 0 &&
           selection->end_hour == END_OF_HOURS && selection->workload_id == ANY &&
           !selection->view->scope.teams && selection->filter->label_count == 0 &&
           !texts[FILTER_RUN] && !texts[FILTER_JOB] && !texts[FILTER_USER] && !texts[FILTER_COMMIT];
}

void selection_add_rows(const struct selection *selection, struct statement *sql, bool by_kernel)
{
    if (selection->filter->texts[FILTER_GPU_UUID] && !by_kernel) {
        add_gpu_hours(selection, sql);
        return;
    }
    enum rollup_subject subject = subject_of(selection, by_kernel);
    bool has_runs_last = subject == OF_RUN && !by_kernel && is_broad(selection);
    statement_add(sql, " FROM", NULL);
    if (subject == OF_RUN && !has_runs_last)
        statement_add(sql,
                      selection->kernel_id ? " kernel_runs AS seen CROSS JOIN runs CROSS JOIN"
                                           : " runs CROSS JOIN",
                      NULL);
    else if (subject == OF_WORKLOAD || subject == OF_HOST)
        statement_add(sql, subject == OF_HOST ? " hosts CROSS JOIN" : " workloads CROSS JOIN",
                      NULL);
    add_spans(selection, sql,
              by_kernel       ? " CROSS JOIN rollup_kernels AS k"
              : has_runs_last ? " CROSS JOIN runs"
                              : "");
    statement_add(sql,
                  subject == OF_RUN     ? " AND r.subject = 0 AND r.owner = runs.id"
                  : subject == OF_FLEET ? " AND r.subject = 2 AND r.owner = 0"
                  : subject == OF_HOST  ? " AND r.subject = 3 AND r.owner = hosts.id"
                                        : " AND r.subject = 1 AND r.owner = workloads.id",
                  NULL);
    if (selection->is_by_run && selection->kernel_id)
        statement_add(sql, " AND seen.kernel_id = ? AND runs.id = seen.run_id",
                      VALUES(selection->kernel_id));
    if (subject == OF_RUN && !has_runs_last) /* saves looking for rows that a run cannot have */
        statement_add(sql,
                      " AND runs.last_ns / ? >= span.column2"
                      " AND (span.column1 = 3 OR runs.first_ns / ? < span.column3)",
                      VALUES(HOUR_NS, HOUR_NS));
    if (selection->is_by_run)
        selection_filter_runs(selection, sql);
    else if (selection->is_empty)
        statement_add(sql, " AND 0 = 1", NULL);
    else if (selection->workload_id != ANY)
        statement_add(sql, " AND workloads.id = ?", VALUES(selection->workload_id));
    filter_sources(selection, sql, false);
    if (by_kernel)
        filter_kernels(selection, sql, false);
}

const char *selection_workload_column(const struct selection *selection)
{
    return selection->is_by_run ? "runs.workload_id" : "workloads.id";
}

struct total selection_total(const struct selection *selection)
{
    struct selection whole = *selection;
    struct statement sql = {0};
    whole.preferred = OF_FLEET;
    statement_add(&sql, "SELECT", NULL);
    selection_add_sums(&whole, &sql);
    struct rows *row = statement_run(selection->reader, &sql);
    return rows_next(row) ? column_total(row, 0) : total_empty();
}

void selection_add_unmeasured(const struct selection *selection, struct figures *total)
{
    if (selection->name_count == 0)
        return;
    struct selection any_kernel = *selection;
    any_kernel.name_count = 0;
    struct total of_runs = selection_total(&any_kernel);
    coverage_copy(total, &of_runs.figures);
}

struct total selection_total_of(const struct selection *selection, enum rollup_subject subject,
                                int64_t owner)
{
    if (selection->filter->texts[FILTER_GPU_UUID] && selection->name_count == 0) {
        struct statement sql = {0};
        statement_add(&sql, "SELECT", NULL);
        selection_add_sums(selection, &sql);
        statement_add(&sql, " AND runs.id = ?", VALUES(owner));
        struct rows *row = statement_run(selection->reader, &sql);
        return rows_next(row) ? column_total(row, 0) : total_empty();
    }
    if (selection->is_empty)
        return total_empty();
    struct statement sql = {0};
    bool by_kernel = selection->name_count > 0;
    statement_add(&sql, by_kernel ? "SELECT" KERNEL_SUMS " FROM" : "SELECT" ROLLUP_SUMS " FROM",
                  NULL);
    add_spans(selection, &sql, by_kernel ? " CROSS JOIN rollup_kernels AS k" : "");
    statement_add(&sql, " AND r.subject = ? AND r.owner = ?", VALUES(subject, owner));
    filter_sources(selection, &sql, false);
    if (by_kernel)
        filter_kernels(selection, &sql, true);
    struct rows *row = statement_run(selection->reader, &sql);
    return rows_next(row) ? column_total(row, 0) : total_empty();
}

struct rows *selection_totals_of_hosts(const struct selection *selection, const char *first_host,
                                       int count)
{
    struct statement sql = {0};
    statement_add(&sql,
                  "WITH next AS (SELECT id FROM hosts WHERE host >= ? ORDER BY host LIMIT ?)"
                  " SELECT next.id, sums.* FROM next LEFT JOIN (SELECT r.owner," ROLLUP_SUMS
                  " FROM next CROSS JOIN",
                  VALUES(first_host, count));
    add_spans(selection, &sql, "");
    statement_add(
        &sql,
        " AND r.subject = 3 AND r.owner = next.id GROUP BY 1) AS sums ON sums.owner = next.id",
        NULL);
    return statement_run(selection->reader, &sql);
}

struct rows *selection_totals_of_kernels(const struct selection *selection, const int64_t *ids,
                                         size_t count)
{
    struct statement sql = {0};
    statement_add(&sql, "SELECT kernel.id," KERNEL_SUMS " FROM ", NULL);
    statement_add_ids(&sql, ids, count);
    statement_add(&sql, " AS wanted CROSS JOIN kernel_keys AS kernel CROSS JOIN", NULL);
    add_spans(selection, &sql, " CROSS JOIN rollup_kernels AS k");
    statement_add(
        &sql,
        " AND kernel.id = wanted.column1 AND r.subject = 1 AND r.owner = kernel.workload_id"
        " AND r.model_id = kernel.model_id AND k.kernel_list = r.kernel_list"
        " AND k.name_id = kernel.name_id",
        NULL);
    filter_sources(selection, &sql, false);
    statement_add(&sql, " GROUP BY 1", NULL);
    return statement_run(selection->reader, &sql);
}
