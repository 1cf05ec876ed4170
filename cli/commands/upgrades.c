/* bankwatch upgrades: what another version of a library or of the driver did. */
#include "cells.h"
#include "command.h"
#include "query.h"

static const struct table_column columns[] = {
    {"WHAT", "name", cell_text, .max_columns = 12},
    {"FROM", "before", cell_text, .max_columns = 16},
    {"TO", "after", cell_text, .max_columns = 16},
    {"CHANGE", "change", cell_signed_share, .traits = TABLE_RIGHT},
    {"PAIRS", "comparisons", cell_count, .traits = TABLE_RIGHT},
    {"SAME COMMIT", "at_same_commit", cell_count, .traits = TABLE_RIGHT},
    {"TEAM", "team", cell_text, TABLE_SHARED, .max_columns = 12},
    {"WORKLOAD", "workload", cell_text, .max_columns = 24},
    {"GPU", "gpu_model", cell_text, TABLE_SHARED | TABLE_SPARE, .max_columns = 16},
    {"RUN", "head", cell_text, .traits = TABLE_SPARE},
};

static bool answer(struct query *query)
{
    if (!query_filtered_list(query, "upgrades"))
        return false;
    if (query_answers_in_json(query))
        return true;
    if (!query_items(query)->child)
        buffer_append_text(&query->output,
                           "no version has changed between runs whose time could be compared\n");
    api_describe_filters(&query->output, query->settings);
    table_append(&query->output, columns, COUNT_OF(columns), query_items(query));
    if (query_next(query))
        buffer_append_text(&query->output, "\nthere are more: raise --limit, or give a filter\n");
    return true;
}

int upgrades_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
