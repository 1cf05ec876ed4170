/* bankwatch report: GPU hours, hours lost, coverage and regressions by group, against the period
 * before. */
#include <ctype.h>
#include <string.h>

#include "cells.h"
#include "command.h"
#include "http_url.h"
#include "query.h"
#include "report_wording.h"
#include "text.h"
#include "times.h"

#define HEADING_BYTES 24

static struct report_figures figures_of(const cJSON *period)
{
    return (struct report_figures){
        api_number(period, "gpu_seconds"),          api_number(period, "lost_seconds"),
        api_number(period, "lost_share"),           api_number(period, "measured_share"),
        api_number(period, "unmeasured_gpu_hours"), api_number(period, "regressions"),
        api_number(period, "open_regressions")};
}

/* `name` is one byte, the number of its enum report_column from 1. */
static void cell_figure(struct buffer *cell, const cJSON *row, const char *name)
{
    struct report_figures now = figures_of(row), before = figures_of(api_member(row, "previous"));
    report_append_cell(cell, (enum report_column)(*name - 1), &now, &before);
}

static void cell_group(struct buffer *cell, const cJSON *row, const char *name)
{
    buffer_append_text(cell, api_text(row, name, api_member(row, name) ? "(none)" : "(all)"));
}

static const char *in_capitals(char heading[HEADING_BYTES], const char *text)
{
    text_copy(heading, HEADING_BYTES, text);
    for (char *letter = heading; *letter; letter++)
        *letter = (char)(iscntrl((unsigned char)*letter) ? '?' : toupper((unsigned char)*letter));
    return heading;
}

static int64_t time_of(const cJSON *report, const char *name)
{
    int64_t time_ns;
    return time_parse_rfc3339(api_text(report, name, ""), &time_ns) ? time_ns : NOT_MEASURED;
}

static void append_table(struct query *query)
{
    char headings[1 + REPORT_COLUMN_COUNT][HEADING_BYTES], names[REPORT_COLUMN_COUNT][2] = {0};
    struct table_column columns[1 + REPORT_COLUMN_COUNT] = {
        {in_capitals(headings[0], settings_text(query->settings, SETTING_GROUP_BY)), "group",
         cell_group, .max_columns = 32}};
    for (int column = 0; column < REPORT_COLUMN_COUNT; column++) {
        names[column][0] = (char)(column + 1);
        /* Without these, a column "Before" would not say of what. */
        bool is_kept = column == REPORT_GPU_HOURS || column == REPORT_HOURS_LOST ||
                       column == REPORT_MEASURED || column == REPORT_REGRESSIONS;
        columns[column + 1] = (struct table_column){
            in_capitals(headings[column + 1], report_headings[column]), names[column], cell_figure,
            .traits = TABLE_RIGHT | (is_kept ? TABLE_KEPT : 0)};
    }
    cJSON *rows = query_items(query);
    cJSON_AddItemToArray(rows, cJSON_DetachItemFromObject(query->reply.json, "total"));
    table_append(&query->output, columns, COUNT_OF(columns), rows);
}

static bool answer_with_markdown(struct query *query)
{
    struct http_reply *reply = &query->reply.http;
    http_url_add_parameter(&query->path, "format", "markdown");
    if (!api_get_text(query->client, &query->path, "## ", &query->reply, &query->failure))
        return false;
    for (char *rest = reply->body.data, *line; *rest && (line = strsep(&rest, "\n")) && rest;) {
        text_append_printable(&query->output, line);
        buffer_append_text(&query->output, "\n");
    }
    return true;
}

static bool answer(struct query *query)
{
    const struct settings *settings = query->settings;
    query_start(query, "report");
    api_add_filters(&query->path, settings);
    http_url_add_parameter(&query->path, "group_by", settings_text(settings, SETTING_GROUP_BY));
    http_url_add_parameter(&query->path, "limit", settings_text(settings, SETTING_REPORT_LIMIT));
    if (settings_is_on(settings, SETTING_REPORT_MARKDOWN))
        return answer_with_markdown(query);
    if (!query_list(query))
        return false;
    if (query_answers_in_json(query))
        return true;
    const cJSON *report = query->reply.json;
    report_append_periods(&query->output, time_of(report, "previous_since"),
                          time_of(report, "since"), time_of(report, "until"),
                          time_of(report, "history_since"));
    struct settings filters = *settings;
    filters.given[SETTING_REPORT_SINCE] = filters.given[SETTING_UNTIL] = NULL;
    api_describe_filters(&query->output, &filters);
    const cJSON *first = query_items(query)->child;
    bool has_no_teams = first && !first->next && !query_next(query) &&
                        !api_text(first, "group", NULL) && !settings->given[SETTING_GROUP_BY] &&
                        !settings->given[SETTING_ONLY_TEAM];
    if (first)
        append_table(query);
    else
        buffer_append_text(&query->output, "\nno runs in either period\n");
    if (has_no_teams)
        buffer_append_text(
            &query->output,
            "\nnone of these runs has a team: give serve a --teams-file, or try --group-by user\n");
    if (query_next(query))
        buffer_append_text(&query->output,
                           "\nthere are more, which the last row counts too: raise --limit\n");
    return true;
}

int report_command(const struct settings *settings)
{
    if (settings_is_on(settings, SETTING_REPORT_MARKDOWN) &&
        settings_is_on(settings, SETTING_JSON)) {
        command_say("give --json or --markdown, not both");
        return STATUS_ERROR;
    }
    return query_command(settings, answer);
}
