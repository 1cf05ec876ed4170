/* A comparison in words, for CI. */
#ifndef BANKWATCH_OUTCOME_H
#define BANKWATCH_OUTCOME_H

#include "comparison.h"

/* Appends the outcome and the kernels that it rests on, as text or as Markdown. */
void outcome_append(struct buffer *output, const struct comparison *comparison, bool is_markdown);

#endif
