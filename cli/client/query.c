#include "query.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "console.h"

int query_command(const struct settings *settings, bool (*answer)(struct query *query))
{
    struct query query = {.settings = settings, .status = STATUS_OK};
    if (settings_count(settings, SETTING_LIMIT) > API_MAX_LIMIT) {
        command_say("--limit must be at most %d", API_MAX_LIMIT);
        return STATUS_ERROR;
    }
    const char *sort = settings->given[SETTING_SORT];
    if (sort && strcmp(sort, "cost") != 0 && strcmp(sort, "gpu_time") != 0) {
        command_say("--sort must be cost or gpu_time, not \"%.100s\"", sort);
        return STATUS_ERROR;
    }
    query.client = api_connect(settings, NULL, &query.failure);
    signal(SIGPIPE, SIG_IGN);
    bool answered = query.client && answer(&query);
    http_client_destroy(query.client);
    /* A reader that has seen enough, such as head, ends the command quietly. */
    signal(SIGPIPE, SIG_DFL);

    int status =
        answered ? command_print(&query.output, query.status) : command_fail(&query.failure);
    buffer_write_fd(&query.details, STDERR_FILENO);
    api_reply_free(&query.reply);
    buffer_free(&query.path);
    buffer_free(&query.output);
    buffer_free(&query.details);
    return status;
}

void query_start(struct query *query, const char *route)
{
    buffer_clear(&query->path);
    buffer_format(&query->path, "/api/v1/%s", route);
}

bool query_list(struct query *query)
{
    return api_get_list(query->client, &query->path, &query->reply, &query->failure);
}

bool query_filtered_list(struct query *query, const char *route)
{
    query_start(query, route);
    api_add_filters(&query->path, query->settings);
    api_add_limit(&query->path, query->settings);
    return query_list(query);
}

bool query_post(struct query *query, const struct buffer *json)
{
    return api_post(query->client, &query->path, json, &query->reply, &query->failure);
}

cJSON *query_items(const struct query *query)
{
    return api_member(query->reply.json, "items");
}

const char *query_next(const struct query *query)
{
    return api_text(query->reply.json, "next", NULL);
}

bool query_answers_in_json(struct query *query)
{
    if (!settings_is_on(query->settings, SETTING_JSON))
        return false;
    api_append_json(&query->output, buffer_text(&query->reply.http.body));
    return true;
}
