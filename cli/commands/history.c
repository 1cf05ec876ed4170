/* bankwatch history: one kernel, run by run. */
#include <string.h>

#include "cells.h"
#include "command.h"
#include "http_url.h"
#include "kernel_table.h"
#include "query.h"
#include "short_names.h"
#include "text.h"

#define CANDIDATES_SHOWN 30

static const struct table_column candidate_columns[] = {
    {"ID", "id", .cell = cell_text},
    {"WORKLOAD", "workload", cell_text, TABLE_SHARED, .max_columns = 24},
    {"GPU", "gpu_model", cell_text, TABLE_SHARED, .max_columns = 24},
    {"KERNEL", "name", cell_text, .traits = TABLE_KERNEL},
};

/* Run ids are never cut, as people copy them. */
static const struct table_column history_columns[] = {
    {"TIME", "time", .cell = cell_time},
    {"DEGREE", "degree", cell_degree, .traits = TABLE_RIGHT},
    {"PER LAUNCH", "duration_ns", cell_per_launch, .traits = TABLE_RIGHT},
    {"LOST", "lost_seconds", cell_seconds_at_most, .traits = TABLE_RIGHT},
    {"SHARE", "lost_share", cell_share_at_most, .traits = TABLE_RIGHT},
    {"LAUNCHES", "launches", cell_count, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"COMMIT", "commit", cell_commit, .max_columns = 16},
    {"BRANCH", "branch", cell_text, TABLE_SHARED, .max_columns = 16},
    {"RUN", "run", .cell = cell_text},
};

/* These choose the kernel; the other filters choose among its runs. */
static const enum setting kernel_filters[] = {SETTING_ONLY_WORKLOAD, SETTING_ONLY_GPU_MODEL};

static void start_at_kernel(struct query *query, const char *id)
{
    query_start(query, "kernels/");
    http_url_append_escaped(&query->path, id);
}

/* Whether `wanted` is all of the name, or all of the function's name in it. */
static bool is_whole_name(const char *name, const char *wanted)
{
    const char *end = name + strcspn(name, "<");
    for (const char *found = name; (found = strstr(found, wanted)) && found < end; found++)
        if ((found == name || strchr(" :", found[-1])) && strchr("<(", found[strlen(wanted)]))
            return true;
    return false;
}

/* Picks the only candidate. Of several, picks the only one that has exactly that name: "transpose"
 * rather than "transpose_padded". */
static cJSON *choose(const struct query *query, const char *wanted)
{
    cJSON *items = query_items(query), *chosen = NULL;
    if (query_next(query))
        return NULL;
    if (cJSON_GetArraySize(items) == 1)
        return items->child;
    for (cJSON *item = items->child; item; item = item->next) {
        if (!is_whole_name(api_text(item, "name", ""), wanted))
            continue;
        if (chosen)
            return NULL;
        chosen = item;
    }
    return chosen;
}

static void list_candidates(struct query *query, const char *wanted)
{
    cJSON *items = query_items(query);
    int count = cJSON_GetArraySize(items);
    if (count == 0) {
        failure_set(&query->failure,
                    "no kernel has \"%.200s\" as its id or in its name; see "
                    "bankwatch top",
                    wanted);
        api_describe_filters(&query->details, query->settings);
        return;
    }
    failure_set(&query->failure,
                "%s%d kernels have \"%.200s\" in their name; give an id, more of "
                "the name, --workload or --gpu-model",
                query_next(query) ? "over " : "", count, wanted);
    for (int extra = count - CANDIDATES_SHOWN; extra > 0; extra--)
        cJSON_DeleteItemFromArray(items, CANDIDATES_SHOWN);
    table_append(&query->details, candidate_columns, COUNT_OF(candidate_columns), items);
    if (count > CANDIDATES_SHOWN)
        buffer_format(&query->details, "\nthese are the %d costliest\n", CANDIDATES_SHOWN);
}

/* The result lies in the query's reply. */
static const cJSON *find_kernel(struct query *query, const char *wanted)
{
    start_at_kernel(query, wanted);
    if (api_get(query->client, &query->path, &query->reply, &query->failure) &&
        api_text(query->reply.json, "id", NULL))
        return query->reply.json;
    /* If the daemon did not answer at all, a search by name would fail too. */
    if (query->reply.http.status == 0)
        return NULL;

    query_start(query, "kernels");
    http_url_add_parameter(&query->path, "q", wanted);
    for (size_t i = 0; i < COUNT_OF(kernel_filters); i++)
        http_url_add_parameter(&query->path, setting_parameter(kernel_filters[i]),
                               query->settings->given[kernel_filters[i]]);
    api_add_largest_limit(&query->path);
    if (!query_list(query))
        return NULL;
    const cJSON *kernel = choose(query, wanted);
    if (!kernel)
        list_candidates(query, wanted);
    return kernel;
}

static void append_title(struct buffer *title, const cJSON *kernel)
{
    const char *name = api_text(kernel, "name", "");
    struct buffer *short_name = short_names_of_kernels(&name, 1, TABLE_COLUMNS);
    if (short_name)
        buffer_format(title, "%s\nkernel ", buffer_text(short_name));
    else
        title->failed = true;
    text_append_printable(title, api_text(kernel, "id", ""));
    buffer_append_text(title, " of workload ");
    text_append_printable(title, api_text(kernel, "workload", ""));
    buffer_append_text(title, " on ");
    text_append_printable(title, api_text(kernel, "gpu_model", ""));
    buffer_append_text(title, "\n");
    short_names_free(short_name, 1);
}

static void reverse(cJSON *items)
{
    for (cJSON *first = items->child; first && first->next;)
        cJSON_InsertItemInArray(items, 0, cJSON_DetachItemViaPointer(items, first->next));
}

/* Without --order, the table has the latest rows and reads downwards in time. */
static void append_history(struct query *query, const struct buffer *title)
{
    struct buffer *output = &query->output;
    const char *order = query->settings->given[SETTING_ORDER];
    cJSON *items = query_items(query);
    if (!order)
        reverse(items);
    bool newest_first = order && strcmp(order, "desc") == 0;
    const cJSON *latest =
        cJSON_GetArrayItem(items, newest_first ? 0 : cJSON_GetArraySize(items) - 1);
    buffer_append_text(output, latest ? "latest: " : "");
    kernel_table_append_verdict(output, api_figures(latest));
    api_describe_filters(output, query->settings);
    buffer_format(output, "\n%s", buffer_text(title));
    output->failed |= title->failed;
    table_append(output, history_columns, COUNT_OF(history_columns), items);
    if (query_next(query))
        buffer_format(output, "\nthere are %s rows: raise --limit\n",
                      order && !newest_first ? "later" : "earlier");
}

static bool fetch_history(struct query *query, const char *id)
{
    struct settings run_filters = *query->settings;
    for (size_t i = 0; i < COUNT_OF(kernel_filters); i++)
        run_filters.given[kernel_filters[i]] = NULL;
    if (!run_filters.given[SETTING_ORDER] && !settings_is_on(&run_filters, SETTING_JSON))
        run_filters.given[SETTING_ORDER] = "desc";
    start_at_kernel(query, id);
    buffer_append_text(&query->path, "/history");
    api_add_filters(&query->path, &run_filters);
    api_add_limit(&query->path, &run_filters);
    return query_list(query);
}

static bool answer(struct query *query)
{
    const char *wanted = query->settings->operands[0];
    if (!*wanted)
        return FAIL(&query->failure, "KERNEL is empty; give an id or a part of a name");
    const cJSON *kernel = find_kernel(query, wanted);
    if (!kernel)
        return false;
    struct buffer title = {0};
    append_title(&title, kernel);
    bool fetched = fetch_history(query, api_text(kernel, "id", ""));
    if (fetched && !query_answers_in_json(query))
        append_history(query, &title);
    buffer_free(&title);
    return fetched;
}

int history_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
