/* The buffers that CUPTI has been lent for its records. It hands back other tools' buffers too, and
 * those of an earlier trace. They are mapped, so that they leave nothing in the job's heap. */
#ifndef BANKWATCH_LOANS_H
#define BANKWATCH_LOANS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero-initialised has none. */
struct loans {
    struct loan {
        uint8_t *buffer;
        bool is_awaited;
    } * items;
    size_t count, capacity;
};

/* NULL without memory. */
uint8_t *loans_lend(struct loans *loans, size_t bytes);

/* Whether the buffer was lent, which leaves it to the caller to unmap. */
bool loans_take_back(struct loans *loans, const uint8_t *buffer);

bool loans_are_awaited(const struct loans *loans);

/* Awaits none of those that are out now. */
void loans_write_off(struct loans *loans);

#endif
