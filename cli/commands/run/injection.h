/* The environment that makes CUDA load the collector into a program. */
#ifndef BANKWATCH_INJECTION_H
#define BANKWATCH_INJECTION_H

#include "settings.h"

/* Whether the kernels are patched to give source lines, instead of being counted and timed. */
bool injection_patches(const struct settings *settings);

/* Checks the settings, finds the library, and sets this process's variables for the program to
 * inherit. */
bool injection_prepare(const struct settings *settings, const char *spool, struct failure *failure);

/* The likeliest reason why a program left no batch at all. */
const char *injection_explain_silence(void);

#endif
