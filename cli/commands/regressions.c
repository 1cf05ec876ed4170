/* bankwatch regressions: what got worse, and in which commit. */
#include <math.h>
#include <string.h>
#include <time.h>

#include "cells.h"
#include "command.h"
#include "http_url.h"
#include "query.h"
#include "times.h"

#define MAX_TRIES 15
#define RETRY_NS (100 * MILLISECOND_NS)

/* What `before` and `after` mean depends on the kind. */
static void cell_level(struct buffer *cell, const cJSON *row, const char *name)
{
    const char *kind = api_text(row, "kind", "");
    double level = api_number(row, name);
    if (strcmp(kind, "duration") == 0)
        cell_append_seconds(cell, level / 1e9);
    else if (strcmp(kind, "workload") == 0)
        verdict_append_at_most(cell, level);
    else if (strcmp(kind, "time") == 0)
        buffer_format(cell, "%.0f%%", 100 * level);
    else if (!isnan(level))
        buffer_format(cell, "%.2f", level);
}

static void cell_first_bad(struct buffer *cell, const cJSON *row, const char *name)
{
    if (api_text(row, name, NULL))
        cell_commit(cell, row, name);
    else if (api_text(row, "first_run", NULL))
        buffer_format(cell, "run %s", api_text(row, "first_run", ""));
}

static void cell_state(struct buffer *cell, const cJSON *row, const char *name)
{
    cell_text(cell, row, name);
    if (cJSON_IsTrue(api_member(row, "muted")))
        buffer_append_text(cell, " (muted)");
}

static const struct table_column columns[] = {
    {"ID", "id", .cell = cell_text},
    {"STATE", "state", .cell = cell_state},
    {"KIND", "kind", cell_text, .traits = TABLE_SHARED},
    {"BEFORE", "before", cell_level, .traits = TABLE_RIGHT},
    {"AFTER", "after", cell_level, .traits = TABLE_RIGHT},
    {"LAST GOOD", "last_good_commit", cell_commit, TABLE_SPARE, .max_columns = 16},
    {"FIRST BAD", "first_commit", cell_first_bad, .max_columns = 40},
    {"TEAM", "team", cell_text, TABLE_SHARED, .max_columns = 12},
    {"WORKLOAD", "workload", cell_text, TABLE_SHARED, .max_columns = 16},
    {"GPU", "gpu_model", cell_text, TABLE_SHARED | TABLE_SPARE, .max_columns = 16},
    {"KERNEL", "kernel", cell_text, .traits = TABLE_KERNEL},
};

static int count_open(const cJSON *items)
{
    int count = 0;
    for (const cJSON *item = items->child; item; item = item->next)
        count += strcmp(api_text(item, "state", ""), "open") == 0;
    return count;
}

/* An empty list could be taken for good news, so say if nothing was measured, as when a workload's
 * name is mistyped. */
static bool append_coverage(struct query *query)
{
    struct api_reply kernels = {0};
    query_start(query, "kernels?limit=1");
    http_url_add_parameter(&query->path, "workload", query->settings->given[SETTING_ONLY_WORKLOAD]);
    http_url_add_parameter(&query->path, "team", query->settings->given[SETTING_ONLY_TEAM]);
    bool fetched = api_get_list(query->client, &query->path, &kernels, &query->failure);
    struct verdict_figures total = api_figures(api_member(kernels.json, "total"));
    verdict_append_coverage(&query->output, &total);
    buffer_append_text(&query->output, "\n");
    api_reply_free(&kernels);
    return fetched;
}

/* Likewise, say if no run has been judged yet. */
static bool append_baseline(struct query *query)
{
    struct api_reply runs = {0};
    query_start(query, "runs?limit=100");
    http_url_add_parameter(&query->path, "workload", query->settings->given[SETTING_ONLY_WORKLOAD]);
    http_url_add_parameter(&query->path, "team", query->settings->given[SETTING_ONLY_TEAM]);
    bool fetched = api_get_list(query->client, &query->path, &runs, &query->failure);
    const cJSON *items = api_member(runs.json, "items");
    bool is_off = fetched && items->child;
    for (const cJSON *run = is_off ? items->child : NULL; run; run = run->next)
        is_off &= cJSON_IsFalse(api_member(run, "baseline"));
    if (is_off)
        buffer_append_text(&query->output, "the latest runs were not judged, as none is on a "
                                           "branch of serve --baseline-branches\n");
    api_reply_free(&runs);
    return fetched;
}

/* Waits for the daemon to judge what it has, so that a script which has just sent a run sees the
 * verdict. The wait is limited, as a busy daemon is always a little behind. */
static bool fetch_when_judged(struct query *query)
{
    for (int tries = 1; query_list(query); tries++) {
        if (tries == MAX_TRIES || !cJSON_IsFalse(api_member(query->reply.json, "up_to_date")))
            return true;
        nanosleep(&(struct timespec){.tv_nsec = RETRY_NS}, NULL);
    }
    return false;
}

static bool answer(struct query *query)
{
    query_start(query, "regressions");
    api_add_filters(&query->path, query->settings);
    api_add_limit(&query->path, query->settings);
    if (!fetch_when_judged(query))
        return false;
    const cJSON *items = query_items(query);
    int listed = cJSON_GetArraySize(items), open = count_open(items);
    query->status = open > 0 ? STATUS_REGRESSION : STATUS_OK;
    if (query_answers_in_json(query))
        return true;

    if (listed == 0)
        buffer_append_text(&query->output, "no regressions\n");
    else
        buffer_format(&query->output, "%d open regression%s among the %d listed\n", open,
                      open == 1 ? "" : "s", listed);
    if (!append_coverage(query) || (listed == 0 && !append_baseline(query)))
        return false;
    api_describe_filters(&query->output, query->settings);
    table_append(&query->output, columns, COUNT_OF(columns), items);
    if (query_next(query))
        buffer_append_text(&query->output,
                           "\nthere are more: raise --limit, or use --state open\n");
    return true;
}

int regressions_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
