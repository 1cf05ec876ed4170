/* Gives pages that hold only zeros back to the kernel. They read the same afterwards.
 *
 * No other thread may write to the memory meanwhile. */
#ifndef BANKWATCH_ZERO_PAGES_H
#define BANKWATCH_ZERO_PAGES_H

#include "loaded_object.h"

/* For private memory with no file behind it. Only whole pages are looked at. */
void zero_pages_release(void *start, size_t bytes);

/* For a library's variables that have no initial value. */
void zero_pages_release_in(const struct loaded_object *object);

#endif
