#include "failure.h"

#include <stdarg.h>
#include <stdio.h>

void failure_set(struct failure *failure, const char *format, ...)
{
    struct failure next;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.message, sizeof next.message, format, arguments);
    va_end(arguments);
    *failure = next;
}

void failure_add(struct failure *failure, const char *format, ...)
{
    struct failure more;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(more.message, sizeof more.message, format, arguments);
    va_end(arguments);
    failure_set(failure, "%s%s%s", failure->message, *failure->message ? "; " : "", more.message);
}
