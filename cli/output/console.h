/* What a command prints, and the status that it ends with. */
#ifndef BANKWATCH_CONSOLE_H
#define BANKWATCH_CONSOLE_H

#include "buffer.h"
#include "failure.h"

enum exit_status {
    STATUS_OK = 0,
    STATUS_REGRESSION = 1,
    STATUS_ERROR = 2,
};

/* Prints "bankwatch: MESSAGE" on standard error, with control characters made harmless. */
__attribute__((format(printf, 1, 2))) void command_say(const char *format, ...);

/* The same for a ready message, so that it can be passed as a callback. */
void command_say_note(const char *note);

/* Says why, and returns STATUS_ERROR. */
int command_fail(const struct failure *failure);

/* Writes `output` to standard output and frees it. Returns `status`, or STATUS_ERROR after saying
 * why that failed. */
int command_print(struct buffer *output, int status);

#endif
