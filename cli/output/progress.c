#include "progress.h"

#include <stdio.h>
#include <unistd.h>

#include "console.h"

bool progress_report(const char *doing, const char *done, int percent, bool must_stop)
{
    static bool has_begun;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r%s: %d%%%s", doing, percent, percent == 100 || must_stop ? "\n" : "");
    else if (!has_begun || percent == 100)
        command_say("%s", percent == 100 ? done : doing);
    has_begun = percent < 100;
    return !must_stop;
}
