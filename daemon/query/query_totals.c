#include "query_totals.h"

#include "query_history.h"

#define MAX_INTERVALS_AT_ONCE 32

/* Goes on from the cursor, ever more intervals at a time, until the page is full. */
static void add_intervals(struct group_sums *groups, const struct selection *selection,
                          const struct list *list)
{
    struct rows *row =
        database_row(groups->reader,
                     "SELECT min(hour), max(hour) + 1 FROM rollups WHERE subject = 2"
                     " AND level IN (0, 1) AND owner = 0 AND hour >= ?1 AND hour < ?2",
                     VALUES(selection->first_hour, selection->end_hour));
    int64_t first = row ? column_integer(row, 0) : 0, end = row ? column_integer(row, 1) : 0;
    int64_t step = groups->step_hours, shift = history_shift_hours(step);
    struct selection part = *selection;
    part.end_hour = list->after.is_set && list->after.keys[0] > first ? list->after.keys[0] : first;
    for (int64_t width = 1; part.end_hour < end && !database_has_failed(groups->reader) &&
                            group_sums_count_after(groups, list) <= list->limit;
         width *= width < MAX_INTERVALS_AT_ONCE ? 2 : 1) {
        part.first_hour = part.end_hour;
        part.end_hour = ((part.first_hour + shift) / step + width) * step - shift;
        if (part.end_hour > selection->end_hour)
            part.end_hour = selection->end_hour;
        group_sums_add(groups, part);
    }
}

struct figures query_totals(struct view *view, struct group_by group_by, int64_t step_hours,
                            struct list *list, group_visitor *visit)
{
    struct selection selection;
    selection_open(&selection, view, &list->filter);
    struct group_sums groups = {group_by, step_hours, sizeof(struct group_sum),
                                .reader = view->reader};
    struct figures all = figures_empty();
    if (step_hours > 0) {
        add_intervals(&groups, &selection, list);
        all = selection_total(&selection).figures;
    } else {
        const struct group_sum *sum;
        group_sums_add(&groups, selection);
        MAP_FOR_EACH (sum, &groups.sums)
            figures_add(&all, &sum->total.figures);
    }
    selection_add_unmeasured(&selection, &all);
    group_sums_visit(&groups, list, visit);
    map_free(&groups.sums);
    return all;
}
