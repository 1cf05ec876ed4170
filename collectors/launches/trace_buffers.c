#include "trace_buffers.h"

#include <sys/mman.h>

#include "buffer.h"

uint8_t *trace_buffers_add(struct trace_buffers *buffers, size_t bytes)
{
    if (!ARRAY_RESERVE(buffers->items, buffers->capacity, buffers->count + 1))
        return NULL;
    void *buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        return NULL;
    buffers->items[buffers->count++] = (struct trace_buffer){buffer, true};
    return buffer;
}

bool trace_buffers_remove(struct trace_buffers *buffers, const uint8_t *buffer)
{
    for (size_t i = 0; i < buffers->count; i++) {
        if (buffers->items[i].buffer == buffer) {
            buffers->items[i] = buffers->items[--buffers->count];
            return true;
        }
    }
    return false;
}

bool trace_buffers_are_awaited(const struct trace_buffers *buffers)
{
    for (size_t i = 0; i < buffers->count; i++)
        if (buffers->items[i].is_awaited)
            return true;
    return false;
}

void trace_buffers_abandon(struct trace_buffers *buffers)
{
    for (size_t i = 0; i < buffers->count; i++)
        buffers->items[i].is_awaited = false;
}
