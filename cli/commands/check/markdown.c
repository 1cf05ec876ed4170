#include "markdown.h"

#include "markdown_span.h"
#include "text.h"

void markdown_append_code(struct buffer *markdown, const char *text)
{
    markdown_append_span(markdown, text, false);
}

void markdown_append_table(struct buffer *markdown, const struct table_column *columns,
                           size_t column_count, const cJSON *rows)
{
    struct buffer cell = {0};
    buffer_append_text(markdown, "\n");
    for (size_t i = 0; i < column_count; i++)
        buffer_format(markdown, "| %s ", columns[i].heading);
    buffer_append_text(markdown, "|\n");
    for (size_t i = 0; i < column_count; i++)
        buffer_append_text(markdown, columns[i].traits & TABLE_RIGHT ? "|--:" : "|---");
    buffer_append_text(markdown, "|\n");
    for (const cJSON *row = rows->child; row; row = row->next) {
        for (size_t i = 0; i < column_count; i++) {
            buffer_clear(&cell);
            columns[i].cell(&cell, row, columns[i].member);
            buffer_append_text(markdown, "| ");
            if (columns[i].traits & TABLE_KERNEL)
                markdown_append_span(markdown, buffer_text(&cell), true);
            else
                text_append_printable(markdown, buffer_text(&cell));
            buffer_append_text(markdown, " ");
            markdown->failed |= cell.failed;
        }
        buffer_append_text(markdown, "|\n");
    }
    buffer_free(&cell);
}
