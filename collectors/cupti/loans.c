#include "loans.h"

#include <sys/mman.h>

#include "buffer.h"

uint8_t *loans_lend(struct loans *loans, size_t bytes)
{
    if (!ARRAY_RESERVE(loans->items, loans->capacity, loans->count + 1))
        return NULL;
    void *buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        return NULL;
    loans->items[loans->count++] = (struct loan){buffer, true};
    return buffer;
}

bool loans_take_back(struct loans *loans, const uint8_t *buffer)
{
    for (size_t i = 0; i < loans->count; i++) {
        if (loans->items[i].buffer == buffer) {
            loans->items[i] = loans->items[--loans->count];
            return true;
        }
    }
    return false;
}

bool loans_are_awaited(const struct loans *loans)
{
    for (size_t i = 0; i < loans->count; i++)
        if (loans->items[i].is_awaited)
            return true;
    return false;
}

void loans_write_off(struct loans *loans)
{
    for (size_t i = 0; i < loans->count; i++)
        loans->items[i].is_awaited = false;
}
