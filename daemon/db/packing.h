/* The bytes in which numbers and figures are stored. Databases hold them, so a change here needs a
 * reader for the old form. */
#ifndef BANKWATCH_PACKING_H
#define BANKWATCH_PACKING_H

#include "figures.h"

#define MAX_VARINT_BYTES 10
#define WORD_BYTES 8
#define MAX_FIGURES_BYTES (MAX_VARINT_BYTES * (4 + SUM_COUNT) + WORD_BYTES * ESTIMATE_COUNT)

/* Each writes at `at`, where there is room, and returns the end of what it wrote. */
unsigned char *put_varint(unsigned char *at, uint64_t value);
unsigned char *put_word(unsigned char *at, uint64_t value);
unsigned char *put_real(unsigned char *at, double value); /* at most MAX_VARINT_BYTES */
unsigned char *put_figures(unsigned char *at, const struct figures *figures);

void pack_varint(struct buffer *bytes, uint64_t value);

/* Bytes still to be read. A read past their end gives 0 and sticks in `failed`. */
struct unpacking {
    const unsigned char *at;
    size_t left;
    bool failed;
};

static inline struct unpacking unpacking_of(const struct buffer *buffer)
{
    return (struct unpacking){.at = (const unsigned char *)buffer->data, .left = buffer->length};
}

static inline uint64_t unpack_varint(struct unpacking *bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < MAX_VARINT_BYTES && i < bytes->left; i++) {
        unsigned char byte = bytes->at[i];
        value |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80) {
            bytes->at += i + 1;
            bytes->left -= i + 1;
            return value;
        }
    }
    *bytes = (struct unpacking){.failed = true};
    return 0;
}

uint64_t unpack_word(struct unpacking *bytes);
double unpack_real(struct unpacking *bytes);

/* The next `length` bytes, to be read on their own. */
static inline struct unpacking unpack_span(struct unpacking *bytes, size_t length)
{
    if (length > bytes->left)
        return *bytes = (struct unpacking){.failed = true};
    struct unpacking span = {.at = bytes->at, .left = length};
    if (length > 0)
        bytes->at += length;
    bytes->left -= length;
    return span;
}

/* False unless the bytes are exactly one set of figures. */
bool unpack_figures(struct unpacking bytes, struct figures *figures);

#endif
