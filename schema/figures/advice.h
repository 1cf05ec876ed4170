/* What to do about a kernel's conflicts, as far as the measurements go and no further.
 *
 * The counters also count waits for other traffic, so only source lines prove that addresses
 * conflict. Where there are lines, they decide. */
#ifndef BANKWATCH_ADVICE_H
#define BANKWATCH_ADVICE_H

#include "figures.h"
#include "line_set.h"

/* All of one build of the kernel. */
struct advice_input {
    const char *name;
    struct figures figures;
    struct line_set lines; /* ranked; stays the caller's */
};

/* Appends a sentence or two, or nothing for a kernel without conflicts. */
void advice_append(struct buffer *text, const struct advice_input *input);

/* Append members to an open JSON object: vendor and advice; lines. */
void advice_write(struct buffer *json, const struct advice_input *input);
void advice_write_lines(struct buffer *json, const struct line_set *lines);

#endif
