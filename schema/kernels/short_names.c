#include "short_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "map.h"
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

struct shortening {
    const char **sorted; /* the different texts */
    size_t sorted_count;
    struct map by_name; /* the result for each name so far */
    struct map taken;   /* those results, as keys */
    size_t count, columns;
};

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void sort_texts(struct shortening *shortening, const struct buffer *texts)
{
    const char **sorted = shortening->sorted;
    for (size_t i = 0; i < shortening->count; i++)
        sorted[i] = buffer_text(&texts[i]);
    qsort(sorted, shortening->count, sizeof *sorted, by_text);
    for (size_t i = 0; i < shortening->count; i++)
        if (i == 0 || strcmp(sorted[i - 1], sorted[i]) != 0)
            sorted[shortening->sorted_count++] = sorted[i];
}

static size_t shared_bytes(const char *left, const char *right)
{
    size_t bytes = 0;
    while (left[bytes] && left[bytes] == right[bytes])
        bytes++;
    return bytes;
}

/* The column from which `text` differs from the text most like it, which is a sorted neighbour. */
static size_t find_difference(const struct shortening *shortening, const char *text)
{
    const char **first = shortening->sorted, **last = first + shortening->sorted_count - 1;
    const char **place = bsearch(&text, first, shortening->sorted_count, sizeof *first, by_text);
    size_t before = place > first ? shared_bytes(text, place[-1]) : 0;
    size_t after = place < last ? shared_bytes(text, place[1]) : 0;
    return short_name_columns(text) - short_name_columns(text + (before > after ? before : after));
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

/* `number` goes after the result if another name already has the same. */
static bool fit_one(struct shortening *shortening, const char *name, const char *text,
                    size_t number, struct buffer *result)
{
    const char **earlier = map_add(&shortening->by_name, MAP_TEXT(name), sizeof *earlier, NULL);
    if (!earlier)
        return false;
    if (*earlier) {
        buffer_append_text(result, *earlier);
        return !result->failed;
    }
    size_t difference = find_difference(shortening, text);
    append_cut(result, text, difference, shortening->columns);
    for (; !result->failed && map_find(&shortening->taken, MAP_TEXT(buffer_text(result)));
         number += shortening->count) {
        char suffix[24];
        size_t suffix_columns = (size_t)snprintf(suffix, sizeof suffix, " #%zu", number);
        buffer_clear(result);
        append_cut(result, text, difference, shortening->columns - suffix_columns);
        buffer_append_text(result, suffix);
    }
    *earlier = buffer_text(result);
    return !result->failed && map_add(&shortening->taken, MAP_TEXT(*earlier), 0, NULL);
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
    struct shortening shortening = {
        .sorted = calloc(count + 1, sizeof(char *)), .count = count, .columns = columns};
    bool done = texts && results && shortening.sorted && prepare(names, count, texts);
    if (done)
        sort_texts(&shortening, texts);
    for (size_t i = 0; done && i < count; i++)
        done = fit_one(&shortening, names[i], buffer_text(&texts[i]), i + 1, &results[i]);
    free(shortening.sorted);
    map_free(&shortening.by_name);
    map_free(&shortening.taken);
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
