/* Other people's text in Markdown. */
#ifndef BANKWATCH_MARKDOWN_SPAN_H
#define BANKWATCH_MARKDOWN_SPAN_H

#include "buffer.h"

/* Appends it as a code span, in which nothing is markup. A long text is cut. */
void markdown_append_span(struct buffer *markdown, const char *foreign, bool is_in_table);

#endif
