/* Names that fit a table's column and still tell its rows apart. */
#ifndef BANKWATCH_SHORT_NAMES_H
#define BANKWATCH_SHORT_NAMES_H

#include <stddef.h>

#include "buffer.h"

#define SHORT_NAME_MIN_COLUMNS 16
#define SHORT_NAME_API_COLUMNS 60 /* of a `short_name` in JSON */

/* Both give an array of `count` printable texts, for short_names_free; NULL without memory. Each is
 * at most `columns` wide, which is at least SHORT_NAME_MIN_COLUMNS. Equal names get equal texts and
 * different names different ones, at worst by a number at the end. */

/* For kernels: drops the types and scopes that tell nothing, then cuts what is still too long. */
struct buffer *short_names_of_kernels(const char *const *names, size_t count, size_t columns);

/* For any other text: only cuts. */
struct buffer *short_names_of_texts(const char *const *names, size_t count, size_t columns);

void short_names_free(struct buffer *short_names, size_t count);

/* The width of printable text, taking each character as one column. */
size_t short_name_columns(const char *text);

#endif
