/* bankwatch top: the kernels that lose the most GPU time to conflicts, or take the most. */
#include <string.h>

#include "command.h"
#include "http_url.h"
#include "kernel_table.h"
#include "problems.h"
#include "query.h"

/* Limits how far to search for rows, as a fleet may have very many kernels without conflicts. */
#define MAX_PAGES 20

static bool fetch_page(struct query *query, const char *cursor)
{
    query_start(query, "kernels");
    api_add_filters(&query->path, query->settings);
    http_url_add_parameter(&query->path, "cursor", cursor);
    api_add_largest_limit(&query->path);
    return query_list(query);
}

/* Clean kernels take no row, so filling the table may take several pages. */
static bool fill_table(struct query *query, struct kernel_table *table)
{
    for (int pages = 1;; pages++) {
        kernel_table_add(table, query_items(query));
        table->is_partial = query_next(query) != NULL;
        if (!table->is_partial || table->row_count == table->limit || pages == MAX_PAGES)
            return true;
        if (!fetch_page(query, query_next(query)))
            return false;
    }
}

/* With --run, the problems of that run. Several workloads may have a run of that id. */
static bool fetch_problems(struct query *query, cJSON *problems)
{
    const char *id = settings_text(query->settings, SETTING_ONLY_RUN);
    if (!id)
        return true;
    query_start(query, "runs");
    http_url_add_parameter(&query->path, "run", id);
    http_url_add_parameter(&query->path, "workload",
                           settings_text(query->settings, SETTING_ONLY_WORKLOAD));
    http_url_add_parameter(&query->path, "team", settings_text(query->settings, SETTING_ONLY_TEAM));
    api_add_largest_limit(&query->path);
    if (!query_list(query))
        return false;
    const cJSON *run, *problem;
    cJSON_ArrayForEach(run, query_items(query))
    {
        cJSON_ArrayForEach(problem, api_member(run, "problems"))
        {
            if (!cJSON_AddItemToArray(problems, cJSON_Duplicate(problem, true)))
                return FAIL(&query->failure, "out of memory");
        }
    }
    return true;
}

static bool append_table(struct query *query, const cJSON *problems)
{
    const char *sort = query->settings->given[SETTING_SORT];
    bool is_by_time = sort && strcmp(sort, "gpu_time") == 0;
    if (!(is_by_time ? query_filtered_list(query, "kernels") : fetch_page(query, NULL)))
        return false;
    struct verdict_figures total = api_figures(api_member(query->reply.json, "total"));
    total.lacks_traffic = problems_lack_traffic(problems);
    kernel_table_append_verdict(&query->output, total);
    api_describe_filters(&query->output, query->settings);
    problems_append(&query->output, problems);
    if (is_by_time) {
        kernel_table_append_by_time(&query->output, query->reply.json);
        return true;
    }
    struct kernel_table table = {.limit = settings_count(query->settings, SETTING_LIMIT)};
    bool filled = fill_table(query, &table);
    kernel_table_append(&query->output, &table);
    kernel_table_free(&table);
    return filled;
}

static bool answer_with_table(struct query *query)
{
    cJSON *problems = cJSON_CreateArray();
    bool is_answered = fetch_problems(query, problems) && append_table(query, problems);
    cJSON_Delete(problems);
    return is_answered;
}

static bool answer_with_json(struct query *query)
{
    return query_filtered_list(query, "kernels") && query_answers_in_json(query);
}

int top_command(const struct settings *settings)
{
    bool wants_json = settings_is_on(settings, SETTING_JSON);
    return query_command(settings, wants_json ? answer_with_json : answer_with_table);
}
