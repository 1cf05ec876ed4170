#include "log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "recording.h"
#include "text.h"
#include "times.h"

static const char *log_path;

void log_set_path(const char *path)
{
    log_path = path;
}

/* This may run on a thread of the job's, which must not get the signal of a write that fails. */
static void write_without_signal(const struct buffer *text, int fd)
{
    sigset_t raised, before;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    int error = buffer_write_fd(text, fd);
    if (error == EPIPE || error == EFBIG) {
        sigdelset(&raised, error == EPIPE ? SIGXFSZ : SIGPIPE);
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void log_append(const char *path, const struct buffer *text)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (fd < 0)
        return;
    write_without_signal(text, fd);
    close(fd);
}

void log_line(const char *format, ...)
{
    if (!log_path)
        return;
    char message[1024], time[TIME_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    time_format(time_now_ns() / MILLISECOND_NS * MILLISECOND_NS, time);

    struct buffer line = {0};
    buffer_format(&line, "%s bankwatch[%d] ", time, (int)getpid());
    text_append_printable(&line, message);
    buffer_append_text(&line, "\n");
    log_append(log_path, &line);
    buffer_free(&line);
}

void log_recording(const char *path, unsigned number, const struct samples *samples,
                   const struct trace *trace)
{
    struct buffer text = {0};
    if (!*path)
        return;
    recording_write(&text, number, samples, trace);
    log_append(path, &text);
    buffer_free(&text);
}
