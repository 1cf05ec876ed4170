/* One kernel's source lines, added up by place and kind of access. */
#ifndef BANKWATCH_LINE_SET_H
#define BANKWATCH_LINE_SET_H

#include "batch.h"

/* Zero-initialised is empty. Owns its array and the files' names. */
struct line_set {
    struct batch_line *items;
    size_t count, capacity;
};

/* Adds the line's counts to the entry for the same place and access, or else to a new entry. False
 * without memory. */
bool line_set_add(struct line_set *set, const struct batch_line *line);

/* Puts the most excess first, and keeps the first BATCH_MAX_LINES. */
void line_set_rank(struct line_set *set);

void line_set_free(struct line_set *set);

#endif
