#include "failure.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 1, 0))) static struct failure formatted(const char *format,
                                                                      va_list arguments)
{
    struct failure failure;
    vsnprintf(failure.message, sizeof failure.message, format, arguments);
    return failure;
}

void failure_set(struct failure *failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *failure = formatted(format, arguments);
    va_end(arguments);
}

void failure_add(struct failure *failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct failure more = formatted(format, arguments);
    va_end(arguments);
    failure_set(failure, "%s%s%s", failure->message, *failure->message ? "; " : "", more.message);
}
