#include "windows.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "batch_reader.h"

void give_up_with(const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(2);
}

void windows_read(const char *folder, struct batch *windows[WINDOW_COUNT])
{
    for (int i = 0; i < WINDOW_COUNT; i++) {
        char path[PATH_MAX];
        struct buffer text = {0};
        struct failure failure = {"cannot read the recorded windows"};
        snprintf(path, sizeof path, "%s/gpt2-%02d.jsonl", folder, i);
        require(buffer_read_file(&text, path, (size_t)BATCH_MAX_BYTES) == 0 &&
                    batch_read(text.data, text.length, &windows[i], &failure) == BATCH_READ_OK,
                failure.message);
        buffer_free(&text);
    }
}
