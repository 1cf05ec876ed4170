#include "windows.h"

#include <stdio.h>
#include <stdlib.h>

#include "batch_reader.h"

void give_up_with(const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(2);
}

void windows_read(struct batch *windows[WINDOW_COUNT])
{
    for (int i = 0; i < WINDOW_COUNT; i++) {
        char path[sizeof TEST_DATA + 32];
        struct buffer text = {0};
        struct failure failure = {"cannot read the windows in " TEST_DATA};
        snprintf(path, sizeof path, TEST_DATA "/gpt2/gpt2-%02d.jsonl", i);
        require(buffer_read_file(&text, path, (size_t)BATCH_MAX_BYTES) == 0 &&
                    batch_read(text.data, text.length, &windows[i], &failure) == BATCH_READ_OK,
                failure.message);
        buffer_free(&text);
    }
}
