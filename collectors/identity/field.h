/* Turns texts from the environment into valid fields of a batch's header. */
#ifndef BANKWATCH_FIELD_H
#define BANKWATCH_FIELD_H

#include <stdbool.h>
#include <stddef.h>

#include "batch.h"

#define FIELD_BYTES (BATCH_MAX_TEXT_BYTES + 1)
#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

/* Whether the first `length` bytes of `word` are one of the space-separated `words`. */
bool field_is_one_of(const char *word, size_t length, const char *words);

/* What follows the last slash. */
const char *field_base_name(const char *path);

/* Copies `text`, which may be NULL, as valid UTF-8 without blanks around it. If it is too long, it
 * is cut, a hash of the whole text is appended, and the result is false. */
bool field_copy(char field[FIELD_BYTES], const char *text);

/* Copies a valid id as it is. In any other text, forbidden characters are replaced and a hash is
 * appended, so that different texts stay different. The result is then false. */
bool field_copy_id(char id[BATCH_MAX_ID_BYTES + 1], const char *text);

/* Adds a sentence to `complaint`, if there is room. `value` is shown shortened and escaped. */
void field_complain(char complaint[FIELD_BYTES], const char *variable, const char *value,
                    const char *fault);

#endif
