/* Packed, lines are their latest time and then, for each: its kernel's number and name, the length
 * of the rest in one byte, its kernel's id, its shape, how much earlier it is, and its figures.
 * Arrivals hold these bytes, so a change here needs a reader for the old form. */
#include "kernel_lines.h"

#include <stdlib.h>

#define MAX_REST_BYTES (WORD_BYTES + 2 * MAX_VARINT_BYTES + MAX_FIGURES_BYTES)
#define LONG_REST UINT8_MAX /* from here on, a varint follows with what is left of the length */

struct total total_empty(void)
{
    return (struct total){NOT_MEASURED, figures_empty()};
}

void total_add(struct total *total, const struct total *part)
{
    figures_add(&total->figures, &part->figures);
    if (part->last_ns > total->last_ns)
        total->last_ns = part->last_ns;
}

void kernel_lines_add(struct kernel_lines *lines, const struct kernel_line *line)
{
    if (ARRAY_RESERVE(lines->items, lines->capacity, lines->count + 1))
        lines->items[lines->count++] = *line;
    else
        lines->lacks_memory = true;
}

static int compare_lines(const void *left, const void *right)
{
    const struct kernel_line *a = left, *b = right;
    if (a->kernel.name_id != b->kernel.name_id)
        return a->kernel.name_id < b->kernel.name_id ? -1 : 1;
    return (a->shape_id > b->shape_id) - (a->shape_id < b->shape_id);
}

void kernel_lines_sort(struct kernel_lines *lines)
{
    struct kernel_line *items = lines->items;
    size_t count = 1;
    while (count < lines->count && compare_lines(&items[count - 1], &items[count]) < 0)
        count++;
    if (count >= lines->count)
        return;
    qsort(items, lines->count, sizeof *items, compare_lines);
    count = 1;
    for (size_t i = 1; i < lines->count; i++) {
        if (compare_lines(&items[count - 1], &items[i]) == 0)
            total_add(&items[count - 1].total, &items[i].total);
        else
            items[count++] = items[i];
    }
    lines->count = count;
}

void kernel_lines_pack(struct buffer *bytes, const struct kernel_lines *lines)
{
    int64_t latest_ns = 0;
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i].total.last_ns > latest_ns)
            latest_ns = lines->items[i].total.last_ns;
    if (lines->count > 0)
        pack_varint(bytes, (uint64_t)latest_ns);
    for (size_t i = 0; i < lines->count; i++) {
        const struct kernel_line *line = &lines->items[i];
        unsigned char start[3 * MAX_VARINT_BYTES + 1], rest[MAX_REST_BYTES];
        unsigned char *end = put_word(rest, (uint64_t)line->kernel.id);
        end = put_varint(end, (uint64_t)line->shape_id);
        end = put_varint(end, (uint64_t)(latest_ns - line->total.last_ns));
        size_t length = (size_t)(put_figures(end, &line->total.figures) - rest);

        end = put_varint(start, (uint64_t)line->kernel.number);
        end = put_varint(end, (uint64_t)line->kernel.name_id);
        *end++ = length < LONG_REST ? (unsigned char)length : LONG_REST;
        if (length >= LONG_REST)
            end = put_varint(end, length - LONG_REST);
        buffer_append(bytes, start, (size_t)(end - start));
        buffer_append(bytes, rest, length);
    }
}

bool kernel_lines_unpack(struct kernel_lines *lines, struct unpacking bytes)
{
    uint64_t latest_ns = bytes.left > 0 ? unpack_varint(&bytes) : 0;
    while (bytes.left > 0) {
        struct kernel_line line;
        line.kernel.number = (int64_t)unpack_varint(&bytes);
        line.kernel.name_id = (int64_t)unpack_varint(&bytes);
        struct unpacking first = unpack_span(&bytes, 1);
        size_t length = first.failed ? 0 : *first.at;
        struct unpacking rest =
            unpack_span(&bytes, length < LONG_REST ? length : length + unpack_varint(&bytes));
        line.kernel.id = (int64_t)unpack_word(&rest);
        line.shape_id = (int64_t)unpack_varint(&rest);
        line.total.last_ns = (int64_t)(latest_ns - unpack_varint(&rest));
        if (!unpack_figures(rest, &line.total.figures))
            return false;
        kernel_lines_add(lines, &line);
    }
    return !bytes.failed;
}
