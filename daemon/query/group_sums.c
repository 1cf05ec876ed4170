#include "group_sums.h"

#include <stdlib.h>

#include "hash.h"
#include "query_history.h"
#include "ranking.h"

#define LABEL_VALUE "(SELECT nullif(value, '') FROM run_labels WHERE run_id = runs.id AND name = ?)"

const char *const grouping_names[GROUPING_COUNT] = {
    [BY_WORKLOAD] = "workload", [BY_GPU_MODEL] = "gpu_model", [BY_HOST] = "host",
    [BY_TEAM] = "team",         [BY_USER] = "user",           [BY_CLUSTER] = "cluster",
    [BY_DRIVER] = "driver",     [BY_LABEL] = "label:",
};

/* What to group a run's rows by: either a text, or an id with the way to its text. */
static const struct {
    const char *column, *text_of_id;
} groupings[GROUPING_COUNT] = {
    [BY_WORKLOAD] = {"runs.workload_id", "SELECT workload FROM workloads AS named WHERE id = "},
    [BY_GPU_MODEL] = {"r.model_id", "SELECT gpu_model FROM gpu_models AS named WHERE id = "},
    [BY_HOST] = {"r.host_id", "SELECT host FROM hosts AS named WHERE id = "},
    [BY_TEAM] = {"nullif(runs.team, '')", NULL}, /* and so not in the slow order of its index */
    [BY_USER] = {"runs.user_name", NULL},
    [BY_CLUSTER] = {"runs.cluster", NULL},
    [BY_DRIVER] = {"r.driver_id", "SELECT driver FROM drivers AS named WHERE id = "},
    [BY_LABEL] = {LABEL_VALUE, NULL},
};

static void add_name(struct group_by by, const char *column, struct statement *sql)
{
    const char *text_of_id = groupings[by.grouping].text_of_id;
    statement_add(sql, "(", NULL);
    statement_add(sql, text_of_id ? text_of_id : "", NULL);
    statement_add(sql, column, VALUES(by.label));
    statement_add(sql, ")", NULL);
}

void group_by_add_name(struct group_by by, struct statement *sql)
{
    add_name(by, groupings[by.grouping].column, sql);
}

struct group_sum *group_sums_at(struct group_sums *groups, const char *name, int64_t hour)
{
    bool is_new;
    struct map_key key = {&hour, sizeof hour, name};
    struct group_sum *sum = map_add(&groups->sums, key, groups->item_bytes, &is_new);
    if (database_require_memory(groups->reader, sum) && is_new)
        *sum = (struct group_sum){name ? map_key_of(sum).text : NULL, hour,
                                  (int64_t)hash_text(HASH_START, name), total_empty()};
    return sum;
}

/* Points the selection at the coarsest rollups that tell the groups apart, and returns their
 * column. */
static const char *choose_rollups(const struct group_sums *groups, struct selection *selection)
{
    enum grouping grouping = groups->by.grouping;
    selection->is_by_run |= grouping >= BY_TEAM;
    if (grouping == BY_HOST)
        selection->is_by_run |= selection->workload_id != ANY || selection->name_count > 0;
    if (groups->step_hours > 0 && selection->coarsest > LEVEL_DAY)
        selection->coarsest = LEVEL_DAY;
    if (groups->step_hours % HOURS_PER_DAY != 0 || (grouping == BY_HOST && selection->is_by_run))
        selection->coarsest = LEVEL_HOUR;
    selection->preferred = grouping == BY_GPU_MODEL ? OF_FLEET
                           : grouping == BY_HOST    ? OF_HOST
                                                    : OF_WORKLOAD;
    if (selection->is_by_run || grouping == BY_GPU_MODEL)
        return groupings[grouping].column;
    return grouping == BY_HOST ? "hosts.id" : "workloads.id";
}

void group_sums_add(struct group_sums *groups, struct selection selection)
{
    const char *column = choose_rollups(groups, &selection);
    bool has_id = groupings[groups->by.grouping].text_of_id;
    int64_t step = groups->step_hours, shift = history_shift_hours(step);
    struct statement sql = {0};
    statement_add(&sql, "SELECT ", NULL);
    statement_add(&sql, column, VALUES(groups->by.label));
    statement_add(&sql, step ? ", (r.hour + ?) / ?, " : ", 0, ", VALUES(shift, step));
    if (has_id)
        add_name(groups->by, column, &sql);
    statement_add(&sql, has_id ? "," : "0,", NULL);
    selection_add_sums(&selection, &sql);
    statement_add(&sql, step ? " GROUP BY 1, 2" : " GROUP BY 1", NULL);
    for (struct rows *rows = statement_run(groups->reader, &sql); rows_next(rows);) {
        struct total total = column_total(rows, 3);
        struct group_sum *sum = group_sums_at(groups, column_text(rows, has_id ? 2 : 0),
                                              step ? column_integer(rows, 1) * step - shift : 0);
        if (sum && has_id)
            sum->id = column_integer(rows, 0);
        if (sum)
            total_add(&sum->total, &total);
    }
}

struct placed {
    int64_t keys[3]; /* rising */
    const struct group_sum *sum;
};

static struct placed place(const struct group_sum *sum, const struct list *list)
{
    return (struct placed){
        {sum->hour, -ranking_cost_of(sum->total.figures.seconds[ranking_estimate(list)]), sum->id},
        sum};
}

static int compare_keys(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    int at = a[0] != b[0] ? 0 : a[1] != b[1] ? 1 : 2;
    return (a[at] > b[at]) - (a[at] < b[at]);
}

static bool follows_cursor(const struct group_sum *sum, const struct list *list)
{
    struct placed placed = place(sum, list);
    return !list->after.is_set || compare_keys(placed.keys, list->after.keys) > 0;
}

size_t group_sums_count_after(const struct group_sums *groups, const struct list *list)
{
    size_t count = 0;
    const struct group_sum *sum;
    MAP_FOR_EACH (sum, &groups->sums)
        count += follows_cursor(sum, list);
    return count;
}

void group_sums_visit(const struct group_sums *groups, struct list *list, group_visitor *visit)
{
    struct placed *items = malloc((groups->sums.count + 1) * sizeof *items);
    if (!database_require_memory(groups->reader, items))
        return;
    size_t count = 0;
    const struct group_sum *sum;
    MAP_FOR_EACH (sum, &groups->sums)
        if (follows_cursor(sum, list))
            items[count++] = place(sum, list);
    qsort(items, count, sizeof *items, compare_keys);
    for (const struct placed *item = items; item < items + count; item++) {
        if (!list_take(list, PLACE(item->keys[0], item->keys[1], item->keys[2])))
            break;
        visit(list->context, item->sum);
    }
    free(items);
}
