#include "compare.h"

#include <stdio.h>

#include "http_url.h"
#include "saved_run.h"
#include "text.h"

static void add_limit(struct buffer *path, const char *name, double limit)
{
    char text[32];
    snprintf(text, sizeof text, "%.9g", limit);
    http_url_add_parameter(path, name, limit > 0 ? text : NULL);
}

bool compare_on_daemon(struct buffer *json, const struct settings *settings,
                       struct http_client *client, const char *run, const char *workload,
                       const char *base, struct failure *failure)
{
    struct buffer path = {0};
    struct api_reply reply = {0};
    buffer_append_text(&path, "/api/v1/compare");
    http_url_add_parameter(&path, "head", run);
    http_url_add_parameter(&path, "base", base);
    http_url_add_parameter(&path, "workload", workload);
    add_limit(&path, "max_degree", settings_number(settings, SETTING_MAX_DEGREE));
    add_limit(&path, "max_slowdown", settings_number(settings, SETTING_MAX_SLOWDOWN));
    bool is_fetched = api_get_list(client, &path, &reply, failure);
    if (is_fetched)
        buffer_append_text(json, buffer_text(&reply.http.body));
    api_reply_free(&reply);
    buffer_free(&path);
    return is_fetched;
}

bool compare_names_file(const char *base)
{
    return !batch_id_is_valid(base) || text_ends_with(base, ".jsonl");
}

bool compare_read_base(struct comparison *comparison, const char *path, struct failure *failure)
{
    comparison->base_count = 1;
    return saved_run_read(path, &comparison->bases[0], failure);
}

void compare_locally(struct buffer *json, const struct settings *settings,
                     struct comparison *comparison)
{
    comparison->max_degree = settings_number(settings, SETTING_MAX_DEGREE);
    comparison->max_slowdown = settings_number(settings, SETTING_MAX_SLOWDOWN);
    comparison_write(json, comparison);
}
