/* Growing bytes and arrays.
 *
 * A failed allocation sticks in `failed` and turns later appends into no-ops, so a writer checks
 * once at the end. Nothing here exits: this code runs inside other people's jobs. */
#ifndef BANKWATCH_BUFFER_H
#define BANKWATCH_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b))) /* for qsort */

/* Zero-initialised is empty. */
struct buffer {
    char *data; /* owned; NUL-terminated; NULL before the first append */
    size_t length;
    size_t capacity;
    bool failed;
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_append_text(struct buffer *buffer, const char *text);
__attribute__((format(printf, 2, 3))) void buffer_format(struct buffer *buffer, const char *format,
                                                         ...);

/* Appends what is left to read from `fd`. Returns 0 or an errno value, EFBIG once the buffer would
 * pass `limit_bytes`. */
int buffer_read_fd(struct buffer *buffer, int fd, size_t limit_bytes);
int buffer_read_file(struct buffer *buffer, const char *path, size_t limit_bytes);

/* Writes all of the contents to `fd`. Returns 0 or an errno value. */
int buffer_write_fd(const struct buffer *buffer, int fd);

/* The contents, never NULL. Valid until the buffer changes. */
const char *buffer_text(const struct buffer *buffer);

/* Empties the buffer, keeping its memory. */
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Makes room for `wanted` items in the malloc'd array whose pointer is at `items_address`.
 * Leaves the array as it was on failure. */
bool array_reserve(void *items_address, size_t *capacity, size_t wanted, size_t item_bytes);

#define ARRAY_RESERVE(items, capacity, wanted)                                                     \
    array_reserve(&(items), &(capacity), wanted, sizeof *(items))

#endif
