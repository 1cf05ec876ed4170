#include "json_arena.h"

#include <cJSON.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define BLOCK_BYTES ((size_t)32 * 1024)

struct block {
    struct block *previous;
    size_t used_bytes, bytes;
    alignas(max_align_t) char data[];
};

static _Thread_local bool is_open;
static _Thread_local struct block *latest;

static void *allocate(size_t bytes)
{
    if (!is_open)
        return malloc(bytes);
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!latest || latest->bytes - latest->used_bytes < bytes) {
        size_t room = bytes > BLOCK_BYTES / 4 ? bytes + BLOCK_BYTES / 8 : BLOCK_BYTES;
        struct block *block = malloc(sizeof *block + room);
        if (!block)
            return NULL;
        *block = (struct block){.previous = latest, .bytes = room};
        latest = block;
    }
    latest->used_bytes += bytes;
    return latest->data + latest->used_bytes - bytes;
}

static void release(void *memory)
{
    if (!is_open)
        free(memory);
}

void json_arena_install(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, release});
}

void json_arena_open(void)
{
    is_open = true;
}

void json_arena_close(void)
{
    is_open = false;
    while (latest) {
        struct block *previous = latest->previous;
        free(latest);
        latest = previous;
    }
}
