/* bankwatch changes: who accepted, muted or deleted what, and why. */
#include "cells.h"
#include "command.h"
#include "query.h"
#include "text.h"

static void append_if_given(struct buffer *text, const char *lead, const cJSON *item,
                            const char *name)
{
    if (!api_text(item, name, NULL))
        return;
    buffer_append_text(text, lead);
    text_append_printable(text, api_text(item, name, ""));
}

/* A reason is a sentence, which a table would cut. */
static void append_change(struct buffer *text, const cJSON *change)
{
    struct buffer time = {0};
    cell_time(&time, change, "time");
    text_append_printable(text, buffer_text(&time));
    buffer_free(&time);
    append_if_given(text, "  ", change, "action");
    append_if_given(text, " by ", change, "who");
    append_if_given(text, "\n  workload ", change, "workload");
    append_if_given(text, " of team ", change, "team");
    append_if_given(text, ", run ", change, "run");
    if (api_text(change, "regression", NULL))
        append_if_given(text, ", regression ", change, "regression");
    else
        append_if_given(text, ", kernel ", change, "kernel_id");
    append_if_given(text, ": ", change, "detail");
    append_if_given(text, "\n  reason: ", change, "reason");
    buffer_append_text(text, "\n");
}

static bool answer(struct query *query)
{
    if (!query_filtered_list(query, "changes"))
        return false;
    if (query_answers_in_json(query))
        return true;
    const cJSON *change = query_items(query)->child;
    buffer_append_text(&query->output, change ? "" : "no changes\n");
    api_describe_filters(&query->output, query->settings);
    for (; change; change = change->next)
        append_change(&query->output, change);
    if (query_next(query))
        buffer_append_text(&query->output, "\nthere are more: raise --limit, or use --until\n");
    return true;
}

int changes_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
