/* bankwatch rules: lists thresholds and muting, or sets them for a workload or a kernel. */
#include <math.h>

#include "cells.h"
#include "command.h"
#include "http_url.h"
#include "json_writer.h"
#include "query.h"

static const struct {
    enum setting setting;
    const char *field;
} thresholds[] = {
    {SETTING_DEGREE_THRESHOLD, "degree_threshold"},
    {SETTING_DURATION_THRESHOLD, "duration_threshold"},
    {SETTING_SHARE_THRESHOLD, "share_threshold"},
    {SETTING_TIME_THRESHOLD, "time_threshold"},
};

static void cell_percent(struct buffer *cell, const cJSON *row, const char *name)
{
    if (!isnan(api_number(row, name)))
        buffer_format(cell, "%g%%", 100 * api_number(row, name));
}

static void cell_muted(struct buffer *cell, const cJSON *row, const char *name)
{
    if (cJSON_IsBool(api_member(row, name)))
        buffer_append_text(cell, cJSON_IsTrue(api_member(row, name)) ? "yes" : "no");
}

static const struct table_column columns[] = {
    {"TEAM", "team", cell_text, .max_columns = 16},
    {"WORKLOAD", "workload", cell_text, .max_columns = 24},
    {"DEGREE", "degree_threshold", cell_percent, .traits = TABLE_RIGHT},
    {"DURATION", "duration_threshold", cell_percent, .traits = TABLE_RIGHT},
    {"SHARE", "share_threshold", cell_percent, .traits = TABLE_RIGHT},
    {"TIME", "time_threshold", cell_percent, .traits = TABLE_RIGHT},
    {"MUTED", "muted", .cell = cell_muted},
    {"KERNEL ID", "kernel_id", .cell = cell_text},
    {"KERNEL", "kernel", cell_text, .traits = TABLE_KERNEL},
};

/* Returns whether it changes anything. */
static bool write_rule(struct buffer *json, const struct settings *settings)
{
    bool resets = settings_is_on(settings, SETTING_RESET);
    bool mutes = settings_is_on(settings, SETTING_MUTE);
    bool sets_muted = mutes || settings_is_on(settings, SETTING_UNMUTE);
    bool changes = resets || sets_muted;
    json_open_object(json, NULL);
    if (settings->given[SETTING_RULE_TEAM])
        json_text(json, "team", settings->given[SETTING_RULE_TEAM]);
    if (settings->given[SETTING_REASON])
        json_text(json, "reason", settings->given[SETTING_REASON]);
    json_text(json, "workload", settings->given[SETTING_RULE_WORKLOAD]);
    json_text(json, "kernel_id", settings->given[SETTING_RULE_KERNEL]);
    for (size_t i = 0; i < COUNT_OF(thresholds); i++) {
        bool is_given = settings->given[thresholds[i].setting];
        if (is_given || resets)
            json_number(json, thresholds[i].field,
                        is_given ? settings_number(settings, thresholds[i].setting) : NAN);
        changes |= is_given;
    }
    if (sets_muted)
        json_bool(json, "muted", mutes);
    else if (resets)
        json_text(json, "muted", NULL);
    json_close_object(json);
    return changes;
}

static bool answer(struct query *query)
{
    const struct settings *settings = query->settings;
    struct buffer rule = {0};
    query_start(query, "rules");
    bool changes = write_rule(&rule, settings);
    bool is_done = !changes || query_post(query, &rule);
    buffer_free(&rule);
    if (!is_done || (changes && query_answers_in_json(query)))
        return is_done;

    http_url_add_parameter(&query->path, "workload",
                           changes ? api_text(query->reply.json, "workload", NULL)
                                   : settings->given[SETTING_RULE_WORKLOAD]);
    http_url_add_parameter(&query->path, "team", settings->given[SETTING_RULE_TEAM]);
    api_add_largest_limit(&query->path);
    if (!query_list(query))
        return false;
    if (query_answers_in_json(query))
        return true;
    int count = cJSON_GetArraySize(query_items(query));
    buffer_format(&query->output, "%d rule%s%s\n", count, count == 1 ? "" : "s",
                  query_next(query) ? " and more; use --workload" : "");
    table_append(&query->output, columns, COUNT_OF(columns), query_items(query));
    return true;
}

int rules_command(const struct settings *settings)
{
    if (settings_is_on(settings, SETTING_MUTE) && settings_is_on(settings, SETTING_UNMUTE)) {
        command_say("give --mute or --unmute, not both");
        return STATUS_ERROR;
    }
    return query_command(settings, answer);
}
