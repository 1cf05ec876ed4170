#include "query_history.h"

#include <stdlib.h>

#include "selection.h"
#include "times.h"

#define HOURS_PER_WEEK (7 * HOURS_PER_DAY)
#define HOURS_SINCE_MONDAY (3 * HOURS_PER_DAY) /* when 1970 began */

int64_t history_shift_hours(int64_t step_hours)
{
    return step_hours % HOURS_PER_WEEK == 0 ? HOURS_SINCE_MONDAY : 0;
}

struct interval {
    int64_t place; /* its number, negated if the newest come first */
    int64_t runs_begun, runs_ended;
    struct figures figures;
};

struct intervals {
    int64_t step_hours, shift_hours, sign;
    struct interval *items; /* in order */
    size_t count;
};

static size_t first_from(const struct intervals *page, int64_t place)
{
    size_t low = 0, high = page->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (page->items[middle].place < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t place_at(const struct intervals *page, int64_t time_ns)
{
    return page->sign * ((time_ns / HOUR_NS + page->shift_hours) / page->step_hours);
}

/* Each row has a run's id, first_ns, last_ns, run, commit, branch, is-baseline flag and team. */
static void select_runs(const struct selection *selection, struct statement *sql)
{
    statement_add(
        sql,
        "SELECT runs.id, first_ns, last_ns, run, commit_id, branch, " IS_BASELINE
        ", team FROM kernel_runs CROSS JOIN runs WHERE kernel_id = ? AND runs.id = run_id",
        VALUES(selection->kernel_id));
    selection_filter_runs(selection, sql);
}

static void count_runs(const struct selection *selection, struct intervals *page)
{
    bool looks_inside = selection->method != ANY || selection->host_id != ANY ||
                        selection->driver_id != ANY || selection->filter->texts[FILTER_GPU_UUID];
    struct statement sql = {0};
    select_runs(selection, &sql);
    for (struct rows *runs = statement_run(selection->reader, &sql); rows_next(runs);) {
        size_t begin =
            first_from(page, place_at(page, column_integer(runs, page->sign > 0 ? 1 : 2)));
        size_t end =
            first_from(page, place_at(page, column_integer(runs, page->sign > 0 ? 2 : 1)) + 1);
        if (begin >= end ||
            (looks_inside &&
             !selection_total_of(selection, OF_RUN, column_integer(runs, 0)).figures.launches))
            continue;
        page->items[begin].runs_begun++;
        page->items[end - 1].runs_ended++;
    }
}

/* `selection` is a copy, to be narrowed to what follows the cursor. */
static void fill(struct intervals *page, struct selection selection, const struct list *list)
{
    int64_t after_hour = list->after.keys[0];
    if (selection.coarsest > LEVEL_HOUR)
        selection.coarsest = page->step_hours % HOURS_PER_DAY == 0 ? LEVEL_DAY : LEVEL_HOUR;
    if (list->after.is_set && (after_hour < -HOURS_SINCE_MONDAY || after_hour >= END_OF_HOURS))
        return;
    if (list->after.is_set && page->sign < 0 && after_hour < selection.end_hour)
        selection.end_hour = after_hour;
    if (list->after.is_set && page->sign > 0 &&
        after_hour + page->step_hours > selection.first_hour)
        selection.first_hour = after_hour + page->step_hours;
    selection.preferred = OF_FLEET;
    struct statement sql = {0};
    statement_add(&sql, "SELECT ? * ((r.hour + ?) / ?),",
                  VALUES(page->sign, page->shift_hours, page->step_hours));
    selection_add_sums(&selection, &sql);
    statement_add(&sql, " GROUP BY 1 ORDER BY 1 LIMIT ?", VALUES(list->limit + 1));
    for (struct rows *rows = statement_run(selection.reader, &sql); rows_next(rows);)
        page->items[page->count++] = (struct interval){.place = column_integer(rows, 0),
                                                       .figures = column_total(rows, 1).figures};
}

static void list_intervals(const struct selection *selection, struct history_order order,
                           struct list *list, point_visitor *visit)
{
    struct intervals page = {order.step_hours, history_shift_hours(order.step_hours),
                             order.newest_first ? -1 : 1,
                             .items = malloc((list->limit + 1) * sizeof *page.items)};
    if (!database_require_memory(selection->reader, page.items))
        return;
    fill(&page, *selection, list);
    if (selection->kernel_id && page.count > 0)
        count_runs(selection, &page);
    int64_t run_count = 0;
    for (const struct interval *each = page.items; each < page.items + page.count; each++) {
        int64_t hour = page.sign * each->place * page.step_hours - page.shift_hours;
        run_count += each->runs_begun;
        struct point point = {.time_ns = hour > 0 ? hour * HOUR_NS : 0,
                              .run_count = run_count,
                              .figures = each->figures};
        if (list_take(list, PLACE(hour)))
            visit(list->context, &point);
        run_count -= each->runs_ended;
    }
    free(page.items);
}

static void list_runs(const struct selection *selection, bool newest_first, struct list *list,
                      point_visitor *visit)
{
    struct statement sql = {0};
    select_runs(selection, &sql);
    if (list->after.is_set)
        statement_add(&sql,
                      newest_first ? " AND run_ns <= ? AND (run_ns, run, run_id) < (?, ?, ?)"
                                   : " AND run_ns >= ? AND (run_ns, run, run_id) > (?, ?, ?)",
                      VALUES(list->after.keys[0], list->after.keys[0], list->after.texts[0],
                             list->after.keys[1]));
    statement_add(&sql,
                  newest_first ? " ORDER BY run_ns DESC, run DESC, run_id DESC"
                               : " ORDER BY run_ns, run, run_id",
                  NULL);
    struct rows *runs = statement_walk(selection->reader, &sql);
    while (!list->next.is_set && rows_next(runs)) {
        struct point point = {
            .time_ns = column_integer(runs, 1),
            .run = column_text(runs, 3),
            .team = column_text(runs, 7),
            .commit = column_text(runs, 4),
            .branch = column_text(runs, 5),
            .is_baseline = column_integer(runs, 6),
            .run_count = 1,
            .figures = selection_total_of(selection, OF_RUN, column_integer(runs, 0)).figures,
        };
        if (point.figures.launches > 0 &&
            list_take(list, place_with_texts(PLACE(point.time_ns, column_integer(runs, 0)),
                                             point.run, NULL)))
            visit(list->context, &point);
    }
}

enum store_status query_history(struct view *view, int64_t kernel_id, struct history_order order,
                                struct list *list, point_visitor *visit, struct failure *failure)
{
    struct selection selection;
    selection_open(&selection, view, &list->filter);
    if (!selection_keep_kernel(&selection, kernel_id, failure))
        return STORE_NOT_FOUND;
    if (order.step_hours > 0)
        list_intervals(&selection, order, list, visit);
    else
        list_runs(&selection, order.newest_first, list, visit);
    return STORE_OK;
}

void query_timeline(struct view *view, struct history_order order, struct list *list,
                    point_visitor *visit)
{
    struct selection selection;
    selection_open(&selection, view, &list->filter);
    list_intervals(&selection, order, list, visit);
}
