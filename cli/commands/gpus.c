/* bankwatch gpus: the fleet's GPUs, or a run's. */
#include "cells.h"
#include "command.h"
#include "map.h"
#include "query.h"
#include "text.h"

/* UUIDs are never cut, as people copy them. */
static const struct table_column columns[] = {
    {"HOST", "host", cell_text, .max_columns = 24},
    {"RANK", "rank", cell_count, .traits = TABLE_RIGHT},
    {"STATUS", "status", cell_text, .traits = TABLE_SHARED},
    {"GPU TIME", "gpu_seconds", cell_seconds, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"SHARE", "lost_share", cell_share_at_most, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"WORKLOAD", "workload", cell_text, TABLE_SHARED | TABLE_SPARE, .max_columns = 16},
    {"MODEL", "gpu_model", cell_text, TABLE_SHARED | TABLE_SPARE, .max_columns = 16},
    {"RUN", "run", cell_text, .traits = TABLE_SHARED | TABLE_SPARE},
    {"UUID", "gpu_uuid", .cell = cell_text},
};

/* Each cause once, with the first GPU that has it. */
static void append_reasons(struct buffer *text, const cJSON *gpus)
{
    struct map told = {0};
    for (const cJSON *gpu = gpus->child; gpu; gpu = gpu->next) {
        const cJSON *reason = api_member(gpu, "reason");
        const char *cause = api_text(reason, "cause", NULL);
        bool is_new = false;
        text->failed |= cause && !map_add(&told, MAP_TEXT(cause), 1, &is_new);
        if (!is_new)
            continue;
        buffer_append_text(text, "\n");
        text_append_printable(text, api_text(gpu, "status", ""));
        buffer_append_text(text, ", as on ");
        text_append_printable(text, api_text(gpu, "host", "a host without a name"));
        buffer_append_text(text, ": ");
        text_append_printable(text, cause);
        buffer_append_text(text, "\n  fix: ");
        text_append_printable(text, api_text(reason, "fix", ""));
        buffer_append_text(text, "\n");
    }
    map_free(&told);
}

static bool answer(struct query *query)
{
    if (!query_filtered_list(query, "gpus"))
        return false;
    if (query_answers_in_json(query))
        return true;
    int count = cJSON_GetArraySize(query_items(query));
    buffer_format(&query->output, "%s%d GPU%s\n", query_next(query) ? "the first " : "", count,
                  count == 1 ? "" : "s");
    api_describe_filters(&query->output, query->settings);
    table_append(&query->output, columns, COUNT_OF(columns), query_items(query));
    append_reasons(&query->output, query_items(query));
    if (query_next(query))
        buffer_append_text(&query->output, "\nthere are more: raise --limit, or give a filter\n");
    return true;
}

int gpus_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
