/* bankwatch alerts: shows how delivery to each receiver is going, or sends them a test alert. */
#include <string.h>
#include <time.h>

#include "cells.h"
#include "command.h"
#include "query.h"
#include "times.h"

#define POLL_NS (100 * MILLISECOND_NS)

static const struct table_column columns[] = {
    {"TEAM", "team", .cell = cell_text},
    {"KIND", "kind", .cell = cell_text},
    {"SERVER", "server", .cell = cell_text},
    {"PENDING", "pending", cell_count, .traits = TABLE_RIGHT},
    {"LAST DELIVERY", "last_delivery", .cell = cell_time},
    {"ERROR", "error", .cell = cell_text},
};

/* Also sets the exit status. A receiver has answered once its test alert is no longer pending, or
 * once it has failed again since `at_first`. */
static bool all_have_answered(struct query *query, const cJSON *at_first)
{
    bool all = true;
    const cJSON *first = at_first ? at_first->child : NULL;
    query->status = STATUS_OK;
    for (const cJSON *now = query_items(query)->child; now; now = now->next) {
        if (api_number(now, "pending_tests") > 0) {
            query->status = STATUS_ERROR;
            all &=
                strcmp(api_text(now, "last_failure", ""), api_text(first, "last_failure", "")) != 0;
        }
        first = first ? first->next : NULL;
    }
    return all;
}

static bool send_test(struct query *query)
{
    int64_t until_ns = time_monotonic_ns() + settings_duration_ns(query->settings, SETTING_TIMEOUT);
    query_start(query, "alerts/test");
    api_add_filters(&query->path, query->settings);
    if (!query_post(query, &(struct buffer){0}))
        return false;
    cJSON *at_first = cJSON_DetachItemFromObject(query->reply.json, "items");
    query_start(query, "alerts");
    api_add_filters(&query->path, query->settings);
    bool is_listed;
    while ((is_listed = query_list(query)) && !all_have_answered(query, at_first) &&
           time_monotonic_ns() < until_ns)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    cJSON_Delete(at_first);
    return is_listed ||
           FAIL(&query->failure, "the test alert is queued, but its fate is unknown: %s",
                query->failure.message);
}

static bool answer(struct query *query)
{
    bool is_test = settings_is_on(query->settings, SETTING_TEST);
    query_start(query, "alerts");
    api_add_filters(&query->path, query->settings);
    if (!(is_test ? send_test(query) : query_list(query)))
        return false;
    if (query_answers_in_json(query))
        return true;
    int count = cJSON_GetArraySize(query_items(query));
    if (!is_test)
        buffer_format(&query->output, "%d receiver%s\n", count, count == 1 ? "" : "s");
    else if (query->status == STATUS_OK)
        buffer_append_text(&query->output, "every receiver took the test alert\n");
    else
        buffer_append_text(&query->output,
                           "not every receiver took the test alert; the daemon keeps trying\n");
    table_append(&query->output, columns, COUNT_OF(columns), query_items(query));
    return true;
}

int alerts_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
