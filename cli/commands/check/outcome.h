/* What a comparison means for CI: an exit status, and the words for it. */
#ifndef BANKWATCH_OUTCOME_H
#define BANKWATCH_OUTCOME_H

#include "comparison.h"

struct outcome {
    int status;
    const char *word, *reason;
};

struct outcome outcome_of(const struct comparison *comparison);

/* Appends the outcome and the kernels that it rests on, as text or as Markdown. */
void outcome_append(struct buffer *output, const struct comparison *comparison, bool is_markdown);

#endif
