/* Which launches are measured one by one: by name, then past the first few, up to a number. */
#ifndef BANKWATCH_CHOICE_H
#define BANKWATCH_CHOICE_H

#include <regex.h>

#include "options.h"
#include "problem.h"

struct choice {
    bool has_pattern;
    regex_t pattern;
    char *(*demangle)(const char *symbol, char *buffer, size_t *bytes, int *status); /* or NULL */
    int64_t skip, most;
    int64_t seen, matched, chosen; /* launches so far */
};

/* A bad pattern is a problem, and then every name matches. */
bool choice_init(struct choice *choice, const struct options *options, struct problem *problem);

/* Whether the pattern is found in the symbol or in its demangled name. */
bool choice_matches(struct choice *choice, const char *symbol);

/* Counts a launch, and says whether it is chosen. NULL stands for a graph, which any name matches.
 */
bool choice_takes(struct choice *choice, const char *symbol);

bool choice_is_full(const struct choice *choice);

#endif
