/* The buffers that CUPTI has been lent for its records. It hands back other tools' buffers too, and
 * those of an earlier trace. They are mapped, so that they leave nothing in the job's heap. */
#ifndef BANKWATCH_TRACE_BUFFERS_H
#define BANKWATCH_TRACE_BUFFERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero-initialised has none. */
struct trace_buffers {
    struct trace_buffer {
        uint8_t *buffer;
        bool is_awaited;
    } * items;
    size_t count, capacity;
};

/* NULL without memory. */
uint8_t *trace_buffers_add(struct trace_buffers *buffers, size_t bytes);

/* Whether the buffer was lent, which leaves it to the caller to unmap. */
bool trace_buffers_remove(struct trace_buffers *buffers, const uint8_t *buffer);

bool trace_buffers_are_awaited(const struct trace_buffers *buffers);

/* Awaits none of those that are out now. */
void trace_buffers_abandon(struct trace_buffers *buffers);

#endif
