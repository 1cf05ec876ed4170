#include "kernel_page.h"

#include <stdlib.h>

/* Selects `columns` from `table` for the first STATEMENT_IDS items, after each one's id. */
static struct rows *select_of(struct database *reader, const char *columns, const char *table,
                              const struct ranked *items, size_t count)
{
    int64_t ids[STATEMENT_IDS];
    struct statement sql = {0};
    count = count < STATEMENT_IDS ? count : STATEMENT_IDS;
    for (size_t i = 0; i < count; i++)
        ids[i] = items[i].id;
    buffer_format(&sql.sql, "SELECT id, %s FROM ", columns);
    statement_add_ids(&sql, ids, count);
    buffer_format(&sql.sql, " AS wanted CROSS JOIN %s WHERE id = column1", table);
    return statement_run(reader, &sql);
}

/* The item that such a row is of. */
static size_t place_of(struct rows *row, const struct ranked *items, size_t first)
{
    for (int64_t id = column_integer(row, 0); items[first].id != id;)
        first++;
    return first;
}

struct wanted {
    struct kernel_key key;
    int64_t id;
    struct total *total;
};

static int compare_workloads(const void *left, const void *right)
{
    const struct wanted *a = left, *b = right;
    return (a->key.workload_id > b->key.workload_id) - (a->key.workload_id < b->key.workload_id);
}

/* Up to MAX_LISTED_NAMES kernels of the selection's one workload, in one walk through its rollups.
 */
static void add_up_few(struct selection selection, const struct wanted *kernels, size_t count)
{
    struct statement sql = {0};
    for (selection.name_count = 0; selection.name_count < (int)count; selection.name_count++)
        selection.name_ids[selection.name_count] = kernels[selection.name_count].key.name_id;
    statement_add(&sql, "SELECT r.model_id, k.name_id, k.last_ns, {k.@}", NULL);
    selection_add_rows(&selection, &sql, true);
    for (struct rows *rows = statement_run(selection.reader, &sql); rows_next(rows);) {
        int64_t model_id = column_integer(rows, 0), name_id = column_integer(rows, 1);
        struct total part = column_total(rows, 2);
        for (const struct wanted *each = kernels; each < kernels + count; each++)
            if (each->key.model_id == model_id && each->key.name_id == name_id)
                total_add(each->total, &part);
    }
}

/* Of up to STATEMENT_IDS kernels, from their workloads' own rollups. */
static void add_up_whole(const struct selection *selection, const struct wanted *kernels,
                         size_t count)
{
    int64_t ids[STATEMENT_IDS];
    struct selection whole = selection_without_runs(selection);
    for (size_t i = 0; i < count; i++)
        ids[i] = kernels[i].id;
    for (struct rows *rows = selection_totals_of_kernels(&whole, ids, count); rows_next(rows);)
        for (size_t i = 0; i < count; i++)
            if (ids[i] == column_integer(rows, 0))
                *kernels[i].total = column_total(rows, 1);
}

void kernel_page_add_up(const struct selection *selection, struct ranked *items, size_t count)
{
    struct wanted *kernels = calloc(count + 1, sizeof *kernels);
    database_require_memory(selection->reader, kernels);
    if (!kernels)
        return;
    for (size_t i = 0; i < count; i++) {
        items[i].total = total_empty();
        kernels[i] = (struct wanted){.id = items[i].id, .total = &items[i].total};
    }
    for (size_t at = 0; selection->is_by_run && at < count; at += STATEMENT_IDS)
        for (struct rows *row = select_of(selection->reader, "workload_id, model_id, name_id",
                                          "kernel_keys", items + at, count - at);
             rows_next(row);)
            kernels[place_of(row, items, at)].key = (struct kernel_key){
                column_integer(row, 1), column_integer(row, 2), column_integer(row, 3)};
    qsort(kernels, count, sizeof *kernels, compare_workloads);

    size_t whole_count = 0; /* those that need no run's rollups are gathered at the front */
    struct selection one = *selection;
    for (size_t first = 0, end = 0; first < count; first = end) {
        if (first == 0 || one.workload_id != kernels[first].key.workload_id) {
            one = *selection;
            selection_keep_workload(&one, kernels[first].key.workload_id);
        }
        while (end < count && end - first < MAX_LISTED_NAMES &&
               kernels[end].key.workload_id == one.workload_id)
            end++;
        if (one.is_by_run)
            add_up_few(one, kernels + first, end - first);
        for (; !one.is_by_run && first < end; first++)
            kernels[whole_count++] = kernels[first];
    }
    for (size_t at = 0; at < whole_count; at += STATEMENT_IDS)
        add_up_whole(selection, kernels + at,
                     whole_count - at < STATEMENT_IDS ? whole_count - at : STATEMENT_IDS);
    free(kernels);
}

void kernel_page_visit(struct database *reader, const struct ranked *ranked, size_t count,
                       kernel_visitor *visit, void *context)
{
    struct kernel_item *items = calloc(count + 1, sizeof *items);
    const char **names = calloc(count + 1, sizeof *names);
    struct map texts = {0};
    size_t found = 0;
    database_require_memory(reader, items && names);
    for (size_t at = 0; items && names && at < count; at += STATEMENT_IDS) {
        for (struct rows *row =
                 select_of(reader, "name, workload, gpu_model", "kernels", ranked + at, count - at);
             rows_next(row); found++) {
            size_t i = place_of(row, ranked, at);
            names[i] = column_keep(reader, &texts, row, 1);
            items[i] = (struct kernel_item){ranked[i].id,
                                            names[i],
                                            NULL,
                                            column_keep(reader, &texts, row, 2),
                                            column_keep(reader, &texts, row, 3),
                                            ranked[i].total};
        }
    }
    if (found < count)
        database_fail(reader, "a kernel's row is missing");
    view_shorten_names(reader, &texts, names, count);
    for (size_t i = 0; items && names && i < count && !database_has_failed(reader); i++) {
        items[i].short_name = names[i];
        visit(context, &items[i]);
    }
    map_free(&texts);
    free(names);
    free(items);
}
