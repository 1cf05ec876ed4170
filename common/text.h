/* Other people's text: checking it, and showing it without letting it act. */
#ifndef BANKWATCH_TEXT_H
#define BANKWATCH_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "buffer.h"

/* The length of the UTF-8 character that `text` starts with; 0 if it is malformed or cut. */
size_t text_character_bytes(const char *text, size_t length);

bool text_is_utf8(const char *text);

/* Appends `text` for a terminal or a log: control characters and bad UTF-8 become \xNN. */
void text_append_printable(struct buffer *buffer, const char *text);

/* Copies as many whole characters as fit into `size` bytes, terminator included. Bad UTF-8
 * becomes '?', so the copy stays within `size` when written as JSON and read again. */
void text_copy(char *destination, size_t size, const char *text);

/* Reads a whole text of decimal digits, up to 2^63 - 1. */
bool text_parse_count(const char *text, int64_t *count);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

#endif
