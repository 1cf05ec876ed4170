/* Each rollup has the loss of its costliest kernel, and the sum of those bounds every kernel of the
 * workload. So workloads are opened from the highest bound down, until the page is full of kernels
 * that no other can match. */
#include "query_kernels.h"

#include <math.h>
#include <stdlib.h>

#include "ranking.h"
#include "selection.h"

#define MAX_SYMBOLS 100
#define MAX_SHAPES 1000

/* Offers every kernel of the selection, and returns their figures. */
static struct figures offer_kernels(const struct selection *selection, struct ranking *ranking)
{
    struct figures all = figures_empty();
    struct statement sql = {0};
    statement_add(&sql, "SELECT ", NULL);
    statement_add(&sql, selection_workload_column(selection), NULL);
    statement_add(&sql, ", r.model_id, k.name_id,", NULL);
    selection_add_sums(selection, &sql, true);
    statement_add(&sql, " GROUP BY 1, 2, 3", NULL);
    for (struct rows *rows = statement_run(selection->reader, &sql); rows_next(rows);) {
        struct total total = column_total(rows, 3);
        figures_add(&all, &total.figures);
        if (!ranking_has_room_for(ranking, total.figures.seconds[ESTIMATE_LOST]))
            continue;
        int64_t id = database_integer(
            selection->reader,
            "SELECT id FROM kernel_keys WHERE workload_id = ?1 AND model_id = ?2 AND name_id = ?3",
            VALUES(column_integer(rows, 0), column_integer(rows, 1), column_integer(rows, 2)));
        ranking_offer(ranking, id, &total);
    }
    return all;
}

struct bound {
    int64_t workload_id;
    double lost_seconds; /* -1 if no loss is known */
};

static int compare_bounds(const void *left, const void *right)
{
    const struct bound *a = left, *b = right;
    return (a->lost_seconds < b->lost_seconds) - (a->lost_seconds > b->lost_seconds);
}

static struct figures offer_costliest(struct selection *selection, struct ranking *ranking)
{
    struct figures all = figures_empty();
    struct bound *bounds = NULL;
    size_t count = 0, capacity = 0;
    struct statement sql = {0};
    statement_add(&sql, "SELECT ", NULL);
    statement_add(&sql, selection_workload_column(selection), NULL);
    statement_add(&sql, ", sum(r.top_lost),", NULL);
    selection_add_sums(selection, &sql, false);
    statement_add(&sql, " GROUP BY 1", NULL);
    struct rows *rows = statement_run(selection->reader, &sql);
    while (rows_next(rows) &&
           database_require_memory(selection->reader, ARRAY_RESERVE(bounds, capacity, count + 1))) {
        struct total total = column_total(rows, 2);
        figures_add(&all, &total.figures);
        bounds[count++] = (struct bound){column_integer(rows, 0), fmax(column_real(rows, 1), -1)};
    }
    if (count > 0)
        qsort(bounds, count, sizeof *bounds, compare_bounds);
    for (size_t i = 0;
         i < count && ranking_has_room_for(ranking, bounds[i].lost_seconds * (1 + 1e-9)); i++) {
        selection->workload_id = bounds[i].workload_id;
        offer_kernels(selection, ranking);
    }
    free(bounds);
    return all;
}

static void visit_kernels(struct database *reader, const struct ranked *ranked, size_t count,
                          kernel_visitor *visit, void *context)
{
    struct kernel_item *items = calloc(count + 1, sizeof *items);
    const char **names = calloc(count + 1, sizeof *names);
    struct map texts = {0};
    for (size_t i = 0; database_require_memory(reader, items && names) && i < count; i++) {
        struct rows *row =
            database_row(reader, "SELECT name, workload, gpu_model FROM kernels WHERE id = ?1",
                         VALUES(ranked[i].id));
        if (!row) {
            database_fail(reader, "a kernel's row is missing");
            break;
        }
        names[i] = column_keep(reader, &texts, row, 0);
        items[i] = (struct kernel_item){ranked[i].id,
                                        names[i],
                                        NULL,
                                        column_keep(reader, &texts, row, 1),
                                        column_keep(reader, &texts, row, 2),
                                        ranked[i].total};
    }
    view_shorten_names(reader, &texts, names, count);
    for (size_t i = 0; items && names && i < count && !database_has_failed(reader); i++) {
        items[i].short_name = names[i];
        visit(context, &items[i]);
    }
    map_free(&texts);
    free(names);
    free(items);
}

struct figures query_kernels(struct view *view, struct list *list, kernel_visitor *visit)
{
    struct selection selection;
    selection_open(&selection, view, &list->filter);
    struct ranking ranking = ranking_start(view->reader, list);
    struct figures all = selection.name_count > 0 ? offer_kernels(&selection, &ranking)
                                                  : offer_costliest(&selection, &ranking);
    while (ranking_next(&ranking))
        continue;
    visit_kernels(view->reader, ranking.items, list->count, visit, list->context);
    free(ranking.items);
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
    selection_add_sums(selection, &sql, true);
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
    visit_kernels(view->reader, &(struct ranked){.id = id, .total = total}, 1, visit->kernel,
                  context);
    struct rows *symbols =
        database_query(view->reader,
                       "SELECT symbol FROM kernel_symbols JOIN symbols ON symbols.id = symbol_id"
                       " WHERE kernel_id = ?1 ORDER BY kernel_symbols.id DESC LIMIT ?2",
                       VALUES(id, MAX_SYMBOLS));
    while (rows_next(symbols))
        visit->symbol(context, column_text(symbols, 0));
    visit->symbol(context, NULL);
    visit_shapes(&selection, visit, context, total.figures.launches);
    return STORE_OK;
}
