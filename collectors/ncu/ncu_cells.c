#include "ncu_cells.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define GROWTH_BYTES 65536

void ncu_cells_init(struct ncu_cells *cells)
{
    *cells = (struct ncu_cells){0};
    csv_init(&cells->parser, CSV_REPALL_NL);
    csv_set_blk_size(&cells->parser, GROWTH_BYTES);
}

void ncu_cells_free(struct ncu_cells *cells)
{
    csv_free(&cells->parser);
    buffer_free(&cells->texts);
    free(cells->starts);
}

static void take_cell(void *bytes, size_t length, void *context)
{
    struct ncu_cells *cells = context;
    const char *text = bytes;
    if (cells->count > NCU_MAX_CELLS)
        return;
    for (; length > 0 && strchr(" \t\n", *text); length--)
        text++;
    while (length > 0 && strchr(" \t", text[length - 1]))
        length--;
    size_t start = cells->texts.length;
    buffer_append(&cells->texts, length ? text : "", length);
    buffer_append(&cells->texts, "", 1);
    cells->texts.failed |= !ARRAY_RESERVE(cells->starts, cells->capacity, cells->count + 1);
    if (!cells->texts.failed)
        cells->starts[cells->count++] = start;
}

static void end_record(int terminator, void *context)
{
    (void)terminator;
    ((struct ncu_cells *)context)->is_open = false;
}

void ncu_cells_continue(struct ncu_cells *cells, const char *line)
{
    size_t length = strlen(line);
    if (csv_parse(&cells->parser, line, length, take_cell, end_record, cells) != length ||
        csv_parse(&cells->parser, "\n", 1, take_cell, end_record, cells) != 1)
        cells->texts.failed = true;
}

void ncu_cells_split(struct ncu_cells *cells, const char *line, char separator)
{
    csv_fini(&cells->parser, NULL, NULL, NULL);
    csv_set_delim(&cells->parser, (unsigned char)separator);
    if (!cells->texts.failed)
        buffer_clear(&cells->texts);
    cells->count = 0;
    cells->is_open = true;
    ncu_cells_continue(cells, line);
}

const char *ncu_cell(const struct ncu_cells *cells, size_t index)
{
    return index < cells->count ? cells->texts.data + cells->starts[index] : "";
}

bool ncu_cell_is_number(const char *text)
{
    return isdigit((unsigned char)*text) && !text[strspn(text, "0123456789.,' ")];
}

size_t ncu_cells_width(const struct ncu_cells *cells)
{
    size_t width = cells->count;
    while (width > 0 && !*ncu_cell(cells, width - 1))
        width--;
    return width;
}

static size_t colour_code_bytes(const char *text)
{
    if (!text_starts_with(text, "\x1b["))
        return 0;
    size_t length = 2 + strspn(text + 2, "0123456789;");
    return text[length] == 'm' || text[length] == 'K' ? length + 1 : 0;
}

void ncu_line_clean(struct buffer *line)
{
    if (strcspn(buffer_text(line), "\x1b\xc2\xe2") == line->length)
        return;
    char *to = line->data;
    for (const char *from = line->data; from < line->data + line->length;) {
        size_t space_bytes = text_starts_with(from, "\u00a0")   ? 2
                             : text_starts_with(from, "\u202f") ? 3
                                                                : 0;
        size_t dropped_bytes = *from ? colour_code_bytes(from) : 1;
        from += space_bytes + dropped_bytes;
        if (space_bytes > 0)
            *to++ = ' ';
        else if (dropped_bytes == 0)
            *to++ = *from++;
    }
    *to = '\0';
    line->length = (size_t)(to - line->data);
}

/* Whether a spreadsheet has put the whole line into one quoted cell. Such a cell holds a comma
 * followed by a doubled quote. */
static bool is_wrapped(const char *line)
{
    if (*line != '"')
        return false;
    for (const char *quote = strchr(line + 1, '"'); quote && quote[1] == '"';
         quote = strchr(quote + 2, '"'))
        if (quote[-1] == ',')
            return true;
    return false;
}

void ncu_line_unwrap(struct buffer *line)
{
    if (!is_wrapped(buffer_text(line)))
        return;
    char *to = line->data;
    bool is_quoted = false;
    for (const char *from = line->data; *from; from++) {
        if (*from != '"')
            *to++ = *from;
        else if (is_quoted && from[1] == '"')
            *to++ = *from++;
        else
            is_quoted = !is_quoted;
    }
    while (to > line->data && to[-1] == ';') /* the empty cells beside it */
        to--;
    *to = '\0';
    line->length = (size_t)(to - line->data);
}

const char *ncu_line_after_output(const char *line, size_t *cell_count)
{
    static const char joint[] = "\",\"";
    const char *first = strstr(line, joint), *start = first;
    while (first && start > line && isdigit((unsigned char)start[-1]))
        start--;
    if (!first || start - line < 2 || start[-1] != '"')
        return NULL;
    *cell_count = 1;
    for (const char *at = first; at; at = strstr(at + strlen(joint), joint))
        ++*cell_count;
    return start - 1;
}

bool ncu_line_is_garbled(const char *line)
{
    size_t length = 0;
    while ((unsigned char)line[length] >= 0x80)
        length++;
    return length >= 240;
}
