#include "text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "text.h"
#include "times.h"

#define CHUNK_BYTES 32768
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_COPY "cannot keep a copy of the pipe: %s; set TMPDIR"

struct text_file {
    size_t max_line_bytes;
    struct stat status;
    FILE *source;
    FILE *copy;      /* of what a pipe gave so far, if it must be read again; or NULL */
    iconv_t decoder; /* NULL for UTF-8 */
    size_t bytes_read, line_number;
    bool follows_cr, is_unended;
    char raw[CHUNK_BYTES]; /* read, but not yet decoded */
    size_t raw_bytes;
    char text[2 * CHUNK_BYTES + 1]; /* decoded and terminated */
    size_t text_bytes, text_taken;
};

static bool open_copy(struct text_file *file, struct failure *failure)
{
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/bankwatch-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkostemp(path, O_CLOEXEC);
    return (fd >= 0 && unlink(path) == 0 && (file->copy = fdopen(fd, "w+"))) ||
           FAIL(failure, NO_COPY, strerror(errno));
}

struct text_file *text_file_open(const char *path, struct text_file_options options,
                                 struct failure *failure)
{
    struct text_file *file = calloc(1, sizeof *file);
    if (!file || !(file->source = path ? fopen(path, "re") : fdopen(dup(STDIN_FILENO), "r")) ||
        fstat(fileno(file->source), &file->status) != 0) {
        failure_set(failure, "%s", strerror(errno));
    } else if (!options.rewinds || S_ISREG(file->status.st_mode) || open_copy(file, failure)) {
        file->max_line_bytes = options.max_line_bytes;
        return file;
    }
    text_file_close(file);
    return NULL;
}

void text_file_rewind(struct text_file *file)
{
    fseek(file->copy ? file->copy : file->source, 0, SEEK_SET);
    file->follows_cr = false;
    file->bytes_read = file->line_number = 0;
    file->raw_bytes = file->text_bytes = file->text_taken = 0;
}

void text_file_close(struct text_file *file)
{
    if (file && file->decoder)
        iconv_close(file->decoder);
    if (file && file->source)
        fclose(file->source);
    if (file && file->copy)
        fclose(file->copy);
    free(file);
}

/* Fills `raw`, unless the file ends first. */
static bool read_raw(struct text_file *file, struct failure *failure)
{
    char *space = file->raw + file->raw_bytes;
    size_t room = sizeof file->raw - file->raw_bytes;
    size_t old = file->copy ? fread(space, 1, room, file->copy) : 0;
    size_t new = fread(space + old, 1, room - old, file->source);
    if (ferror(file->source))
        return FAIL(failure, "%s", strerror(errno));
    if (file->copy && (ferror(file->copy) || fwrite(space + old, 1, new, file->copy) != new ||
                       fflush(file->copy) != 0))
        return FAIL(failure, NO_COPY, strerror(errno));
    file->raw_bytes += old + new;
    file->bytes_read += old + new;
    return true;
}

/* Refills `text`, which stays empty only at the end of the file. */
static bool refill(struct text_file *file, struct failure *failure)
{
    bool is_first = file->bytes_read == 0;
    if (!read_raw(file, failure))
        return false;
    char *from = file->raw, *to = file->text;
    size_t room = sizeof file->text - 1;
    bool is_last = file->raw_bytes < sizeof file->raw;
    if (is_first && !file->decoder &&
        (memcmp(from, "\xff\xfe", 2) == 0 || memcmp(from, "\xfe\xff", 2) == 0)) {
        iconv_t decoder = iconv_open("UTF-8", *from == '\xff' ? "UTF-16LE" : "UTF-16BE");
        if ((intptr_t)decoder == -1)
            return FAIL(failure, "this system's iconv lacks UTF-16; save it as UTF-8");
        file->decoder = decoder;
    }
    if (!file->decoder) {
        to = mempcpy(to, from, file->raw_bytes);
        file->raw_bytes = 0;
    } else if (iconv(file->decoder, &from, &file->raw_bytes, &to, &room) == (size_t)-1 &&
               (errno != EINVAL || is_last)) {
        return FAIL(failure, "its UTF-16 is cut or damaged, or has text in another encoding "
                             "appended; save each part as UTF-8");
    }
    memmove(file->raw, from, file->raw_bytes); /* a character that the next read completes */
    *to = '\0';
    file->text_bytes = (size_t)(to - file->text);
    file->text_taken = 0;
    return true;
}

/* Returns whether the line's end was among the text at hand. */
static bool take_text(struct text_file *file, struct buffer *line)
{
    const char *start = file->text + file->text_taken, *end = file->text + file->text_bytes;
    start += file->follows_cr && *start == '\n';
    const char *at = start + strcspn(start, "\r\n");
    while (at < end && !*at)
        at += 1 + strcspn(at + 1, "\r\n");
    buffer_append(line, start, (size_t)(at - start));
    file->follows_cr = *at == '\r';
    file->text_taken = (size_t)(at - file->text) + (at < end);
    return at < end;
}

enum text_file_status text_file_next(struct text_file *file, struct buffer *line,
                                     struct failure *failure)
{
    buffer_clear(line);
    for (bool has_ended = false; !has_ended;) {
        if (file->text_taken == file->text_bytes && !refill(file, failure))
            return TEXT_FILE_FAILED;
        if (file->text_bytes == 0 && line->length == 0)
            return TEXT_FILE_END;
        has_ended = file->text_bytes == 0 || take_text(file, line);
        if (line->failed || line->length > file->max_line_bytes) {
            failure_set(failure, "line %zu %s of %zu bytes", file->line_number + 1,
                        line->failed ? "does not fit in memory, below the limit"
                                     : "is past the limit",
                        file->max_line_bytes);
            return TEXT_FILE_FAILED;
        }
    }
    file->line_number++;
    file->is_unended = file->text_bytes == 0;
    if (text_starts_with(buffer_text(line), BYTE_ORDER_MARK)) { /* also where files were joined */
        line->length -= strlen(BYTE_ORDER_MARK);
        memmove(line->data, line->data + strlen(BYTE_ORDER_MARK), line->length + 1);
    }
    return TEXT_FILE_LINE;
}

size_t text_file_line_number(const struct text_file *file)
{
    return file->line_number;
}

bool text_file_line_is_unended(const struct text_file *file)
{
    return file->is_unended;
}

bool text_file_is_utf16(const struct text_file *file)
{
    return file->decoder;
}

double text_file_share_read(const struct text_file *file)
{
    return S_ISREG(file->status.st_mode)
               ? fmin((double)file->bytes_read / (double)file->status.st_size, 1)
               : NAN;
}

int64_t text_file_modified_ns(const struct text_file *file)
{
    struct timespec modified = file->status.st_mtim;
    bool is_known = S_ISREG(file->status.st_mode) && modified.tv_sec > 0 &&
                    modified.tv_sec < time_now_ns() / SECOND_NS;
    return is_known ? modified.tv_sec * SECOND_NS + modified.tv_nsec : time_now_ns();
}
