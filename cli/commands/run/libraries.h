/* Where the libraries are that go into a program. Paths are absolute, as it may change directory.
 */
#ifndef BANKWATCH_LIBRARIES_H
#define BANKWATCH_LIBRARIES_H

#include <limits.h>

#include "settings.h"

/* --library, or else the one that came with this program. */
bool libraries_find_collector(const struct settings *settings, char library[PATH_MAX],
                              struct failure *failure);

/* The one for --explain that came with this program, and the user's copy of the Sanitizer API. */
bool libraries_find_explainer(const struct settings *settings, char library[PATH_MAX],
                              char sanitizer[PATH_MAX], struct failure *failure);

#endif
