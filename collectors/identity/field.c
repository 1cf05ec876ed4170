#include "field.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "hash.h"
#include "text.h"

#define HASH_SUFFIX_BYTES 17 /* a dash and 16 digits */
#define SHOWN_VALUE_BYTES 48

bool field_is_one_of(const char *word, size_t length, const char *words)
{
    while (*words) {
        size_t other_length = strcspn(words, " ");
        if (other_length == length && strncmp(word, words, length) == 0)
            return true;
        words += other_length + (words[other_length] == ' ');
    }
    return false;
}

const char *field_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void append_hash(char *destination, const char *text, size_t length)
{
    snprintf(destination + strlen(destination), HASH_SUFFIX_BYTES + 1, "-%016" PRIx64,
             hash_mix(hash_bytes(HASH_START, text, length)));
}

bool field_copy(char field[FIELD_BYTES], const char *text)
{
    text = text ? text + strspn(text, BLANKS) : "";
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        length--;
    bool fits = length < FIELD_BYTES;
    text_copy(field, fits ? length + 1 : FIELD_BYTES - HASH_SUFFIX_BYTES, text);
    if (!fits)
        append_hash(field, text, length);
    return fits;
}

bool field_copy_id(char id[BATCH_MAX_ID_BYTES + 1], const char *text)
{
    if (batch_id_is_valid(text)) {
        text_copy(id, BATCH_MAX_ID_BYTES + 1, text);
        return true;
    }
    size_t length = 0;
    for (const char *at = text; *at && length < BATCH_MAX_ID_BYTES - HASH_SUFFIX_BYTES; at++) {
        id[length] = *at;
        id[length + 1] = '\0';
        if (batch_id_is_valid(id))
            length++;
        else if (length > 0 && id[length - 1] != '_')
            id[length++] = '_';
    }
    id[length] = '\0';
    if (length == 0)
        text_copy(id, BATCH_MAX_ID_BYTES + 1, "run");
    append_hash(id, text, strlen(text));
    return false;
}

void field_complain(char complaint[FIELD_BYTES], const char *variable, const char *value,
                    const char *fault)
{
    char shown[SHOWN_VALUE_BYTES];
    text_copy(shown, sizeof shown, value);
    struct buffer all = {0};
    buffer_format(&all, "%s%s%s: \"", complaint, complaint[0] ? ". " : "", variable);
    text_append_printable(&all, shown);
    buffer_format(&all, "%s\" %s", strlen(shown) < strlen(value) ? "..." : "", fault);
    if (!all.failed && all.length < FIELD_BYTES)
        text_copy(complaint, FIELD_BYTES, buffer_text(&all));
    buffer_free(&all);
}
