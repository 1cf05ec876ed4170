/* pandas and DuckDB guess a column's type from its first rows. So a ratio always has a decimal
 * point, a time always has as many decimals, and nothing is nested. */
#include "export_rows.h"

#include <stdlib.h>
#include <string.h>

#include "figures.h"
#include "json_values.h"
#include "json_writer.h"
#include "text.h"

#define NUMBER_MARK "\x01" /* starts a string that stands for a number */
#define TEXT_MARK "\x02"
#define SECONDS_BYTES 19 /* of 2026-12-25T10:02:11 */

bool export_add_columns(struct export_table *table, const char *names)
{
    char *copy = strdup(names), *rest = copy;
    table->columns = table->columns ? table->columns : cJSON_CreateObject();
    bool is_added = copy && table->columns;
    for (const char *name; is_added && (name = strsep(&rest, " "));)
        is_added = cJSON_AddNullToObject(table->columns, name);
    free(copy);
    return is_added;
}

bool export_add_figures(struct export_table *table)
{
    struct buffer json = {0};
    struct figures none = figures_empty();
    json_open_object(&json, NULL);
    figures_write(&json, &none);
    json_close_object(&json);
    cJSON *figures = cJSON_Parse(buffer_text(&json));
    bool is_added = figures;
    for (const cJSON *each = figures ? figures->child : NULL; each; each = each->next)
        is_added &= export_add_columns(table, each->string);
    cJSON_Delete(figures);
    buffer_free(&json);
    return is_added && export_add_columns(table, "verdict");
}

bool export_add_counters(struct export_table *table)
{
    bool is_added = true;
    for (int column = 0; column < COLUMN_COUNT; column++)
        is_added &=
            column == COLUMN_KERNEL || export_add_columns(table, batch_columns[column].name);
    return is_added;
}

/* The bytes of the JSON string that `at` starts with, quotes included. */
static size_t string_bytes(const char *at)
{
    size_t length = 1;
    while (at[length] && at[length] != '"')
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (at[length] == '"');
}

/* Every value becomes a string that starts with the mark of its kind. */
cJSON *export_parse(const struct buffer *json)
{
    struct buffer marked = {0};
    for (const char *at = buffer_text(json); *at;) {
        size_t length = strcspn(at, "\"-0123456789");
        buffer_append(&marked, at, length);
        at += length;
        bool is_string = *at == '"';
        length = is_string ? string_bytes(at) : strspn(at, "+-.0123456789eE");
        if (length > 0 && at[length] != ':')
            buffer_append_text(&marked, is_string ? "\"" TEXT_MARK : "\"" NUMBER_MARK);
        size_t skipped = is_string && at[length] != ':';
        buffer_append(&marked, at + skipped, length - skipped);
        buffer_append_text(&marked, length > 0 && !is_string ? "\"" : "");
        at += length;
    }
    cJSON *parsed = marked.failed ? NULL : cJSON_ParseWithOpts(buffer_text(&marked), NULL, true);
    buffer_free(&marked);
    return parsed;
}

const char *export_text(const cJSON *value)
{
    return cJSON_IsString(value) && *value->valuestring ? value->valuestring + 1 : NULL;
}

/* A spreadsheet would run a text that starts like a formula. */
static void append_text(struct buffer *text, const struct export_table *table, const char *name,
                        const char *value)
{
    if (!table->is_csv) {
        json_text(text, name, value);
        return;
    }
    buffer_append_text(text, *value && strchr("=+-@\t\r\n", *value) ? "\"'" : "\"");
    for (const char *quote; (quote = strchr(value, '"')); value = quote + 1) {
        buffer_append(text, value, (size_t)(quote + 1 - value));
        buffer_append_text(text, "\"");
    }
    buffer_append_text(text, value);
    buffer_append_text(text, "\"");
}

static void append_plain(struct buffer *text, const struct export_table *table, const char *name,
                         const char *value)
{
    if (table->is_csv)
        buffer_append_text(text, value ? value : "");
    else
        json_raw(text, name, value ? value : "null");
}

static bool is_real(const char *name)
{
    return text_ends_with(name, "seconds") || text_ends_with(name, "share") ||
           text_ends_with(name, "degree");
}

static void write_time(struct buffer *cell, const char *time)
{
    const char *decimals = time + SECONDS_BYTES + (time[SECONDS_BYTES] == '.');
    int count = (int)strspn(decimals, "0123456789");
    buffer_format(cell, "%.*s.%.*s%.*sZ", SECONDS_BYTES, time, count < 6 ? count : 6, decimals,
                  count < 6 ? 6 - count : 0, "000000");
}

static void write_labels(struct buffer *cell, const cJSON *labels)
{
    json_open_object(cell, NULL);
    for (const cJSON *label = labels->child; label; label = label->next)
        json_text(cell, label->string, export_text(label));
    json_close_object(cell);
}

static void write_codes(struct buffer *cell, const cJSON *problems)
{
    const char *latest = "";
    for (const cJSON *problem = problems->child; problem; problem = problem->next) {
        const char *code = export_text(api_member(problem, "code"));
        if (code && strcmp(code, latest) != 0)
            buffer_format(cell, "%s%s", cell->length > 0 ? " " : "", code);
        latest = code ? code : latest;
    }
}

/* grid_x is the first of the array `grid`. */
static const cJSON *find_value(const cJSON *item, const char *name)
{
    bool is_grid = text_starts_with(name, "grid_");
    if (!is_grid && !text_starts_with(name, "block_"))
        return api_member(item, name);
    return cJSON_GetArrayItem(api_member(item, is_grid ? "grid" : "block"),
                              name[strlen(name) - 1] - 'x');
}

static void append_cell(struct buffer *text, const struct export_table *table, const char *name,
                        const cJSON *value, struct buffer *cell)
{
    const char *given = export_text(value);
    buffer_clear(cell);
    if (given && *value->valuestring == *NUMBER_MARK) {
        buffer_append_text(cell, given);
        buffer_append_text(cell, is_real(name) && !strpbrk(given, ".eE") ? ".0" : "");
        append_plain(text, table, name, buffer_text(cell));
        return;
    }
    bool is_time = strcmp(name, "time") == 0 || strcmp(name, "last_seen") == 0;
    if (given && is_time && strlen(given) > SECONDS_BYTES)
        write_time(cell, given);
    else if (given)
        buffer_append_text(cell, given);
    else if (cJSON_IsObject(value))
        write_labels(cell, value);
    else if (cJSON_IsArray(value))
        write_codes(cell, value);
    if (cell->length > 0)
        append_text(text, table, name, cell->data);
    else
        append_plain(text, table, name,
                     cJSON_IsTrue(value)    ? "true"
                     : cJSON_IsFalse(value) ? "false"
                                            : NULL);
}

void export_append_header(struct buffer *text, const struct export_table *table)
{
    for (const cJSON *column = table->columns->child; table->is_csv && column;
         column = column->next)
        buffer_format(text, "%s%c", column->string, column->next ? ',' : '\n');
}

void export_append_row(struct buffer *text, const struct export_table *table, const cJSON *item)
{
    struct buffer row = {0}, cell = {0};
    if (!table->is_csv)
        json_open_object(&row, NULL);
    for (const cJSON *column = table->columns->child; column; column = column->next) {
        append_cell(&row, table, column->string, find_value(item, column->string), &cell);
        buffer_append_text(&row, table->is_csv && column->next ? "," : "");
        row.failed |= cell.failed;
    }
    if (!table->is_csv)
        json_close_object(&row);
    buffer_append_text(&row, "\n");
    buffer_append(text, buffer_text(&row), row.length);
    text->failed |= row.failed;
    buffer_free(&row);
    buffer_free(&cell);
}
