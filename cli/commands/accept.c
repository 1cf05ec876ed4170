/* bankwatch accept: makes a regression's level the normal one. */
#include "command.h"
#include "http_url.h"
#include "query.h"
#include "text.h"

static bool answer(struct query *query)
{
    const char *id = query->settings->operands[0];
    query_start(query, "regressions/");
    http_url_append_escaped(&query->path, id);
    buffer_append_text(&query->path, "/accept");
    if (!query_post(query, &(struct buffer){0}))
        return false;
    if (!query_answers_in_json(query)) {
        buffer_append_text(&query->output, "accepted regression ");
        text_append_printable(&query->output, id);
        buffer_append_text(&query->output, "\n");
    }
    return true;
}

int accept_command(const struct settings *settings)
{
    return query_command(settings, answer);
}
