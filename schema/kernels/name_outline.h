/* A demangled kernel name, reduced to the words that tell it from others. */
#ifndef BANKWATCH_NAME_OUTLINE_H
#define BANKWATCH_NAME_OUTLINE_H

#include <stddef.h>

#include "buffer.h"

/* Appends to outlines[i] the function's name in names[i], and of its scope, template arguments and
 * parameters only the words at which it first parts from each namesake. Short template arguments
 * stay whole. The result is printable. False without memory. */
bool name_outline(const char *const *names, size_t count, struct buffer *outlines);

#endif
