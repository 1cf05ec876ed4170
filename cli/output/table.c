#include "table.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "short_names.h"
#include "text.h"

#define GAP_COLUMNS 2
#define KERNEL_MIN_COLUMNS 28

struct filled_column {
    const struct table_column *column;
    struct buffer *cells; /* printable; NULL if the column is left out */
    size_t width;
};

/* NULL unless all are the same. */
static const char *common_text(const char *const *texts, size_t count)
{
    for (size_t row = 1; row < count; row++)
        if (strcmp(texts[row], texts[0]) != 0)
            return NULL;
    return texts[0];
}

static void append_shared(struct buffer *caption, const char *heading, const char *value)
{
    struct buffer *shown = short_names_of_texts(&value, 1, TABLE_COLUMNS);
    buffer_append_text(caption, caption->length > 0 ? ", " : "");
    for (; *heading; heading++)
        buffer_format(caption, "%c", tolower((unsigned char)*heading));
    if (shown)
        buffer_format(caption, " %s", buffer_text(shown));
    else
        caption->failed = true;
    short_names_free(shown, 1);
}

/* Either fills the column, or adds it to `caption`, or drops it. */
static bool place(struct filled_column *filled, const char *const *texts, size_t count,
                  size_t used_columns, struct buffer *caption)
{
    const struct table_column *column = filled->column;
    const char *common = common_text(texts, count);
    if (common && (*common ? column->traits & TABLE_SHARED : !(column->traits & TABLE_KEPT))) {
        if (*common)
            append_shared(caption, column->heading, common);
        return true;
    }
    size_t left_columns = used_columns + KERNEL_MIN_COLUMNS < TABLE_COLUMNS
                              ? TABLE_COLUMNS - used_columns
                              : KERNEL_MIN_COLUMNS;
    size_t max_columns = column->max_columns ? column->max_columns : SIZE_MAX;
    filled->cells = column->traits & TABLE_KERNEL
                        ? short_names_of_kernels(texts, count, left_columns)
                        : short_names_of_texts(texts, count, max_columns);
    if (!filled->cells)
        return false;
    filled->width = strlen(column->heading);
    for (size_t row = 0; row < count; row++) {
        size_t width = short_name_columns(buffer_text(&filled->cells[row]));
        if (width > filled->width)
            filled->width = width;
    }
    return true;
}

static bool fill(struct filled_column *filled, const cJSON *rows, size_t count, size_t used_columns,
                 struct buffer *caption)
{
    struct buffer *cells = calloc(count, sizeof *cells);
    const char **texts = calloc(count, sizeof *texts);
    bool done = cells && texts;
    const cJSON *item = rows->child;
    for (size_t row = 0; done && row < count; row++, item = item->next) {
        filled->column->cell(&cells[row], item, filled->column->member);
        texts[row] = buffer_text(&cells[row]);
        done = !cells[row].failed;
    }
    done = done && place(filled, texts, count, used_columns, caption);
    for (size_t row = 0; cells && row < count; row++)
        buffer_free(&cells[row]);
    free(cells);
    free(texts);
    return done;
}

/* Line 0 has the headings. */
static void append_line(struct buffer *text, const struct filled_column *filled,
                        size_t column_count, size_t line)
{
    size_t spaces = 0;
    for (size_t i = 0; i < column_count; i++) {
        if (!filled[i].cells)
            continue;
        const char *cell =
            line == 0 ? filled[i].column->heading : buffer_text(&filled[i].cells[line - 1]);
        if (!*cell)
            cell = "-";
        size_t padding = filled[i].width - short_name_columns(cell);
        bool is_right = filled[i].column->traits & TABLE_RIGHT;
        buffer_format(text, "%*s%s", (int)(spaces + (is_right ? padding : 0)), "", cell);
        spaces = GAP_COLUMNS + (is_right ? 0 : padding);
    }
    buffer_append_text(text, "\n");
}

/* Of the first `count` columns, with the gap after each. */
static size_t measure(const struct filled_column *filled, size_t count)
{
    size_t columns = 0;
    for (size_t i = 0; i < count; i++)
        if (filled[i].cells)
            columns += filled[i].width + GAP_COLUMNS;
    return columns;
}

static void drop(struct filled_column *filled, size_t row_count)
{
    short_names_free(filled->cells, row_count);
    filled->cells = NULL;
}

static bool lay_out(struct filled_column *filled, size_t column_count, const cJSON *rows,
                    size_t row_count, struct buffer *caption)
{
    for (size_t i = 0; i < column_count; i++)
        if (!fill(&filled[i], rows, row_count, measure(filled, i), caption))
            return false;
    for (size_t i = column_count; i-- > 0;)
        if (filled[i].column->traits & TABLE_SPARE &&
            measure(filled, column_count) > TABLE_COLUMNS + GAP_COLUMNS)
            drop(&filled[i], row_count);
    return !caption->failed;
}

void table_append(struct buffer *text, const struct table_column *columns, size_t column_count,
                  const cJSON *rows)
{
    size_t row_count = (size_t)cJSON_GetArraySize(rows);
    if (row_count == 0)
        return;
    struct filled_column *filled = calloc(column_count, sizeof *filled);
    if (!filled) {
        text->failed = true;
        return;
    }
    for (size_t i = 0; i < column_count; i++)
        filled[i].column = &columns[i];
    struct buffer caption = {0};
    if (lay_out(filled, column_count, rows, row_count, &caption)) {
        buffer_format(text, "\n%s%s", buffer_text(&caption), caption.length > 0 ? "\n" : "");
        for (size_t line = 0; line <= row_count; line++)
            append_line(text, filled, column_count, line);
    } else {
        text->failed = true;
    }
    for (size_t i = 0; i < column_count; i++)
        drop(&filled[i], row_count);
    free(filled);
    buffer_free(&caption);
}

void table_append_wrapped(struct buffer *text, const char *sentences)
{
    struct buffer printable = {0};
    size_t column = TABLE_COLUMNS;
    text_append_printable(&printable, sentences);
    for (const char *word = buffer_text(&printable); *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        bool fits = column + 1 + length <= TABLE_COLUMNS;
        buffer_format(text, "%s%.*s", fits ? " " : "\n  ", (int)length, word);
        column = (fits ? column + 1 : 2) + length;
        word += length;
    }
    text->failed |= printable.failed;
    buffer_free(&printable);
}
