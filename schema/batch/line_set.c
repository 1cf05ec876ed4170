#include "line_set.h"

#include <stdlib.h>
#include <string.h>

static int by_place(const struct batch_line *left, const struct batch_line *right)
{
    if (left->line != right->line)
        return ORDER_OF(left->line, right->line);
    if (left->offset != right->offset)
        return ORDER_OF(left->offset, right->offset);
    if (left->access != right->access)
        return ORDER_OF(left->access, right->access);
    return strcmp(left->file ? left->file : "", right->file ? right->file : "");
}

static int by_excess(const void *left_item, const void *right_item)
{
    const struct batch_line *left = left_item, *right = right_item;
    int order = ORDER_OF(right->excess_wavefronts, left->excess_wavefronts);
    return order ? order : by_place(left, right);
}

/* Counts that would overflow are left out whole, which keeps the degree true. */
static void add_counts(struct batch_line *total, const struct batch_line *part)
{
    if (total->wavefronts > INT64_MAX - part->wavefronts)
        return;
    total->wavefronts += part->wavefronts;
    total->excess_wavefronts += part->excess_wavefronts;
}

bool line_set_add(struct line_set *set, const struct batch_line *line)
{
    for (size_t i = 0; i < set->count; i++) {
        if (by_place(&set->items[i], line) == 0) {
            add_counts(&set->items[i], line);
            return true;
        }
    }
    if (set->count >= (size_t)4 * BATCH_MAX_LINES)
        line_set_rank(set);
    if (!ARRAY_RESERVE(set->items, set->capacity, set->count + 1))
        return false;
    char *file = line->file ? strdup(line->file) : NULL;
    if (line->file && !file)
        return false;
    set->items[set->count] = *line;
    set->items[set->count++].file = file;
    return true;
}

static void keep_first(struct line_set *set, size_t count)
{
    while (set->count > count)
        free((char *)set->items[--set->count].file);
}

void line_set_rank(struct line_set *set)
{
    if (set->count > 1)
        qsort(set->items, set->count, sizeof *set->items, by_excess);
    keep_first(set, BATCH_MAX_LINES);
}

void line_set_free(struct line_set *set)
{
    keep_first(set, 0);
    free(set->items);
    *set = (struct line_set){0};
}
