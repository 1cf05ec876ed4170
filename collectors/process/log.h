/* The library's diagnostics. It is silent unless BANKWATCH_LOG names a file. */
#ifndef BANKWATCH_LOG_H
#define BANKWATCH_LOG_H

#include "buffer.h"
#include "trace.h"

/* `path` may be NULL, and must stay valid. Call before any other thread logs. */
void log_set_path(const char *path);

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Keeps no descriptor open in the job, and never waits for a reader. Failures are ignored. */
void log_append(const char *path, const struct buffer *text);

/* Appends a window as recording.h has it to the file `path`, unless that is "". */
void log_recording(const char *path, unsigned number, const struct samples *samples,
                   const struct trace *trace);

#endif
