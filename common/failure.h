/* Why a call failed, in words for the user: the thing, the cause and, where known, the fix. */
#ifndef BANKWATCH_FAILURE_H
#define BANKWATCH_FAILURE_H

#include <stdbool.h>

struct failure {
    char message[512];
};

/* Sets the message, which may quote the previous one. Long messages are cut. */
__attribute__((format(printf, 2, 3))) void failure_set(struct failure *failure, const char *format,
                                                       ...);

/* The same, but after what the message already says, if anything. */
__attribute__((format(printf, 2, 3))) void failure_add(struct failure *failure, const char *format,
                                                       ...);

/* Sets the message and is false, for `return FAIL(...)`. */
#define FAIL(failure, ...) (failure_set(failure, __VA_ARGS__), false)

#endif
