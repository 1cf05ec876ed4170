/* bankwatch accept: makes a regression's level the normal one, or undoes that. */
#include "command.h"
#include "http_url.h"
#include "json_writer.h"
#include "query.h"
#include "text.h"

static bool answer(struct query *query)
{
    const char *id = query->settings->operands[0];
    bool undoes = settings_is_on(query->settings, SETTING_UNDO);
    struct buffer body = {0};
    json_open_object(&body, NULL);
    json_text(&body, "reason", settings_text(query->settings, SETTING_REASON));
    json_close_object(&body);
    query_start(query, "regressions/");
    http_url_append_escaped(&query->path, id);
    buffer_append_text(&query->path, undoes ? "/reopen" : "/accept");
    bool is_done = query_post(query, &body);
    buffer_free(&body);
    if (is_done && !query_answers_in_json(query)) {
        buffer_append_text(&query->output, undoes ? "regression " : "accepted regression ");
        text_append_printable(&query->output, id);
        if (undoes) {
            buffer_append_text(&query->output, " is now ");
            text_append_printable(&query->output, api_text(query->reply.json, "state", ""));
        }
        buffer_append_text(&query->output, "\n");
    }
    return is_done;
}

int accept_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
