/* Kernels are ranked by one figure alone, and only those on the page are then added up in full.
 *
 * Each rollup has the likely gain of its costliest kernel, and the sum of those bounds every kernel
 * of the workload. So workloads are opened from the highest bound down, until the page is full of
 * kernels that no other can match. For GPU time, the bound is the workload's own. */
#include "query_kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SYMBOLS 100
#define MAX_SHAPES 1000
#define CANDIDATES_AT_ONCE 32

/* Kernels that may belong on the page, whose ids are looked up several at a time. */
struct candidates {
    struct database *reader;
    struct ranking *ranking;
    struct kernel_key keys[CANDIDATES_AT_ONCE];
    double costs[CANDIDATES_AT_ONCE];
    size_t count;
};

static void offer_candidates(struct candidates *candidates)
{
    struct statement sql = {0};
    if (candidates->count == 0)
        return;
    statement_add(&sql,
                  "SELECT column1, (SELECT id FROM kernel_keys WHERE workload_id = column2"
                  " AND model_id = column3 AND name_id = column4) FROM",
                  NULL);
    for (size_t i = 0; i < CANDIDATES_AT_ONCE; i++) {
        const struct kernel_key *key = &candidates->keys[i];
        statement_add(&sql, i == 0 ? " (VALUES (?, ?, ?, ?)" : ", (?, ?, ?, ?)",
                      VALUES(i, key->workload_id, key->model_id, key->name_id));
    }
    statement_add(&sql, ") AS wanted WHERE column1 < ?", VALUES(candidates->count));
    for (struct rows *rows = statement_run(candidates->reader, &sql); rows_next(rows);) {
        struct total total = total_empty();
        total.figures.seconds[ranking_estimate(candidates->ranking->list)] =
            candidates->costs[column_integer(rows, 0)];
        ranking_offer(candidates->ranking, column_integer(rows, 1), &total);
    }
    candidates->count = 0;
}

/* Empties `costs`, which has a double for each struct kernel_key. */
static void offer_costs(struct candidates *candidates, struct map *costs)
{
    const double *cost;
    MAP_FOR_EACH (cost, costs) {
        if (!ranking_has_room_for(candidates->ranking, *cost))
            continue;
        memcpy(&candidates->keys[candidates->count], map_key_of(cost).bytes,
               sizeof(struct kernel_key));
        candidates->costs[candidates->count++] = *cost;
        if (candidates->count == CANDIDATES_AT_ONCE)
            offer_candidates(candidates);
    }
    map_free(costs);
}

/* Offers every kernel of the selection, or of its `workload_count` workloads, and adds their
 * figures to `all` unless that is NULL. The rows are grouped here, a workload at a time, as SQLite
 * would sort them all to do it. */
static void offer_kernels(const struct selection *selection, const int64_t *workloads,
                          size_t workload_count, struct ranking *ranking, struct figures *all)
{
    struct statement sql = {0};
    const char *figure = figure_estimate_names[ranking_estimate(ranking->list)];
    buffer_format(&sql.sql, "SELECT %s, r.model_id, k.name_id, k.%s%s",
                  selection_workload_column(selection), figure,
                  ranking->list->is_by_gpu_time ? "" : " - coalesce(k.hidden_seconds, 0)");
    statement_add(&sql, all ? ", {k.@}" : "", NULL);
    selection_add_rows(selection, &sql, true);
    if (!all && !ranking_has_room_for(ranking, 0))
        buffer_format(&sql.sql, " AND k.%s > 0", figure);
    if (workload_count > 0) {
        statement_add(&sql, " AND workloads.id IN ", NULL);
        statement_add_id_list(&sql, workloads, workload_count);
    }
    statement_add(&sql, selection->workload_id == ANY ? " ORDER BY 1" : "", NULL);
    struct candidates candidates = {selection->reader, .ranking = ranking};
    struct map costs = {0};
    struct kernel_key key = {0};
    for (struct rows *rows = statement_run(selection->reader, &sql); rows_next(rows);) {
        if (column_integer(rows, 0) != key.workload_id)
            offer_costs(&candidates, &costs);
        key = (struct kernel_key){column_integer(rows, 0), column_integer(rows, 1),
                                  column_integer(rows, 2)};
        bool is_new;
        double part = column_real(rows, 3),
               *cost = map_add(&costs, MAP_BYTES(key), sizeof *cost, &is_new);
        if (database_require_memory(selection->reader, cost) && (is_new || !isnan(part)))
            *cost = is_new || isnan(*cost) ? part : *cost + part;
        if (all) {
            struct figures figures = column_figures(rows, 4);
            figures_add(all, &figures);
        }
    }
    offer_costs(&candidates, &costs);
    offer_candidates(&candidates);
}

struct bound {
    int64_t workload_id;
    double seconds; /* -1 if none are known */
};

static int compare_bounds(const void *left, const void *right)
{
    const struct bound *a = left, *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

/* Ever more are opened in one query, as the first few may rule out most others. */
static void open_workloads(const struct selection *selection, const struct bound *bounds,
                           size_t count, struct ranking *ranking)
{
    struct selection whole = selection_without_runs(selection);
    int64_t ids[STATEMENT_IDS];
    size_t taken = 0;
    for (size_t i = 0; i < count && ranking_has_room_for(ranking, bounds[i].seconds * (1 + 1e-9));
         i++) {
        struct selection one = *selection;
        selection_keep_workload(&one, bounds[i].workload_id);
        if (one.is_by_run)
            offer_kernels(&one, NULL, 0, ranking, NULL);
        else
            ids[taken++] = bounds[i].workload_id;
        if (taken == STATEMENT_IDS || taken > i / 4) {
            offer_kernels(&whole, ids, taken, ranking, NULL);
            taken = 0;
        }
    }
    if (taken > 0)
        offer_kernels(&whole, ids, taken, ranking, NULL);
}

/* Returns the figures of the whole selection. Where that is by run, they come from the same pass as
 * the bounds. */
static struct figures offer_costliest(const struct selection *selection, struct ranking *ranking)
{
    struct bound *bounds = NULL;
    size_t count = 0, capacity = 0;
    struct figures all =
        selection->is_by_run ? figures_empty() : selection_total(selection).figures;
    struct statement sql = {0};
    statement_add(&sql, "SELECT ", NULL);
    statement_add(&sql, selection_workload_column(selection), NULL);
    buffer_format(&sql.sql, ", coalesce(sum(r.%s), -1)",
                  ranking->list->is_by_gpu_time ? "gpu_seconds" : "top_gain");
    statement_add(&sql, selection->is_by_run ? ", {sum_figure(r.@)}" : "", NULL);
    selection_add_rows(selection, &sql, false);
    statement_add(&sql, " GROUP BY 1", NULL);
    struct rows *rows = statement_run(selection->reader, &sql);
    while (rows_next(rows) &&
           database_require_memory(selection->reader, ARRAY_RESERVE(bounds, capacity, count + 1))) {
        bounds[count++] = (struct bound){column_integer(rows, 0), column_real(rows, 1)};
        if (selection->is_by_run) {
            struct figures figures = column_figures(rows, 2);
            figures_add(&all, &figures);
        }
    }
    if (count > 0)
        qsort(bounds, count, sizeof *bounds, compare_bounds);
    open_workloads(selection, bounds, count, ranking);
    free(bounds);
    return all;
}

struct figures query_kernels(struct view *view, struct list *list, kernel_visitor *visit)
{
    struct selection selection;
    selection_open(&selection, view, &list->filter);
    struct ranking ranking = ranking_start(view->reader, list);
    struct figures all = figures_empty();
    if (selection.name_count > 0) {
        offer_kernels(&selection, NULL, 0, &ranking, &all);
        selection_add_unmeasured(&selection, &all);
    } else if (list->filter.texts[FILTER_GPU_UUID]) { /* whose rows have no bounds */
        offer_kernels(&selection, NULL, 0, &ranking, NULL);
        all = selection_total(&selection).figures;
    } else {
        all = offer_costliest(&selection, &ranking);
    }
    while (ranking_next(&ranking))
        continue;
    kernel_page_add_up(&selection, ranking.items, list->count);
    kernel_page_visit(view->reader, ranking.items, list->count, visit, list->context);
    free(ranking.items);
    return all;
}

/* Adds those of the selection's one workload to the page. */
static void take_kernels_of_workload(const struct selection *selection, struct list *list,
                                     struct ranked *items)
{
    bool resumes = list->after.is_set && list->after.keys[0] == selection->workload_id;
    struct statement sql = {0};
    statement_add(&sql,
                  "SELECT id FROM kernel_keys WHERE workload_id = ? AND id > ?"
                  " AND (model_id, name_id) IN (SELECT r.model_id, k.name_id",
                  VALUES(selection->workload_id, resumes ? list->after.keys[1] : 0));
    selection_add_rows(selection, &sql, true);
    statement_add(&sql, ") ORDER BY +id", NULL);
    for (struct rows *rows = statement_run(selection->reader, &sql); rows_next(rows);) {
        int64_t id = column_integer(rows, 0);
        if (!list_take(list, PLACE(selection->workload_id, id)))
            return;
        items[list->count - 1].id = id;
    }
}

struct figures query_kernels_by_workload(struct view *view, struct list *list,
                                         kernel_visitor *visit)
{
    struct selection selection;
    selection_open(&selection, view, &list->filter);
    struct ranked *items = calloc(list->limit, sizeof *items);
    struct selection one = selection;
    struct statement sql = {0};
    statement_add(&sql, "SELECT DISTINCT ", NULL);
    statement_add(&sql, selection_workload_column(&selection), NULL);
    selection_add_rows(&selection, &sql, false);
    statement_add(&sql, " ORDER BY 1", NULL);
    struct rows *workloads = statement_run(view->reader, &sql);
    while (database_require_memory(view->reader, items) && !list->next.is_set &&
           rows_next(workloads)) {
        one.workload_id = column_integer(workloads, 0);
        if (one.workload_id >= list->after.keys[0])
            take_kernels_of_workload(&one, list, items);
    }
    kernel_page_add_up(&selection, items, list->count);
    kernel_page_visit(view->reader, items, list->count, visit, list->context);
    free(items);
    struct figures all = selection_total(&selection).figures;
    selection_add_unmeasured(&selection, &all);
    return all;
}

bool query_shape(struct view *view, int64_t id, struct shape *shape)
{
    struct rows *row = database_row(
        view->reader, "SELECT grid, block, shared_bytes FROM shapes WHERE id = ?1", VALUES(id));
    if (row)
        *shape = (struct shape){column_text(row, 0), column_text(row, 1), column_count(row, 2)};
    return row != NULL;
}

/* Only runs keep shapes. A shape's id in the ranking also holds its method. */
static void visit_shapes(struct selection *selection, const struct kernel_detail_visitor *visit,
                         void *context, int64_t launches)
{
    struct list page = {.limit = MAX_SHAPES};
    struct ranking ranking = ranking_start(selection->reader, &page);
    struct statement sql = {0};
    selection->is_by_run = true;
    statement_add(&sql, "SELECT k.shape_id * ? + r.method,", VALUES(METHOD_COUNT));
    selection_add_sums(selection, &sql);
    statement_add(&sql, " AND k.shape_id <> 0 GROUP BY 1", NULL);
    for (struct rows *rows = statement_run(selection->reader, &sql); rows_next(rows);) {
        struct total total = column_total(rows, 1);
        ranking_offer(&ranking, column_integer(rows, 0), &total);
    }
    for (const struct ranked *item; (item = ranking_next(&ranking));) {
        struct shape_item shape = {batch_method_names[(uint64_t)item->id % METHOD_COUNT],
                                   .figures = item->total.figures};
        if (query_shape(selection->view, item->id / METHOD_COUNT, &shape.shape))
            visit->shape(context, &shape);
        launches -= shape.figures.launches;
    }
    visit->rest(context, launches);
    free(ranking.items);
}

enum store_status query_kernel(struct view *view, int64_t id, const struct filter *filter,
                               const struct kernel_detail_visitor *visit, void *context,
                               struct failure *failure)
{
    struct selection selection;
    selection_open(&selection, view, filter);
    if (!selection_keep_kernel(&selection, id, failure))
        return STORE_NOT_FOUND;
    struct total total = selection_total(&selection);
    kernel_page_visit(view->reader, &(struct ranked){.id = id, .total = total}, 1, visit->kernel,
                      context);
    /* Symbols are not kept by run. So where others have the kernel too, only what all of its
     * symbols have in common is shown. */
    bool is_shared =
        view->scope.teams &&
        database_integer(view->reader,
                         "SELECT 1 FROM kernel_runs CROSS JOIN runs WHERE kernel_id = ?1"
                         " AND runs.id = run_id AND NOT " IN_SCOPE("?2") " LIMIT 1",
                         VALUES(id, view->scope.teams));
    struct rows *symbols = database_query(
        view->reader,
        is_shared ? "SELECT key FROM kernels WHERE id = ?1"
                  : "SELECT symbol FROM kernel_symbols JOIN symbols ON symbols.id = symbol_id"
                    " WHERE kernel_id = ?1 ORDER BY kernel_symbols.id DESC LIMIT ?2",
        VALUES(id, MAX_SYMBOLS));
    while (rows_next(symbols))
        visit->symbol(context, column_text(symbols, 0));
    visit->symbol(context, NULL);
    visit_shapes(&selection, visit, context, total.figures.launches);
    return STORE_OK;
}
