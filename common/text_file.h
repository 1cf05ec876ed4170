/* The lines of a text file as people save it: in UTF-8 or, after a byte order mark, UTF-16, and
 * ended by LF, CRLF or CR. Lines come out in UTF-8, without their end or a byte order mark. */
#ifndef BANKWATCH_TEXT_FILE_H
#define BANKWATCH_TEXT_FILE_H

#include <stdint.h>

#include "buffer.h"
#include "failure.h"

struct text_file;

struct text_file_options {
    size_t max_line_bytes;
    bool rewinds; /* so what is read from a pipe is kept, in an unnamed file under TMPDIR */
};

enum text_file_status {
    TEXT_FILE_LINE,
    TEXT_FILE_END,
    TEXT_FILE_FAILED,
};

/* A NULL `path` is standard input. No failure here names the file, or quotes from it. */
struct text_file *text_file_open(const char *path, struct text_file_options options,
                                 struct failure *failure);
void text_file_close(struct text_file *file);

/* Replaces the contents of `line`, which may then hold NUL bytes. */
enum text_file_status text_file_next(struct text_file *file, struct buffer *line,
                                     struct failure *failure);

/* Needs the option `rewinds`. */
void text_file_rewind(struct text_file *file);

/* Of the latest line, from 1. */
size_t text_file_line_number(const struct text_file *file);

/* Whether the latest line is the last one and has no end, as in a file that was cut. */
bool text_file_line_is_unended(const struct text_file *file);

bool text_file_is_utf16(const struct text_file *file);

/* From 0 to 1. NAN for a pipe. */
double text_file_share_read(const struct text_file *file);

/* For a pipe, the present. */
int64_t text_file_modified_ns(const struct text_file *file);

#endif
