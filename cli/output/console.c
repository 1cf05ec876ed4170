#include "console.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "text.h"

void command_say(const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    /* One write, so that the lines of several ranks or threads do not mix. */
    struct buffer line = {0};
    buffer_append_text(&line, "bankwatch: ");
    text_append_printable(&line, message);
    buffer_append_text(&line, "\n");
    if (line.failed)
        fputs("bankwatch: out of memory\n", stderr);
    else
        buffer_write_fd(&line, STDERR_FILENO);
    buffer_free(&line);
}

void command_say_note(const char *note)
{
    command_say("%s", note);
}

int command_fail(const struct failure *failure)
{
    command_say("%s", failure->message);
    return STATUS_ERROR;
}

int command_print(struct buffer *output, int status)
{
    int error = buffer_write_fd(output, STDOUT_FILENO);
    buffer_free(output);
    if (error)
        command_say("cannot write the output: %s", strerror(error));
    return error ? STATUS_ERROR : status;
}
