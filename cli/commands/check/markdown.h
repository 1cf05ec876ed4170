/* Markdown as GitHub and GitLab read it, in which other people's text stays text. */
#ifndef BANKWATCH_MARKDOWN_H
#define BANKWATCH_MARKDOWN_H

#include "table.h"

/* A code span, in which nothing links, mentions or formats. A long text is cut. */
void markdown_append_code(struct buffer *markdown, const char *text);

/* Cells of kernel names become code spans. Any other cell must be the program's own words. */
void markdown_append_table(struct buffer *markdown, const struct table_column *columns,
                           size_t column_count, const cJSON *rows);

#endif
