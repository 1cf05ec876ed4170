/* The environment that makes CUDA load the collector into a program. */
#ifndef BANKWATCH_INJECTION_H
#define BANKWATCH_INJECTION_H

#include <limits.h>

#include "settings.h"

/* The absolute path of --library, or else of the library that came with this program. */
bool injection_find_library(const struct settings *settings, char library[PATH_MAX],
                            struct failure *failure);

/* Checks the settings, finds the library, and sets this process's variables for the program to
 * inherit. */
bool injection_prepare(const struct settings *settings, const char *spool, struct failure *failure);

/* The likeliest reason why a program left no batch at all. */
const char *injection_explain_silence(void);

#endif
