/* The body for Slack's incoming webhooks.
 *
 * Slack's markup cannot be escaped, so other people's text goes into code blocks, where only &, <,
 * > and the backtick mean anything. The three budgets below keep a section under Slack's 3,000
 * characters. */
#include <string.h>

#include "json_writer.h"
#include "text.h"
#include "wording.h"

#define NAME_BYTES 1200
#define DETAILS_BYTES 1000
#define LINK_BYTES 600
#define MAX_LISTED 10

/* Slack is reported to refuse blocks of some 13,000 characters in all. None is begun past this. */
#define LISTING_BYTES 9000

/* Cuts neither a character nor an entity. */
static void append_escaped(struct buffer *markup, const char *text, size_t budget_bytes)
{
    size_t start = markup->length;
    for (const char *end = text + strlen(text); text < end && !markup->failed;) {
        if (markup->length - start >= budget_bytes) {
            buffer_append_text(markup, "...");
            return;
        }
        size_t bytes = text_character_bytes(text, (size_t)(end - text));
        if (*text == '&' || *text == '<' || *text == '>')
            buffer_append_text(markup, *text == '&' ? "&amp;" : *text == '<' ? "&lt;" : "&gt;");
        else if (*text == '`')
            buffer_append_text(markup, "'");
        else if (bytes == 0 || (unsigned char)*text < ' ')
            buffer_append_text(markup, " ");
        else
            buffer_append(markup, text, bytes);
        text += bytes ? bytes : 1;
    }
}

/* Moves `text` into the markup. */
static void move_escaped(struct buffer *markup, struct buffer *text, size_t budget_bytes)
{
    append_escaped(markup, buffer_text(text), budget_bytes);
    markup->failed |= text->failed;
    buffer_free(text);
}

static void append_link(struct buffer *markup, const struct message *message,
                        const struct regression *regression, const char *words)
{
    struct buffer url = {0};
    wording_link(&url, message, regression);
    buffer_append_text(markup, "<");
    move_escaped(markup, &url, LINK_BYTES);
    buffer_format(markup, "|%s>", words);
}

/* Writes `markup` as a section and empties it. */
static void write_section(struct buffer *body, const char *type, struct buffer *markup)
{
    bool is_plain = strcmp(type, "plain_text") == 0;
    json_open_object(body, NULL);
    json_text(body, "type", "section");
    json_open_object(body, "text");
    json_text(body, "type", type);
    json_text(body, "text", buffer_text(markup));
    json_bool(body, is_plain ? "emoji" : "verbatim", !is_plain);
    json_close_object(body);
    json_close_object(body);
    body->failed |= markup->failed;
    buffer_free(markup);
}

static void write_regression(struct buffer *body, const struct message *message,
                             const struct regression *regression)
{
    struct buffer markup = {0}, details = {0};
    wording_details(&details, regression);
    buffer_append_text(&markup, "```");
    append_escaped(&markup, wording_subject(regression), NAME_BYTES);
    buffer_append_text(&markup, "\n");
    move_escaped(&markup, &details, DETAILS_BYTES);
    buffer_append_text(&markup, "```\n");
    append_link(&markup, message, regression, "Open in Bankwatch");
    write_section(body, "mrkdwn", &markup);
}

void slack_write(struct buffer *body, const struct message *message)
{
    struct buffer markup = {0}, headline = {0};
    wording_headline(&headline, message);
    move_escaped(&markup, &headline, DETAILS_BYTES);
    json_open_object(body, NULL);
    json_text(body, "text", buffer_text(&markup));
    json_bool(body, "mrkdwn", false);
    json_open_array(body, "blocks");
    write_section(body, "plain_text", &markup);

    size_t count = message->count, listed = 0;
    while (listed < count && listed < MAX_LISTED && body->length < LISTING_BYTES)
        write_regression(body, message, &message->regressions[listed++]);
    if (count > listed)
        buffer_format(&markup, "and %zu more: ", count - listed);
    if (count != 1) {
        append_link(&markup, message, NULL, "All regressions");
        write_section(body, "mrkdwn", &markup);
    }
    json_close_array(body);
    json_close_object(body);
}
