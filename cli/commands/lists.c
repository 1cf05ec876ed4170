/* bankwatch runs and bankwatch workloads. */
#include "cells.h"
#include "command.h"
#include "kernel_table.h"
#include "query.h"

static void cell_item_count(struct buffer *cell, const cJSON *row, const char *name)
{
    int count = cJSON_GetArraySize(api_member(row, name));
    if (count > 0)
        buffer_format(cell, "%d", count);
}

/* Run ids, and the names in the list of workloads, are never cut, as people copy them. */
static const struct table_column run_columns[] = {
    {"BEGAN", "time", .cell = cell_time},
    {"GPU TIME", "gpu_seconds", cell_seconds, .traits = TABLE_RIGHT},
    {"SHARE", "lost_share", cell_share_at_most, .traits = TABLE_RIGHT},
    {"MEASURED", "measured_share", cell_share_at_least, .traits = TABLE_RIGHT},
    {"PROBLEMS", "problems", cell_item_count, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"COMMIT", "commit", cell_commit, TABLE_SPARE, .max_columns = 16},
    {"BRANCH", "branch", cell_text, TABLE_SHARED | TABLE_SPARE, .max_columns = 16},
    {"USER", "user", cell_text, TABLE_SHARED | TABLE_SPARE, .max_columns = 16},
    {"TEAM", "team", cell_text, TABLE_SHARED | TABLE_SPARE, .max_columns = 16},
    {"WORKLOAD", "workload", cell_text, TABLE_SHARED, .max_columns = 24},
    {"RUN", "id", .cell = cell_text},
};

static const struct table_column workload_columns[] = {
    {"GPU TIME", "gpu_seconds", cell_seconds, .traits = TABLE_RIGHT},
    {"LOST", "lost_seconds", cell_seconds_at_most, .traits = TABLE_RIGHT},
    {"SHARE", "lost_share", cell_share_at_most, .traits = TABLE_RIGHT},
    {"MEASURED", "measured_share", cell_share_at_least, .traits = TABLE_RIGHT},
    {"DEGREE", "degree", cell_degree, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"LAST SEEN", "last_seen", cell_time, .traits = TABLE_SPARE},
    {"WORKLOAD", "workload", .cell = cell_text},
};

static bool answer_runs(struct query *query)
{
    if (!query_filtered_list(query, "runs"))
        return false;
    if (query_answers_in_json(query))
        return true;
    int count = cJSON_GetArraySize(query_items(query));
    buffer_format(&query->output, "%s%d run%s\n", query_next(query) ? "the latest " : "", count,
                  count == 1 ? "" : "s");
    api_describe_filters(&query->output, query->settings);
    table_append(&query->output, run_columns, COUNT_OF(run_columns), query_items(query));
    if (query_next(query))
        buffer_append_text(&query->output, "\nthere are more: raise --limit, or use --until\n");
    return true;
}

static bool answer_workloads(struct query *query)
{
    if (!query_filtered_list(query, "workloads"))
        return false;
    if (query_answers_in_json(query))
        return true;
    kernel_table_append_verdict(&query->output,
                                api_figures(api_member(query->reply.json, "total")));
    api_describe_filters(&query->output, query->settings);
    table_append(&query->output, workload_columns, COUNT_OF(workload_columns), query_items(query));
    if (query_next(query))
        buffer_append_text(&query->output, "\nthere are more: raise --limit\n");
    return true;
}

int runs_command(const struct settings *settings)
{
    return query_command(settings, answer_runs);
}

int workloads_command(const struct settings *settings)
{
    return query_command(settings, answer_workloads);
}
