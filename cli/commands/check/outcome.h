/* What a comparison means for CI: an exit status, and the words for it. */
#ifndef BANKWATCH_OUTCOME_H
#define BANKWATCH_OUTCOME_H

#include "buffer.h"

enum outcome_format {
    OUTCOME_TEXT,
    OUTCOME_MARKDOWN,
    OUTCOME_JSON
};

/* Appends the comparison that `json` holds, and returns its exit status. */
int outcome_append(struct buffer *output, const struct buffer *json, enum outcome_format format);

#endif
