/* nvcc tells a file's private names from other files' by a module id, which changes with the
 * build's folder and with the file's contents:
 *
 *     _<hash of the path>_<length of FILE>_<FILE>_<tail>
 *
 * The tail is a hash of the file's first public symbol, or that symbol itself if it is short, and
 * may end in a process id. So only the length that the mangling gives says where it ends. The key
 * keeps FILE alone, and stays a well-formed mangled name. */
#include "kernel_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "text.h"

#define HASH_DIGITS 8
#define MAX_TAIL_BYTES 20 /* a hash, an underscore and a process id */
#define MAX_LENGTH_DIGITS 3

struct module_id {
    const char *file;
    size_t file_bytes;
    const char *tail;
};

static bool starts_with_hash(const char *text)
{
    for (int i = 0; i < HASH_DIGITS; i++)
        if (!isxdigit((unsigned char)text[i]))
            return false;
    return true;
}

static bool read_module_id(const char *text, struct module_id *id)
{
    if (*text != '_' || !starts_with_hash(text + 1) || text[1 + HASH_DIGITS] != '_')
        return false;
    const char *digits = text + HASH_DIGITS + 2;
    size_t digit_count = strspn(digits, "0123456789");
    if (digit_count == 0 || digit_count > MAX_LENGTH_DIGITS || digits[digit_count] != '_')
        return false;
    id->file = digits + digit_count + 1;
    id->file_bytes = strtoul(digits, NULL, 10);
    if (strnlen(id->file, id->file_bytes) < id->file_bytes || id->file[id->file_bytes] != '_')
        return false;
    id->tail = id->file + id->file_bytes + 1;
    return true;
}

static bool is_tail_end(const char *start, size_t length, const struct module_id *id)
{
    size_t before_tail = (size_t)(id->tail - start);
    return length > before_tail && length <= before_tail + MAX_TAIL_BYTES &&
           strnlen(start, length) == length;
}

/* Rewrites <length><marker><module id>, where `text` is at the marker and the length is at the end
 * of `key` already. Returns where the symbol goes on, or NULL if this is no such name. */
static const char *strip_scope(struct buffer *key, const char *text, const char *marker)
{
    struct module_id id;
    if (!text_starts_with(text, marker) || !read_module_id(text + strlen(marker), &id))
        return NULL;

    /* The name before may end in digits too, so take only as many as make a fitting length. */
    for (size_t digits = 1; digits <= MAX_LENGTH_DIGITS && digits <= key->length; digits++) {
        const char *number = key->data + key->length - digits;
        if (!isdigit((unsigned char)*number))
            break;
        size_t length = strtoul(number, NULL, 10);
        if (is_tail_end(text, length, &id)) {
            key->length -= digits;
            buffer_format(key, "%zu%s_%.*s", strlen(marker) + 1 + id.file_bytes, marker,
                          (int)id.file_bytes, id.file);
            return text + length;
        }
    }
    if (!starts_with_hash(id.tail))
        return NULL;
    buffer_format(key, "%s_%.*s", marker, (int)id.file_bytes, id.file);
    return id.tail + HASH_DIGITS;
}

/* With -rdc, a static kernel's symbol starts with __nv_static_<length>_<module id>. */
static const char *strip_static_prefix(struct buffer *key, const char *symbol)
{
    static const char marker[] = "__nv_static_";
    struct module_id id;
    char *end;
    if (!text_starts_with(symbol, marker))
        return symbol;
    size_t length = strtoul(symbol + strlen(marker), &end, 10);
    if (*end != '_' || !read_module_id(end + 1, &id) || !is_tail_end(end + 1, length, &id))
        return symbol;
    buffer_format(key, "%s%.*s", marker, (int)id.file_bytes, id.file);
    return end + 1 + length;
}

char *kernel_name_key(const char *symbol)
{
    struct buffer key = {0};
    buffer_append_text(&key, "");
    const char *text = strip_static_prefix(&key, symbol);
    while (*text && !key.failed) {
        const char *next = strip_scope(&key, text, "_GLOBAL__N_");
        if (!next)
            next = strip_scope(&key, text, "_INTERNAL");
        if (!next) {
            next = strchrnul(text + 1, '_');
            buffer_append(&key, text, (size_t)(next - text));
        }
        text = next;
    }
    if (key.failed)
        buffer_free(&key);
    return key.data;
}
