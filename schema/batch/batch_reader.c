/* Rows are read here by hand: cJSON holds numbers as doubles, which lose digits past 2^53. */
#include "batch_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "batch_header.h"

#define SHORTEST_ROW_BYTES 3 /* [0] */
#define QUOTED_CELL_BYTES 32
#define SAFE_DIGITS 18 /* cannot overflow */

/* The unread part of a text. */
struct span {
    const char *at;
    const char *end;
};

static size_t span_bytes(struct span span)
{
    return (size_t)(span.end - span.at);
}

static bool is_space(char character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

static struct span trimmed(struct span span)
{
    while (span.at < span.end && is_space(*span.at))
        span.at++;
    while (span.at < span.end && is_space(span.end[-1]))
        span.end--;
    return span;
}

static bool take(struct span *span, const char *prefix)
{
    size_t length = strlen(prefix);
    if (span_bytes(*span) < length || memcmp(span->at, prefix, length) != 0)
        return false;
    span->at += length;
    return true;
}

/* The next line that is not blank. `*number` counts the blank ones too. */
static bool take_line(struct span *text, struct span *line, size_t *number)
{
    while (text->at < text->end) {
        const char *newline = memchr(text->at, '\n', span_bytes(*text));
        *line = trimmed((struct span){text->at, newline ? newline : text->end});
        text->at = newline ? newline + 1 : text->end;
        ++*number;
        if (line->at < line->end)
            return true;
    }
    return false;
}

/* Up to the comma or bracket that ends the cell. An unknown column may hold any JSON value. */
static struct span take_cell(struct span *row)
{
    const char *start = row->at;
    bool in_text = false;
    for (size_t depth = 0; row->at < row->end; row->at++) {
        char character = *row->at;
        if (in_text && character == '\\' && span_bytes(*row) > 1)
            row->at++;
        else if (character == '"')
            in_text = !in_text;
        else if (in_text)
            continue;
        else if (depth == 0 && (character == ',' || character == ']'))
            break;
        else if (character == '[' || character == '{')
            depth++;
        else if (depth > 0 && (character == ']' || character == '}'))
            depth--;
    }
    return trimmed((struct span){start, row->at});
}

static bool parse_cell(struct span cell, int64_t *value)
{
    if (take(&cell, "null")) {
        *value = NOT_MEASURED;
        return cell.at == cell.end;
    }
    for (*value = 0; cell.at < cell.end; cell.at++)
        if (*cell.at < '0' || *cell.at > '9' || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *cell.at - '0', value))
            return false;
    return true;
}

/* Nearly every cell is a few digits and nothing else, which take one pass. */
static bool take_plain_cell(struct span *row, int64_t *value)
{
    const char *at = row->at, *end = span_bytes(*row) > SAFE_DIGITS ? at + SAFE_DIGITS : row->end;
    int64_t number = 0;
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        number = number * 10 + (*at - '0');
    if (at == row->at || at == end || (*at != ',' && *at != ']'))
        return false;
    row->at = at;
    *value = number;
    return true;
}

static bool refuse_cell(struct span cell, enum batch_column column, struct failure *failure)
{
    char quoted[QUOTED_CELL_BYTES + 1] = {0};
    for (size_t i = 0; i < QUOTED_CELL_BYTES && i < span_bytes(cell); i++)
        quoted[i] = (char)(cell.at[i] >= ' ' && cell.at[i] <= '~' ? cell.at[i] : '?');
    return FAIL(failure, "%s is %s%s, but must be null or an integer from 0 to 2^63-1 in digits",
                batch_columns[column].name, quoted,
                span_bytes(cell) > QUOTED_CELL_BYTES ? "..." : "");
}

static bool parse_row(struct span row, const struct batch_header *header,
                      struct batch_launch *launch, struct failure *failure)
{
    size_t count = 0;
    *launch = batch_launch_unmeasured();
    if (!take(&row, "["))
        return FAIL(failure, "a launch must be an array of integers, as in [0,27650,26720]");
    do {
        enum batch_column column =
            count < header->cell_count ? header->cell_columns[count] : COLUMN_UNKNOWN;
        count++;
        if (column != COLUMN_UNKNOWN && take_plain_cell(&row, &launch->cells[column]))
            continue;
        struct span cell = take_cell(&row);
        if (row.at == row.end)
            return FAIL(failure, "the row has no closing bracket; is the batch cut?");
        if (cell.at == cell.end)
            return FAIL(failure, "cell %zu is empty; write null for what was not measured", count);
        if (column != COLUMN_UNKNOWN && !parse_cell(cell, &launch->cells[column]))
            return refuse_cell(cell, column, failure);
    } while (take(&row, ","));
    if (span_bytes(row) > 1)
        return FAIL(failure, "text follows the row's closing bracket; write one launch a line");
    if (count != header->cell_count)
        return FAIL(failure, "the row has %zu cells, but columns names %zu", count,
                    header->cell_count);
    return true;
}

static bool check_row(const struct batch *batch, const struct batch_launch *launch,
                      struct failure *failure)
{
    int64_t kernel = launch->cells[COLUMN_KERNEL];
    if (kernel == NOT_MEASURED)
        return FAIL(failure, "kernel is null, but must be an index into kernels");
    if ((uint64_t)kernel >= batch->kernel_count)
        return FAIL(failure, "kernel is %" PRId64 ", but kernels has %zu entries, counted from 0",
                    kernel, batch->kernel_count);
    enum batch_column part = columns_find_impossible(launch->cells);
    enum batch_column whole = batch_columns[part].part_of;
    return !part || FAIL(failure,
                         "%s (%" PRId64 ") is above %s (%" PRId64 "), though each conflict is one "
                         "of the wavefronts",
                         batch_columns[part].name, launch->cells[part], batch_columns[whole].name,
                         launch->cells[whole]);
}

static enum batch_read_status read_rows(struct span text, struct batch_header *header,
                                        size_t *line_number, struct failure *failure)
{
    size_t announced = header->batch.launch_count, count = 0;
    size_t room = span_bytes(text) / SHORTEST_ROW_BYTES;
    struct batch_launch *launches =
        malloc(((announced < room ? announced : room) + 1) * sizeof *launches);
    if (!launches)
        return BATCH_READ_NO_MEMORY;
    header->batch.launches = launches;

    for (struct span line; take_line(&text, &line, line_number); count++) {
        if (*line.at == '{') {
            failure_set(failure, "an object where a launch's array or the end should be; send "
                                 "one batch at a time");
            return BATCH_READ_MALFORMED;
        }
        if (count == announced) {
            failure_set(failure, "more rows than the %zu that launches announces", announced);
            return BATCH_READ_MALFORMED;
        }
        if (!parse_row(line, header, &launches[count], failure))
            return BATCH_READ_MALFORMED;
        if (!check_row(&header->batch, &launches[count], failure))
            return BATCH_READ_IMPOSSIBLE;
    }
    if (count < announced) {
        failure_set(failure,
                    "the batch ends after %zu rows, but launches announces %zu; is it cut?", count,
                    announced);
        return BATCH_READ_MALFORMED;
    }
    return BATCH_READ_OK;
}

static bool check_encoding(struct span text, size_t *line_number, struct failure *failure)
{
    const char *nul = memchr(text.at, '\0', span_bytes(text));
    if (take(&text, "\x1f\x8b"))
        return FAIL(failure, "the batch is compressed with gzip; send it as plain text");
    if (take(&text, "\xff\xfe") || take(&text, "\xfe\xff") ||
        (nul && nul - text.at < 2 && memchr(text.at, '{', span_bytes(text))))
        return FAIL(failure, "the batch is in UTF-16; save it as UTF-8");
    if (!nul)
        return true;
    for (*line_number = 1; text.at < nul; text.at++)
        *line_number += *text.at == '\n';
    return FAIL(failure, "a NUL byte, which a batch may not hold");
}

static bool take_header(struct span *text, struct span *line, size_t *line_number,
                        struct failure *failure)
{
    if (!check_encoding(*text, line_number, failure))
        return false;
    take(text, "\xef\xbb\xbf");
    return take_line(text, line, line_number) ||
           FAIL(failure, "the batch is empty; it starts with its header, a JSON object");
}

const char *batch_find_header(const char *text, size_t length, size_t *header_bytes,
                              size_t *line_number, struct failure *failure)
{
    struct span rest = {text, text + length}, line;
    *line_number = 0;
    if (!take_header(&rest, &line, line_number, failure))
        return NULL;
    *header_bytes = span_bytes(line);
    return line.at;
}

static enum batch_read_status read_lines(struct span text, struct batch_header *header,
                                         size_t *line_number, struct failure *failure)
{
    struct span line;
    if (!take_header(&text, &line, line_number, failure))
        return BATCH_READ_MALFORMED;
    enum batch_read_status status = batch_header_read(line.at, span_bytes(line), header, failure);
    return status == BATCH_READ_OK ? read_rows(text, header, line_number, failure) : status;
}

enum batch_read_status batch_read(const char *text, size_t length, struct batch **batch,
                                  struct failure *failure)
{
    *batch = NULL;
    if (length > BATCH_MAX_BYTES) {
        failure_set(failure, "the batch is past the limit of %d bytes; split it", BATCH_MAX_BYTES);
        return BATCH_READ_TOO_LARGE;
    }
    if (length == 0)
        text = "";

    size_t line_number = 0;
    struct batch_header *header = calloc(1, sizeof *header);
    enum batch_read_status status =
        header ? read_lines((struct span){text, text + length}, header, &line_number, failure)
               : BATCH_READ_NO_MEMORY;
    if (status == BATCH_READ_OK) {
        *batch = &header->batch;
        return status;
    }
    if (status == BATCH_READ_NO_MEMORY)
        failure_set(failure, "out of memory while reading a batch");
    else
        failure_set(failure, "line %zu: %s", line_number ? line_number : 1, failure->message);
    batch_read_free((struct batch *)header);
    return status;
}

void batch_read_free(struct batch *batch)
{
    if (!batch)
        return;
    free((void *)batch->launches);
    batch_header_free((struct batch_header *)batch);
    free(batch);
}
