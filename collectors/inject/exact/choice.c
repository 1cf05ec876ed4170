#include "choice.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

bool choice_init(struct choice *choice, const struct options *options, struct problem *problem)
{
    *choice = (struct choice){.skip = options->skip, .most = options->launches};
    if (!*options->kernel)
        return true;
    choice->has_pattern = regcomp(&choice->pattern, options->kernel, REG_EXTENDED | REG_NOSUB) == 0;
    return choice->has_pattern ||
           problem_set(problem, PROBLEM_BAD_SETTING,
                       "BANKWATCH_KERNEL is not a regular expression; choosing every kernel");
}

/* Not before the first launch: by then a job that brings its own libstdc++ has loaded it. */
static void find_demangler(struct choice *choice)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
    void *address = library ? dlsym(library, "__cxa_demangle") : NULL;
    memcpy(&choice->demangle, &address, sizeof address);
}

bool choice_matches(struct choice *choice, const char *symbol)
{
    if (!choice->has_pattern || regexec(&choice->pattern, symbol, 0, NULL, 0) == 0)
        return true;
    if (!text_starts_with(symbol, "_Z"))
        return false;
    if (!choice->demangle)
        find_demangler(choice);
    char *name = choice->demangle ? choice->demangle(symbol, NULL, NULL, &(int){0}) : NULL;
    bool matches = name && regexec(&choice->pattern, name, 0, NULL, 0) == 0;
    free(name);
    return matches;
}

bool choice_takes(struct choice *choice, const char *symbol)
{
    choice->seen++;
    if (choice_is_full(choice) || (symbol && !choice_matches(choice, symbol)) ||
        ++choice->matched <= choice->skip)
        return false;
    choice->chosen++;
    return true;
}

bool choice_is_full(const struct choice *choice)
{
    return choice->chosen >= choice->most;
}
