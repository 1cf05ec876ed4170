#include "markdown_span.h"

#include <string.h>

#include "text.h"

#define MAX_TEXT_BYTES 400

static void append_fence(struct buffer *markdown, const char *text)
{
    size_t longest = 0;
    for (const char *run = text; (run = strchr(run, '`')); run += strspn(run, "`"))
        longest = strspn(run, "`") > longest ? strspn(run, "`") : longest;
    for (size_t i = 0; i <= longest; i++)
        buffer_append_text(markdown, "`");
}

/* A table is split at its pipes before code spans are read, so they need escaping even there. */
void markdown_append_span(struct buffer *markdown, const char *foreign, bool is_in_table)
{
    struct buffer printable = {0};
    char cut[MAX_TEXT_BYTES];
    text_append_printable(&printable, foreign);
    text_copy(cut, sizeof cut, buffer_text(&printable));
    const char *padding = strchr(cut, '`') || !*cut ? " " : "";
    append_fence(markdown, cut);
    buffer_append_text(markdown, padding);
    for (const char *letter = cut; *letter; letter++) {
        /* Renderers disagree on what a backslash before an escaped pipe means, so put a space
         * between them. */
        if (is_in_table && *letter == '|')
            buffer_append_text(markdown, letter > cut && letter[-1] == '\\' ? " \\" : "\\");
        buffer_append(markdown, letter, 1);
    }
    buffer_format(markdown, "%s%s", strlen(cut) < printable.length ? "..." : "", padding);
    append_fence(markdown, cut);
    markdown->failed |= printable.failed;
    buffer_free(&printable);
}
