#include "query_report.h"

#include <stdlib.h>

#include "times.h"

struct period_sum {
    struct group_sum sum;
    int64_t regressions, open_regressions;
};

/* A regression counts with its first run, and on each host or driver that this had then. */
static struct rows *list_regressions(const struct selection *selection, struct group_by by)
{
    const char *const *texts = selection->filter->texts;
    bool needs_sources = by.grouping == BY_HOST || by.grouping == BY_DRIVER ||
                         by.grouping == BY_GPU_MODEL || texts[FILTER_HOST] ||
                         texts[FILTER_DRIVER] || texts[FILTER_GPU_UUID] ||
                         texts[FILTER_GPU_MODEL] || texts[FILTER_METHOD];
    struct statement sql = {0};
    statement_add(&sql, "SELECT DISTINCT found.id, state = 'open', ", NULL);
    group_by_add_name(by, &sql);
    statement_add(&sql, " FROM regressions AS found CROSS JOIN series CROSS JOIN runs", NULL);
    statement_add(&sql, needs_sources ? " CROSS JOIN gpu_hours AS r" : "", NULL);
    statement_add(&sql,
                  " WHERE began_ns >= ? AND began_ns < ? AND state <> 'withdrawn'"
                  " AND (SELECT part_of FROM regression_details WHERE id = found.id) ISNULL"
                  " AND series.id = series_id AND runs.id = first_run_id",
                  VALUES(selection->first_hour * HOUR_NS, selection->end_hour * HOUR_NS));
    selection_filter_runs(selection, &sql);
    if (texts[FILTER_NAME_PART])
        statement_add(&sql,
                      " AND holds_text(coalesce((SELECT name FROM kernels"
                      " WHERE id = found.kernel_id), ''), ?)",
                      VALUES(texts[FILTER_NAME_PART]));
    if (needs_sources) {
        statement_add(
            &sql,
            " AND r.run_id = runs.id AND r.hour BETWEEN first_hour AND first_hour + 1"
            " AND r.model_id = (SELECT id FROM gpu_models WHERE gpu_model = series.gpu_model)",
            NULL);
        selection_filter_sources(selection, &sql);
    }
    statement_add(&sql, " ORDER BY 1", NULL);
    return statement_run(selection->reader, &sql);
}

/* Returns the period's total. */
static struct report_period add_period(struct group_sums *groups, const struct selection *selection)
{
    struct report_period all = {.figures = figures_empty()};
    struct period_sum *each;
    group_sums_add(groups, *selection);
    MAP_FOR_EACH (each, &groups->sums)
        figures_add(&all.figures, &each->sum.total.figures);
    selection_add_unmeasured(selection, &all.figures);
    int64_t latest_id = 0;
    for (struct rows *rows = list_regressions(selection, groups->by);
         rows_next(rows) &&
         (each = (struct period_sum *)group_sums_at(groups, column_text(rows, 2), 0));) {
        bool is_new = column_integer(rows, 0) != latest_id, is_open = column_integer(rows, 1);
        latest_id = column_integer(rows, 0);
        each->regressions++;
        each->open_regressions += is_open;
        all.regressions += is_new;
        all.open_regressions += is_new && is_open;
    }
    return all;
}

struct paging {
    struct report *report;
    struct group_sums *before;
};

static struct report_period period_of(const struct group_sum *sum)
{
    const struct period_sum *period = (const struct period_sum *)sum;
    return (struct report_period){sum->total.figures, period->regressions,
                                  period->open_regressions};
}

static void add_row(void *context, const struct group_sum *now)
{
    const struct paging *paging = context;
    const struct group_sum *before = group_sums_at(paging->before, now->name, 0);
    if (before)
        paging->report->rows[paging->report->count++] =
            (struct report_row){before->name, period_of(now), period_of(before)};
}

static int64_t find_history_start(struct view *view)
{
    struct statement sql = {0};
    statement_add(&sql, "SELECT min(first_ns) FROM runs WHERE 1 = 1", NULL);
    view_filter_teams(view, &sql, "team");
    struct rows *row = statement_run(view->reader, &sql);
    return rows_next(row) ? column_count(row, 0) : NOT_MEASURED;
}

void query_report(struct view *view, struct group_by group_by, struct list *list,
                  struct report *report)
{
    struct selection current;
    struct filter filter = list->filter;
    selection_open(&current, view, &filter);
    if (current.first_hour >= current.end_hour && filter.since_ns < INT64_MAX - HOUR_NS) {
        filter.since_ns -= filter.since_ns % HOUR_NS; /* a period has at least one hour */
        filter.until_ns = filter.since_ns + HOUR_NS;
        selection_open(&current, view, &filter);
    }
    if (current.end_hour > INT64_MAX / HOUR_NS)
        current.end_hour = INT64_MAX / HOUR_NS;
    if (current.first_hour > current.end_hour)
        current.first_hour = current.end_hour;
    struct selection previous = current;
    int64_t hours = current.end_hour - current.first_hour;
    previous.end_hour = current.first_hour;
    previous.first_hour = current.first_hour > hours ? current.first_hour - hours : 0;
    *report = (struct report){previous.first_hour * HOUR_NS, current.first_hour * HOUR_NS,
                              current.end_hour * HOUR_NS, find_history_start(view),
                              .rows = calloc(list->limit, sizeof *report->rows)};

    struct group_sums now = {group_by, 0, sizeof(struct period_sum), .reader = view->reader};
    struct group_sums before = now;
    report->total.now = add_period(&now, &current);
    report->total.before = add_period(&before, &previous);
    const struct group_sum *each;
    MAP_FOR_EACH (each, &before.sums)
        group_sums_at(&now, each->name, 0);
    list->context = &(struct paging){report, &before};
    if (database_require_memory(view->reader, report->rows))
        group_sums_visit(&now, list, add_row);
    list->context = NULL;
    report->texts = before.sums;
    map_free(&now.sums);
}

void report_free(struct report *report)
{
    free(report->rows);
    map_free(&report->texts);
}
