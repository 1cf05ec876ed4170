/* bankwatch diff: where the time went, from the daemon or between two files. */
#include "diff.h"

#include <math.h>
#include <string.h>

#include "cells.h"
#include "check/compare.h"
#include "command.h"
#include "http_url.h"
#include "json_writer.h"
#include "query.h"
#include "text.h"

#define LEAST_SHOWN 0.0005 /* of a kernel's change; less would read 0.0% */

static void cell_part(struct buffer *cell, const cJSON *row, const char *name)
{
    cell_text(cell, row, name);
    if (api_number(row, "change") < 0 && strcmp(buffer_text(cell), "slower") == 0) {
        buffer_clear(cell);
        buffer_append_text(cell, "faster");
    }
}

static void cell_launch_time(struct buffer *cell, const cJSON *row, const char *name)
{
    cell_append_seconds(cell, api_number(api_member(row, name), "duration_ns") / 1e9);
}

static void cell_count_ratio(struct buffer *cell, const cJSON *row, const char *name)
{
    double ratio =
        api_number(api_member(row, "head"), name) / api_number(api_member(row, "base"), name);
    if (!isnan(ratio))
        buffer_format(cell, "x%.2f", ratio);
}

static const struct table_column columns[] = {
    {"ADDED", "change", cell_signed_share, .traits = TABLE_RIGHT},
    {"PART", "part", .cell = cell_part},
    {"BEFORE", "base", cell_launch_time, .traits = TABLE_RIGHT},
    {"AFTER", "head", cell_launch_time, .traits = TABLE_RIGHT},
    {"LAUNCHES", "launches", cell_count_ratio, .traits = TABLE_RIGHT},
    {"WHY", "why", .cell = cell_text},
    {"KERNEL", "kernel", cell_text, .traits = TABLE_KERNEL},
};

static void append_member(struct buffer *text, const char *before, const cJSON *object,
                          const char *name)
{
    buffer_append_text(text, before);
    text_append_printable(text, api_text(object, name, ""));
}

static void append_notes(struct buffer *text, const cJSON *items)
{
    for (const cJSON *item = items->child; item; item = item->next) {
        const cJSON *base = api_member(item, "base");
        bool is_replacement =
            cJSON_IsObject(base) && strcmp(api_text(item, "part", ""), "new") == 0;
        bool has_reason = strcmp(api_text(item, "why", "none"), "none") != 0;
        if (is_replacement || has_reason)
            append_member(text, "", item, "short_name");
        if (is_replacement)
            append_member(text, "\n  replaces ", base, "short_name");
        if (has_reason)
            append_member(text, "\n  ", item, "detail");
        buffer_append_text(text, is_replacement || has_reason ? "\n" : "");
    }
}

static void append_kernels(struct buffer *text, cJSON *items)
{
    for (cJSON *item = items->child, *next; item; item = next) {
        next = item->next;
        if (fabs(api_number(item, "change")) < LEAST_SHOWN)
            cJSON_Delete(cJSON_DetachItemViaPointer(items, item));
    }
    table_append(text, columns, COUNT_OF(columns), items);
    buffer_append_text(text, items->child ? "\n" : "");
    append_notes(text, items);
}

static void append_diff(struct buffer *text, const cJSON *diff)
{
    const cJSON *parts = api_member(diff, "parts"), *versions = api_member(diff, "versions");
    if (isnan(api_number(diff, "change"))) {
        append_member(text, "Not compared: ", diff, "reason");
        append_member(text, ".\nTo fix that, ", diff, "fix");
        buffer_append_text(text, ".\n");
        return;
    }
    buffer_append_text(text, "Time per unit of work: ");
    cell_signed_share(text, diff, "change");
    buffer_format(text, ", give or take %.1f.", 100 * api_number(diff, "uncertainty"));
    append_member(text, " ", diff, "summary");
    for (int part = 0; part < PART_COUNT && !isnan(api_number(parts, diff_part_names[part]));
         part++) {
        buffer_format(text, "%s%s ", part == 0 ? "\nParts: " : ", ", diff_part_names[part]);
        cell_signed_share(text, parts, diff_part_names[part]);
    }
    if (cJSON_IsTrue(api_member(diff, "across_gpu_models")))
        buffer_append_text(text, "\nThe two sides ran on different GPU models.");
    for (const cJSON *each = versions ? versions->child : NULL; each; each = each->next) {
        append_member(text, "\n", each, "name");
        append_member(text, " went from ", each, "before");
        append_member(text, " to ", each, "after");
    }
    buffer_append_text(text, "\n");
    append_kernels(text, api_member(diff, "items"));
}

/* Returns the exit status. */
static int append_reply(struct buffer *output, const struct settings *settings, const char *json,
                        const cJSON *diff)
{
    if (settings_is_on(settings, SETTING_JSON))
        api_append_json(output, json);
    else
        append_diff(output, diff);
    return isnan(api_number(diff, "change")) ? STATUS_ERROR : STATUS_OK;
}

static bool ask_daemon(struct query *query)
{
    query_start(query, "diff");
    http_url_add_parameter(&query->path, "base", query->settings->given[SETTING_DIFF_BASE]);
    http_url_add_parameter(&query->path, "head", query->settings->given[SETTING_DIFF_HEAD]);
    api_add_filters(&query->path, query->settings);
    api_add_limit(&query->path, query->settings);
    if (!query_list(query))
        return false;
    query->status = append_reply(&query->output, query->settings,
                                 buffer_text(&query->reply.http.body), query->reply.json);
    return true;
}

static int compare_files(const struct settings *settings)
{
    struct profile base = {0}, head = {0};
    struct diff diff = {0};
    struct buffer json = {0}, output = {0};
    struct failure failure;
    cJSON *parsed = NULL;
    int status = STATUS_ERROR;
    bool is_read = compare_read_file(&base, settings->given[SETTING_DIFF_BASE], &failure) &&
                   compare_read_file(&head, settings->given[SETTING_DIFF_HEAD], &failure);
    if (is_read)
        failure_set(&failure, "out of memory");
    if (is_read && diff_sides(&base.side, &head.side, &diff)) {
        json_open_object(&json, NULL);
        diff_write(&json, &diff, (size_t)settings_count(settings, SETTING_LIMIT));
        json_close_object(&json);
        parsed = json.failed ? NULL : cJSON_Parse(json.data);
    }
    if (parsed)
        status = append_reply(&output, settings, json.data, parsed);
    status = parsed ? command_print(&output, status) : command_fail(&failure);
    cJSON_Delete(parsed);
    buffer_free(&output);
    buffer_free(&json);
    diff_free(&diff);
    profile_free(&base);
    profile_free(&head);
    return status;
}

int diff_command(const struct settings *settings)
{
    const char *base = settings->given[SETTING_DIFF_BASE],
               *head = settings->given[SETTING_DIFF_HEAD];
    if (base && head && compare_names_file(base) == compare_names_file(head))
        return compare_names_file(base) ? compare_files(settings)
                                        : query_command(settings, ask_daemon);
    command_say(
        base && head
            ? "give two files or no file; a file's name ends in .jsonl, or starts with . or /"
            : "give both --base and --head");
    return STATUS_ERROR;
}
