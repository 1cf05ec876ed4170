#include "recording.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "batch_reader.h"
#include "windows.h"

const struct recording *recording_named(const char *name)
{
    static struct map known;
    bool is_new;
    struct recording *recording = map_add(&known, MAP_TEXT(name), sizeof *recording, &is_new);
    require(recording, "out of memory");
    if (!is_new)
        return recording;
    char path[PATH_MAX], piece[65536];
    struct buffer text = {0};
    snprintf(path, sizeof path, TEST_DATA "/changes/%s.jsonl.gz", name);
    gzFile file = gzopen(path, "r");
    for (int length; file && (length = gzread(file, piece, sizeof piece)) > 0;)
        buffer_append(&text, piece, (size_t)length);
    require(file && gzclose(file) == Z_OK && text.data && !text.failed, "cannot read a recording");
    for (const char *at = text.data; *at && recording->count < RECORDING_MAX_WINDOWS;) {
        const char *next = strstr(at, "\n{");
        size_t length = next ? (size_t)(next + 1 - at) : strlen(at);
        struct failure failure;
        require(batch_read(at, length, &recording->windows[recording->count++], &failure) ==
                    BATCH_READ_OK,
                failure.message);
        at += length;
    }
    buffer_free(&text);
    return recording;
}
