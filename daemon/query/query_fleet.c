#include "query_fleet.h"

#include <math.h>
#include <string.h>

#include "run_speeds.h"
#include "slow_gpus.h"
#include "times.h"

const char *const fleet_status_names[FLEET_STATUS_COUNT] = {
    [FLEET_MEASURING] = "measuring",       [FLEET_IDLE] = "idle",         [FLEET_SILENT] = "silent",
    [FLEET_UNMEASURABLE] = "unmeasurable", [FLEET_DEGRADED] = "degraded",
};

/* An eight-GPU node makes 16 batches between two heartbeats. */
#define BACKLOG_BATCHES 100
#define HOSTS_AT_ONCE 100
#define DROPS_COUNT_FOR_NS HOUR_NS

struct fleet_query {
    struct selection selection;
    struct list *list;
    int64_t recent_ns; /* earlier times are no sign of life, nor is NOT_MEASURED */
    struct slow_gpus slow;
    struct map speeds; /* a struct run_speeds by run id, as workloads and teams may share a name */
};

static void open_query(struct fleet_query *query, struct view *view, struct list *list)
{
    int64_t recent_ns = view->now_ns - store_options_of(view->store)->silence_ns;
    *query = (struct fleet_query){.list = list, .recent_ns = recent_ns > 0 ? recent_ns : 0};
    selection_open(&query->selection, view, &list->filter);
    slow_gpus_find(&query->slow, view);
}

static void close_query(struct fleet_query *query)
{
    struct run_speeds *speeds;
    MAP_FOR_EACH (speeds, &query->speeds)
        run_speeds_close(speeds);
    map_free(&query->speeds);
    slow_gpus_free(&query->slow);
}

/* `heard_ns` is the latest batch or heartbeat of the GPU's host. */
static enum fleet_status gpu_status(const struct fleet_query *query, int64_t last_ns,
                                    bool is_blocked, int64_t heard_ns)
{
    if (last_ns < query->recent_ns && heard_ns < query->recent_ns)
        return FLEET_SILENT;
    if (is_blocked)
        return FLEET_UNMEASURABLE;
    return last_ns < query->recent_ns ? FLEET_IDLE : FLEET_MEASURING;
}

static bool wants_status(const struct list *list, enum fleet_status status)
{
    const char *wanted = list->filter.texts[FILTER_STATUS];
    return !wanted || strcmp(wanted, fleet_status_names[status]) == 0;
}

#define PROBLEM_COLUMNS "problem_code, problem_message, problem_run_id"
#define GPU_COLUMNS                                                                                \
    "gpus.id, gpu_uuid, gpu_model, gpus.last_ns, is_blocked,"                                      \
    " greatest(hosts.last_ns, heartbeat_ns), heartbeat_ns, " PROBLEM_COLUMNS ", known_by_host"

/* From PROBLEM_COLUMNS, which start at `column`. That of another team's job is left out. */
static struct batch_problem visible_problem(const struct view *view, struct rows *row, int column)
{
    struct batch_problem problem = {column_text(row, column), column_text(row, column + 1)};
    bool is_hidden =
        problem.code && view->scope.teams &&
        !database_integer(view->reader, "SELECT 1 FROM runs WHERE id = ?1 AND " IN_SCOPE("?2"),
                          VALUES(column_integer(row, column + 2), view->scope.teams));
    return is_hidden ? (struct batch_problem){0} : problem;
}

static void explain_block(const struct view *view, struct rows *row, int column,
                          struct fleet_reason *reason)
{
    struct batch_problem problem = visible_problem(view, row, column);
    if (problem.code)
        fleet_reason_of_problem(reason, &problem);
    else
        fleet_reason_of_trouble(reason, column_text(row, column) ? TROUBLE_OTHER_TEAM
                                                                 : TROUBLE_NO_COUNTERS);
}

static enum fleet_trouble silence_of(int64_t heartbeat_ns)
{
    return heartbeat_ns == NOT_MEASURED ? TROUBLE_NO_SHIPPER : TROUBLE_SHIPPER_STOPPED;
}

static double slowdown_in_run(struct fleet_query *query, int64_t run_id, int64_t gpu_id)
{
    bool is_new;
    struct run_speeds *speeds = map_add(&query->speeds, MAP_BYTES(run_id), sizeof *speeds, &is_new);
    if (!database_require_memory(query->selection.reader, speeds))
        return NAN;
    if (is_new)
        run_speeds_open(speeds, &query->selection, run_id);
    return run_speeds_slowdown(speeds, gpu_id);
}

/* A GPU goes by its UUID or else by its host, and then by its model. */
static struct cursor place_of_gpu(struct rows *row)
{
    const char *uuid = column_text(row, 1);
    bool has_uuid = uuid && *uuid;
    return place_with_texts(PLACE(has_uuid), has_uuid ? uuid : column_text(row, 10),
                            column_text(row, 2));
}

/* Visits the GPU in a row of GPU_COLUMNS, with what its batch at `total->last_ns` says. */
static void visit_gpu(struct fleet_query *query, struct rows *row, enum fleet_status status,
                      const struct total *total, gpu_visitor *visit)
{
    int64_t id = column_integer(row, 0);
    const struct view *view = query->selection.view;
    const struct slow_gpu *slow = map_find(&query->slow.by_id, MAP_BYTES(id));
    struct fleet_reason reason;
    if (status == FLEET_SILENT)
        fleet_reason_of_trouble(&reason, silence_of(column_count(row, 6)));
    else if (status == FLEET_UNMEASURABLE)
        explain_block(view, row, 7, &reason);
    else if (slow)
        fleet_reason_of_trouble(&reason, TROUBLE_STRAGGLER);
    struct statement sql = {0};
    statement_add(&sql,
                  "SELECT (SELECT host FROM hosts WHERE id = r.host_id),"
                  " (SELECT driver FROM drivers WHERE id = r.driver_id), run, workload, rank, team,"
                  " runs.id FROM gpu_hours AS r CROSS JOIN runs"
                  " WHERE runs.id = +r.run_id AND gpu_id = ? AND hour = ? AND r.last_ns = ?",
                  VALUES(id, total->last_ns / HOUR_NS, total->last_ns));
    selection_filter_runs(&query->selection, &sql);
    selection_filter_sources(&query->selection, &sql);
    struct rows *latest = statement_run(query->selection.reader, &sql);
    bool is_known = rows_next(latest); /* while its run is being removed, there is none */
    struct gpu_item gpu = {
        .uuid = column_text(row, 1),
        .model = column_text(row, 2),
        .host = is_known ? column_text(latest, 0) : NULL,
        .driver = is_known ? column_text(latest, 1) : NULL,
        .run = is_known ? column_text(latest, 2) : NULL,
        .workload = is_known ? column_text(latest, 3) : NULL,
        .team = is_known ? column_text(latest, 5) : NULL,
        .rank = is_known ? column_count(latest, 4) : NOT_MEASURED,
        .status = status,
        .problem = visible_problem(view, row, 7),
        .reason = status == FLEET_SILENT || status == FLEET_UNMEASURABLE || slow ? &reason : NULL,
        .slow_runs = slow ? slow->runs : NOT_MEASURED,
        .slowdown = NAN,
        .total = *total,
    };
    if (!list_take(query->list, place_of_gpu(row)))
        return;
    if (is_known && query->list->filter.texts[FILTER_RUN])
        gpu.slowdown = slowdown_in_run(query, column_integer(latest, 6), id);
    visit(query->list->context, &gpu);
}

#define SILENT_HOSTS "(SELECT id FROM hosts WHERE greatest(last_ns, heartbeat_ns) < ?)"
#define AMONG(condition) " AND +gpus.id IN (SELECT id FROM gpus WHERE " condition ")"

/* Reading 30,000 GPUs in the order of their UUIDs is slow, and in the table's own it is quick. So
 * those that may have a rare status are picked out first. */
static void select_all_gpus(const struct fleet_query *query, struct statement *sql)
{
    const struct list *list = query->list;
    statement_add(sql,
                  "SELECT " GPU_COLUMNS " FROM gpus CROSS JOIN hosts WHERE gpus.last_ns / ? >= ?",
                  VALUES(HOUR_NS, query->selection.first_hour));
    if (list->filter.texts[FILTER_GPU_MODEL])
        statement_add(sql, " AND gpu_model = ?", VALUES(list->filter.texts[FILTER_GPU_MODEL]));
    statement_add(sql,
                  wants_status(list, FLEET_MEASURING)      ? ""
                  : wants_status(list, FLEET_UNMEASURABLE) ? AMONG("is_blocked = 1")
                  : wants_status(list, FLEET_SILENT)
                      ? AMONG("host_id IN " SILENT_HOSTS)
                      : AMONG("last_ns < ? AND host_id NOT IN " SILENT_HOSTS),
                  VALUES(query->recent_ns, query->recent_ns));
}

#define BY_UUID " ORDER BY gpu_uuid, known_by_host, gpu_model"

static void skip_to_cursor(const struct list *list, struct statement *sql)
{
    const struct cursor *after = &list->after;
    if (after->is_set)
        statement_add(sql, " AND (gpu_uuid, known_by_host, gpu_model) > (?, ?, ?)",
                      VALUES(after->keys[0] ? after->texts[0] : "",
                             after->keys[0] ? "" : after->texts[0], after->texts[1]));
}

static void add_hours_of_runs(const struct selection *selection, struct statement *sql)
{
    statement_add(sql,
                  " FROM runs CROSS JOIN gpu_hours AS r"
                  " WHERE r.run_id = runs.id AND hour >= ? AND hour < ?",
                  VALUES(selection->first_hour, selection->end_hour));
    selection_filter_runs(selection, sql);
    selection_filter_sources(selection, sql);
}

/* A GPU's rollups do not know its runs or hosts, so such filters add up the runs' own hours. Unless
 * a status may rule some out, that is done only for the GPUs of the page. */
static void select_gpus_of_runs(const struct fleet_query *query, struct statement *sql)
{
    const struct list *list = query->list;
    statement_add(sql,
                  "SELECT " GPU_COLUMNS ", sums.* FROM (SELECT +gpu_id AS gpu_id,"
                  " max(r.last_ns) AS latest_ns, {sum_figure(r.@) AS @}",
                  NULL);
    add_hours_of_runs(&query->selection, sql);
    if (!list->filter.texts[FILTER_STATUS]) {
        statement_add(
            sql,
            " AND +gpu_id IN (SELECT id FROM gpus WHERE host_id NOTNULL AND id IN (SELECT +gpu_id",
            NULL);
        add_hours_of_runs(&query->selection, sql);
        statement_add(sql, ")", NULL);
        skip_to_cursor(list, sql);
        statement_add(sql, BY_UUID " LIMIT ?)", VALUES(list->limit + 1));
    }
    statement_add(
        sql, " GROUP BY 1) AS sums CROSS JOIN gpus CROSS JOIN hosts WHERE gpus.id = gpu_id", NULL);
}

void query_gpus(struct view *view, struct list *list, gpu_visitor *visit)
{
    struct fleet_query query;
    open_query(&query, view, list);
    const struct selection *selection = &query.selection;
    bool is_of_runs = selection->is_by_run || selection->workload_id != ANY;
    if (selection->is_empty) {
        close_query(&query);
        return;
    }
    struct statement sql = {0};
    if (is_of_runs)
        select_gpus_of_runs(&query, &sql);
    else
        select_all_gpus(&query, &sql);
    skip_to_cursor(list, &sql);
    statement_add(&sql, " AND hosts.id = gpus.host_id" BY_UUID, NULL);
    struct rows *gpus = statement_walk(view->reader, &sql);
    while (!list->next.is_set && rows_next(gpus)) {
        enum fleet_status status = gpu_status(&query, column_count(gpus, 3),
                                              column_integer(gpus, 4), column_count(gpus, 5));
        if (!wants_status(list, status))
            continue;
        struct total total = is_of_runs
                                 ? column_total(gpus, 12)
                                 : selection_total_of(selection, OF_GPU, column_integer(gpus, 0));
        if (total.last_ns != NOT_MEASURED)
            visit_gpu(&query, gpus, status, &total, visit);
    }
    close_query(&query);
}

/* Counts the GPU under the reason that is already there, if one has its code. */
static void add_gpu_reason(struct host_item *host, struct fleet_reason *reasons,
                           const struct fleet_reason *reason)
{
    size_t at = 0;
    while (at < host->reason_count && strcmp(reasons[at].code, reason->code) != 0)
        at++;
    if (at == HOST_MAX_REASONS)
        return;
    if (at == host->reason_count)
        reasons[host->reason_count++] = *reason;
    reasons[at].gpu_count = reasons[at].gpu_count > 0 ? reasons[at].gpu_count + 1 : 1;
}

/* Reads on to the next host's first row. False if there is none. */
static bool count_gpus(const struct fleet_query *query, struct rows *rows, int64_t heard_ns,
                       struct host_item *host, struct fleet_reason *reasons)
{
    int64_t host_id = column_integer(rows, 0);
    bool has_row = true;
    for (; has_row && column_integer(rows, 0) == host_id; has_row = rows_next(rows)) {
        int64_t gpu_id = column_integer(rows, 8);
        if (!gpu_id)
            continue;
        enum fleet_status status =
            gpu_status(query, column_count(rows, 9), column_integer(rows, 10), heard_ns);
        host->gpu_counts[status]++;
        struct fleet_reason reason;
        if (map_find(&query->slow.by_id, MAP_BYTES(gpu_id))) {
            fleet_reason_of_trouble(&reason, TROUBLE_STRAGGLER);
            add_gpu_reason(host, reasons, &reason);
        }
        if (status == FLEET_UNMEASURABLE) {
            explain_block(query->selection.view, rows, 11, &reason);
            add_gpu_reason(host, reasons, &reason);
        }
    }
    return has_row;
}

/* Likewise. */
static bool find_status(const struct fleet_query *query, struct rows *rows, struct host_item *host,
                        struct fleet_reason reasons[HOST_MAX_REASONS])
{
    const struct heartbeat *beat = &host->heartbeat;
    const int64_t *counts = host->gpu_counts;
    int64_t heard_ns = host->last_ns > beat->time_ns ? host->last_ns : beat->time_ns;
    int64_t dropped_ns = column_count(rows, 7);
    bool is_silent = heard_ns < query->recent_ns;
    host->reasons = reasons;
    if (is_silent)
        fleet_reason_of_trouble(&reasons[host->reason_count++], silence_of(beat->time_ns));
    if (dropped_ns >= 0 && dropped_ns > query->selection.view->now_ns - DROPS_COUNT_FOR_NS)
        fleet_reason_of_trouble(&reasons[host->reason_count++], TROUBLE_DROPPING);
    if (beat->waiting >= BACKLOG_BATCHES && (is_silent || beat->time_ns >= query->recent_ns))
        fleet_reason_of_trouble(&reasons[host->reason_count++], TROUBLE_BACKLOG);
    bool has_more = count_gpus(query, rows, heard_ns, host, reasons);
    bool is_measuring = counts[FLEET_MEASURING] > 0;
    host->status = is_silent                                         ? FLEET_SILENT
                   : counts[FLEET_UNMEASURABLE] > 0 && !is_measuring ? FLEET_UNMEASURABLE
                   : host->reason_count > 0                          ? FLEET_DEGRADED
                   : is_measuring                                    ? FLEET_MEASURING
                                                                     : FLEET_IDLE;
    return has_more;
}

#define HAS_RUN_IN_SCOPE "(SELECT 1 FROM runs WHERE id = run_id AND " IN_SCOPE("?") ") = 1"

/* A host's own rollups count every team's runs. */
static struct figures figures_for_teams(const struct selection *selection, int64_t id)
{
    const char *teams = selection->view->scope.teams;
    struct statement sql = {0};
    statement_add(&sql,
                  "SELECT {sum_figure(r.@)} FROM gpu_hours AS r WHERE host_id = ? AND hour >= ?"
                  " AND hour < ? AND " HAS_RUN_IN_SCOPE,
                  VALUES(id, selection->first_hour, selection->end_hour, teams, teams));
    struct rows *row = statement_run(selection->reader, &sql);
    return rows_next(row) ? column_figures(row, 0) : figures_empty();
}

/* Where no host is passed over, those that follow are added up in the same query, into `known`. */
static struct figures figures_of_host(const struct fleet_query *query, struct map *known,
                                      int64_t id, const char *name)
{
    struct selection selection = query->selection;
    if (selection.is_empty || selection.view->scope.teams)
        return selection.is_empty ? figures_empty() : figures_for_teams(&selection, id);
    struct figures *figures = map_find(known, MAP_BYTES(id));
    if (figures)
        return *figures;
    bool takes_all = selection.host_id == ANY && !query->list->filter.texts[FILTER_STATUS];
    selection.coarsest = LEVEL_ALL;
    map_free(known);
    for (struct rows *rows =
             selection_totals_of_hosts(&selection, name, takes_all ? HOSTS_AT_ONCE : 1);
         rows_next(rows);) {
        int64_t host_id = column_integer(rows, 0);
        figures = map_add(known, MAP_BYTES(host_id), sizeof *figures, NULL);
        if (database_require_memory(selection.reader, figures))
            *figures = column_total(rows, 2).figures;
    }
    figures = map_find(known, MAP_BYTES(id));
    return figures ? *figures : figures_empty();
}

/* A row for each GPU, or for a host without one. A team is told only of the GPUs that it has used.
 * A host without runs goes once its heartbeat is as old as history gets. */
static struct rows *select_hosts(const struct fleet_query *query)
{
    const struct view *view = query->selection.view;
    struct statement sql = {0};
    statement_add(&sql,
                  "SELECT hosts.id, host, hosts.last_ns, heartbeat_ns, waiting, dropped, version,"
                  " dropped_ns, ",
                  NULL);
    statement_add(&sql,
                  view->scope.teams
                      ? "(SELECT gpu_id FROM gpu_hours WHERE gpu_id = gpus.id AND " HAS_RUN_IN_SCOPE
                        " LIMIT 1)"
                      : "gpus.id",
                  VALUES(view->scope.teams, view->scope.teams));
    statement_add(&sql,
                  ", gpus.last_ns, is_blocked, " PROBLEM_COLUMNS
                  " FROM hosts LEFT JOIN gpus ON host_id = hosts.id"
                  " WHERE host > ? AND (hosts.last_ns >= 0 OR heartbeat_ns >= greatest(?, 0))",
                  VALUES(query->list->after.texts[0],
                         view->now_ns - store_options_of(view->store)->history_life_ns));
    if (query->selection.host_id != ANY)
        statement_add(&sql, " AND hosts.id = ?", VALUES(query->selection.host_id));
    if (view->scope.teams) {
        statement_add(&sql,
                      " AND hosts.id IN (SELECT host_id FROM runs CROSS JOIN gpu_hours"
                      " WHERE run_id = runs.id",
                      NULL);
        view_filter_teams(view, &sql, "team");
        statement_add(&sql, ")", NULL);
    }
    statement_add(&sql, " ORDER BY host", NULL);
    return statement_walk(view->reader, &sql);
}

void query_hosts(struct view *view, struct list *list, host_visitor *visit)
{
    struct fleet_query query;
    open_query(&query, view, list);
    struct map texts = {0}, figures = {0};
    struct rows *rows = select_hosts(&query);
    for (bool has_row = rows_next(rows); has_row && !list->next.is_set; map_free(&texts)) {
        int64_t id = column_integer(rows, 0);
        struct host_item host = {
            .last_ns = column_count(rows, 2),
            .heartbeat = {column_keep(view->reader, &texts, rows, 1),
                          column_keep(view->reader, &texts, rows, 6), column_count(rows, 4),
                          column_count(rows, 5), column_count(rows, 3)},
        };
        struct fleet_reason reasons[HOST_MAX_REASONS];
        has_row = find_status(&query, rows, &host, reasons);
        if (!wants_status(list, host.status) ||
            !list_take(list, place_with_texts(PLACE(0), host.heartbeat.host, NULL)) ||
            !host.heartbeat.host)
            continue;
        host.figures = figures_of_host(&query, &figures, id, host.heartbeat.host);
        visit(list->context, &host);
    }
    map_free(&figures);
    close_query(&query);
}
