/* bankwatch gpus: the fleet's GPUs, or a run's. */
#include <math.h>
#include <stdlib.h>

#include "cells.h"
#include "command.h"
#include "http_url.h"
#include "map.h"
#include "query.h"
#include "slowdown.h"
#include "text.h"

/* UUIDs are never cut, as people copy them. */
static const struct table_column columns[] = {
    {"HOST", "host", cell_text, .max_columns = 24},
    {"RANK", "rank", cell_count, .traits = TABLE_RIGHT},
    {"SLOWDOWN", "slowdown", cell_signed_share, .traits = TABLE_RIGHT},
    {"SLOW RUNS", "slow_runs", cell_count, .traits = TABLE_RIGHT},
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
        text_append_printable(text, api_text(reason, "code", ""));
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

static void append_table(struct query *query, const cJSON *gpus, bool has_more)
{
    api_describe_filters(&query->output, query->settings);
    table_append(&query->output, columns, COUNT_OF(columns), gpus);
    append_reasons(&query->output, gpus);
    if (has_more)
        buffer_append_text(&query->output, "\nthere are more: raise --limit, or give a filter\n");
}

/* The whole of a run's list. */
struct ranks {
    cJSON **items;
    size_t capacity;
    int count, compared, stragglers;
};

/* Those that cannot be told come last, by rank. */
static int slowest_first(const void *left, const void *right)
{
    const cJSON *a = *(cJSON *const *)left, *b = *(cJSON *const *)right;
    int order = ORDER_OF(fmax(api_number(b, "slowdown"), -1), fmax(api_number(a, "slowdown"), -1));
    return order ? order
                 : ORDER_OF(fmax(api_number(a, "rank"), -1), fmax(api_number(b, "rank"), -1));
}

static bool take_page(struct ranks *ranks, cJSON *items)
{
    while (items->child && array_reserve(&ranks->items, &ranks->capacity, (size_t)ranks->count + 1,
                                         sizeof(cJSON *))) {
        cJSON *gpu = ranks->items[ranks->count++] = cJSON_DetachItemViaPointer(items, items->child);
        ranks->compared += !isnan(api_number(gpu, "slowdown"));
        ranks->stragglers += cJSON_IsTrue(api_member(gpu, "straggler"));
    }
    return !items->child;
}

static void append_verdict(struct buffer *text, const struct ranks *ranks)
{
    if (ranks->compared == 0)
        buffer_format(text, "%d GPU%s, none compared", ranks->count, ranks->count == 1 ? "" : "s");
    else
        buffer_format(
            text, "%d straggler%s, %.0f%% or more slower than the rest, among %d GPU%s compared",
            ranks->stragglers, ranks->stragglers == 1 ? "" : "s", STRAGGLER_SLOWDOWN * 100,
            ranks->compared, ranks->compared == 1 ? "" : "s");
    if (ranks->compared < ranks->count)
        buffer_format(text, "\n%d with too few stored launches like another GPU's to tell",
                      ranks->count - ranks->compared);
    buffer_append_text(text, "\n");
}

/* The API's order is by UUID, so the straggler may be on any page. */
static bool answer_for_run(struct query *query)
{
    struct ranks ranks = {0};
    cJSON *slowest = cJSON_CreateArray();
    int limit = (int)settings_count(query->settings, SETTING_LIMIT);
    bool is_fetched = slowest || FAIL(&query->failure, "out of memory");
    for (const char *cursor = ""; is_fetched && cursor; cursor = query_next(query)) {
        query_start(query, "gpus");
        api_add_filters(&query->path, query->settings);
        http_url_add_parameter(&query->path, "cursor", *cursor ? cursor : NULL);
        api_add_largest_limit(&query->path);
        is_fetched = query_list(query) && (take_page(&ranks, query_items(query)) ||
                                           FAIL(&query->failure, "out of memory"));
    }
    if (ranks.items)
        qsort(ranks.items, (size_t)ranks.count, sizeof(cJSON *), slowest_first);
    for (int i = 0; ranks.items && i < ranks.count; i++)
        if (i >= limit || !cJSON_AddItemToArray(slowest, ranks.items[i]))
            cJSON_Delete(ranks.items[i]);
    if (is_fetched) {
        append_verdict(&query->output, &ranks);
        append_table(query, slowest, ranks.count > limit);
    }
    cJSON_Delete(slowest);
    free(ranks.items);
    return is_fetched;
}

static bool answer(struct query *query)
{
    if (query->settings->given[SETTING_ONLY_RUN] && !settings_is_on(query->settings, SETTING_JSON))
        return answer_for_run(query);
    if (!query_filtered_list(query, "gpus"))
        return false;
    if (query_answers_in_json(query))
        return true;
    int count = cJSON_GetArraySize(query_items(query));
    buffer_format(&query->output, "%s%d GPU%s\n", query_next(query) ? "the first " : "", count,
                  count == 1 ? "" : "s");
    append_table(query, query_items(query), query_next(query) != NULL);
    return true;
}

int gpus_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
