#include "short_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "name_outline.h"
#include "text.h"

#define ELLIPSIS "…"

/* How much is shown from the first difference on, where there is room. */
#define DIFFERENCE_COLUMNS 6

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t short_name_columns(const char *text)
{
    size_t columns = 0;
    for (; *text; text++)
        columns += !continues_character(*text);
    return columns;
}

static const char *skip_columns(const char *text, size_t columns)
{
    for (; *text && columns > 0; columns--)
        do
            text++;
        while (continues_character(*text));
    return text;
}

static void append_columns(struct buffer *result, const char *text, size_t first, size_t columns)
{
    const char *start = skip_columns(text, first);
    buffer_append(result, start, (size_t)(skip_columns(start, columns) - start));
}

/* The column from which texts[index] differs from the text most like it. */
static size_t find_difference(const struct buffer *texts, size_t count, size_t index)
{
    const char *text = buffer_text(&texts[index]);
    size_t most_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const char *other = buffer_text(&texts[i]);
        size_t bytes = 0;
        while (text[bytes] && text[bytes] == other[bytes])
            bytes++;
        if (text[bytes] != other[bytes] && bytes > most_bytes)
            most_bytes = bytes;
    }
    return short_name_columns(text) - short_name_columns(text + most_bytes);
}

/* Keeps the start and, if it lies further on, the stretch around the column `difference`. */
static void append_cut(struct buffer *result, const char *text, size_t difference, size_t columns)
{
    size_t length = short_name_columns(text);
    if (length <= columns) {
        buffer_append_text(result, text);
        return;
    }
    if (difference + DIFFERENCE_COLUMNS < columns) {
        append_columns(result, text, 0, columns - 1);
        buffer_append_text(result, ELLIPSIS);
        return;
    }
    size_t head = columns / 2, rest = columns - head - 1;
    size_t first = difference > head + rest / 3 ? difference - rest / 3 : head;
    append_columns(result, text, 0, head);
    buffer_append_text(result, ELLIPSIS);
    if (first + rest >= length) {
        append_columns(result, text, length - rest, rest);
    } else {
        append_columns(result, text, first, rest - 1);
        buffer_append_text(result, ELLIPSIS);
    }
}

static bool is_taken(const struct buffer *results, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(buffer_text(&results[i]), buffer_text(&results[index])) == 0)
            return true;
    return false;
}

/* Fills results[index], given the results before it. */
static bool fit_one(const char *const *names, const struct buffer *texts, size_t count,
                    size_t index, size_t columns, struct buffer *results)
{
    struct buffer *result = &results[index];
    for (size_t i = 0; i < index; i++) {
        if (strcmp(names[i], names[index]) == 0) {
            buffer_append_text(result, buffer_text(&results[i]));
            return !result->failed;
        }
    }
    const char *text = buffer_text(&texts[index]);
    size_t difference = find_difference(texts, count, index);
    append_cut(result, text, difference, columns);
    for (size_t number = index + 1; !result->failed && is_taken(results, index); number += count) {
        char suffix[24];
        size_t suffix_columns = (size_t)snprintf(suffix, sizeof suffix, " #%zu", number);
        buffer_clear(result);
        append_cut(result, text, difference, columns - suffix_columns);
        buffer_append_text(result, suffix);
    }
    return !result->failed;
}

static bool copy_printable(const char *const *names, size_t count, struct buffer *texts)
{
    for (size_t i = 0; i < count; i++) {
        text_append_printable(&texts[i], names[i]);
        if (texts[i].failed)
            return false;
    }
    return true;
}

static struct buffer *shorten(const char *const *names, size_t count, size_t columns,
                              bool (*prepare)(const char *const *, size_t, struct buffer *))
{
    struct buffer *texts = calloc(count + 1, sizeof *texts);
    struct buffer *results = calloc(count + 1, sizeof *results);
    bool done = texts && results && prepare(names, count, texts);
    for (size_t i = 0; done && i < count; i++)
        done = fit_one(names, texts, count, i, columns, results);
    short_names_free(texts, count);
    if (done)
        return results;
    short_names_free(results, count);
    return NULL;
}

struct buffer *short_names_of_kernels(const char *const *names, size_t count, size_t columns)
{
    return shorten(names, count, columns, name_outline);
}

struct buffer *short_names_of_texts(const char *const *names, size_t count, size_t columns)
{
    return shorten(names, count, columns, copy_printable);
}

void short_names_free(struct buffer *short_names, size_t count)
{
    for (size_t i = 0; short_names && i < count; i++)
        buffer_free(&short_names[i]);
    free(short_names);
}
