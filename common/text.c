#include "text.h"

#include <string.h>

size_t text_character_bytes(const char *text, size_t length)
{
    static const uint32_t smallest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *byte = (const unsigned char *)text;
    if (length == 0)
        return 0;
    if (byte[0] < 0x80)
        return 1;
    size_t bytes = byte[0] >= 0xf0 ? 4 : byte[0] >= 0xe0 ? 3 : 2;
    if (byte[0] < 0xc0 || byte[0] > 0xf4 || bytes > length)
        return 0;
    uint32_t code = byte[0] & (0x7fu >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if ((byte[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (byte[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest_of_length[bytes] || code > 0x10ffff || surrogate ? 0 : bytes;
}

void text_append_printable(struct buffer *buffer, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        const unsigned char *byte = (const unsigned char *)text;
        size_t bytes = text_character_bytes(text, left);
        while (byte[0] >= ' ' && byte[0] <= '~' && byte[bytes] >= ' ' && byte[bytes] <= '~')
            bytes++;
        bool c1_control = bytes == 2 && byte[0] == 0xc2 && byte[1] < 0xa0;
        if (bytes == 0 || byte[0] < 0x20 || byte[0] == 0x7f || c1_control) {
            buffer_format(buffer, "\\x%02x", byte[0]);
            bytes = 1;
        } else {
            buffer_append(buffer, text, bytes);
        }
        text += bytes;
        left -= bytes;
    }
}

void text_copy(char *destination, size_t size, const char *text)
{
    size_t length = strlen(text), done = 0;
    while (done < length) {
        size_t bytes = text_character_bytes(text + done, length - done);
        if (done + (bytes ? bytes : 1) >= size)
            break;
        if (bytes == 0)
            destination[done++] = '?';
        for (; bytes > 0; bytes--, done++)
            destination[done] = text[done];
    }
    destination[done] = '\0';
}

bool text_parse_count(const char *text, int64_t *count)
{
    int64_t value = 0;
    if (!*text)
        return false;
    for (; *text; text++) {
        int digit = *text - '0';
        if (digit < 0 || digit > 9 || value > (INT64_MAX - digit) / 10)
            return false;
        value = value * 10 + digit;
    }
    *count = value;
    return true;
}

bool text_is_utf8(const char *text)
{
    size_t left = strlen(text);
    for (size_t bytes; left > 0 && (bytes = text_character_bytes(text, left)) > 0; left -= bytes)
        text += bytes;
    return left == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
