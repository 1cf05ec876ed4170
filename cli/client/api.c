#include "api.h"

#include <stdio.h>

#include "http_url.h"
#include "text.h"

struct http_client *api_connect(const struct settings *settings, const atomic_bool *cancel,
                                struct failure *failure)
{
    struct buffer servers = {0};
    for (size_t i = 0; i < settings->repeat_count; i++)
        if (settings->repeats[i].setting == SETTING_SERVER)
            buffer_format(&servers, "%s ", settings->repeats[i].value);
    buffer_append_text(&servers, settings_text(settings, SETTING_SERVER));
    struct http_options options = {
        .server = servers.failed ? "" : servers.data,
        .token_file = settings_text(settings, SETTING_TOKEN_FILE),
        .ca_file = settings_text(settings, SETTING_CA_FILE),
        .timeout_ns = settings_duration_ns(settings, SETTING_TIMEOUT),
        .cancel = cancel,
    };
    struct http_client *client = http_client_create(&options, failure);
    buffer_free(&servers);
    return client;
}

void api_add_filters(struct buffer *path, const struct settings *settings)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setting_parameter(setting))
            http_url_add_parameter(path, setting_parameter(setting), settings->given[setting]);
    for (size_t i = 0; i < settings->repeat_count; i++)
        if (setting_parameter(settings->repeats[i].setting))
            http_url_add_parameter(path, setting_parameter(settings->repeats[i].setting),
                                   settings->repeats[i].value);
}

void api_add_limit(struct buffer *path, const struct settings *settings)
{
    if (settings->given[SETTING_LIMIT] || !settings_is_on(settings, SETTING_JSON))
        http_url_add_parameter(path, "limit", settings_text(settings, SETTING_LIMIT));
}

void api_add_largest_limit(struct buffer *path)
{
    char limit[16];
    snprintf(limit, sizeof limit, "%d", API_MAX_LIMIT);
    http_url_add_parameter(path, "limit", limit);
}

void api_describe_filters(struct buffer *text, const struct settings *settings)
{
    bool any = false;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        if (!setting_parameter(setting) || !settings->given[setting])
            continue;
        buffer_format(text, "%s --%s ", any ? "" : "with", setting_name(setting));
        for (size_t i = 0; i < settings->repeat_count; i++) {
            if (settings->repeats[i].setting == setting) {
                text_append_printable(text, settings->repeats[i].value);
                buffer_format(text, " --%s ", setting_name(setting));
            }
        }
        text_append_printable(text, settings->given[setting]);
        any = true;
    }
    if (any)
        buffer_append_text(text, "\n");
}

static bool take_answer(const struct http_client *client, bool has_reply, struct api_reply *reply,
                        struct failure *failure)
{
    cJSON_Delete(reply->json);
    reply->json =
        has_reply ? cJSON_ParseWithOpts(buffer_text(&reply->http.body), NULL, true) : NULL;
    if (reply->http.status == 200 && cJSON_IsObject(reply->json))
        return true;
    if (has_reply)
        http_explain(client, &reply->http, api_text(reply->json, "error", NULL), failure);
    return false;
}

static bool is_whole(const struct buffer *text, struct failure *failure)
{
    return !text->failed || FAIL(failure, "out of memory");
}

bool api_get(struct http_client *client, const struct buffer *path, struct api_reply *reply,
             struct failure *failure)
{
    bool has_reply =
        is_whole(path, failure) && http_get(client, buffer_text(path), &reply->http, failure);
    return take_answer(client, has_reply, reply, failure);
}

bool api_get_text(struct http_client *client, const struct buffer *path, const char *start,
                  struct api_reply *reply, struct failure *failure)
{
    bool has_reply =
        is_whole(path, failure) && http_get(client, buffer_text(path), &reply->http, failure);
    if (has_reply && reply->http.status == 200 &&
        text_starts_with(buffer_text(&reply->http.body), start))
        return true;
    if (take_answer(client, has_reply, reply, failure))
        http_explain(client, &reply->http, NULL, failure);
    return false;
}

bool api_post(struct http_client *client, const struct buffer *path, const struct buffer *json,
              struct api_reply *reply, struct failure *failure)
{
    bool has_reply =
        is_whole(path, failure) && is_whole(json, failure) &&
        http_post(client, buffer_text(path), "application/json", json, &reply->http, failure);
    return take_answer(client, has_reply, reply, failure);
}

bool api_delete(struct http_client *client, const struct buffer *path, struct api_reply *reply,
                struct failure *failure)
{
    bool has_reply =
        is_whole(path, failure) && http_delete(client, buffer_text(path), &reply->http, failure);
    return take_answer(client, has_reply, reply, failure);
}

bool api_download(struct http_client *client, const char *path, int fd, struct failure *failure)
{
    struct api_reply reply = {0};
    bool has_reply = http_download(client, path, fd, &reply.http, failure);
    bool is_saved = has_reply && reply.http.status == 200;
    if (!is_saved)
        take_answer(client, has_reply, &reply, failure);
    api_reply_free(&reply);
    return is_saved;
}

bool api_get_list(struct http_client *client, const struct buffer *path, struct api_reply *reply,
                  struct failure *failure)
{
    if (!api_get(client, path, reply, failure))
        return false;
    if (cJSON_IsArray(api_member(reply->json, "items")))
        return true;
    http_explain(client, &reply->http, NULL, failure);
    return false;
}

void api_reply_free(struct api_reply *reply)
{
    cJSON_Delete(reply->json);
    buffer_free(&reply->http.body);
    *reply = (struct api_reply){0};
}
