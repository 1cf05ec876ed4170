/* Turns the items of the API's lists into flat rows, whose columns each keep one type. */
#ifndef BANKWATCH_EXPORT_ROWS_H
#define BANKWATCH_EXPORT_ROWS_H

#include <cJSON.h>

#include "buffer.h"

struct export_table {
    bool is_csv;    /* else JSON Lines */
    cJSON *columns; /* owned; an object with a member for each, in order */
};

/* Adds a column for each name, which have spaces between them. */
bool export_add_columns(struct export_table *table, const char *names);
bool export_add_figures(struct export_table *table);
bool export_add_counters(struct export_table *table);

/* Parses a reply, keeping each number as the text that it was, which a double could not. NULL if it
 * is not JSON. */
cJSON *export_parse(const struct buffer *json);

/* A text or a number of such a reply. NULL for anything else. */
const char *export_text(const cJSON *value);

/* The caller checks `text->failed`. */
void export_append_header(struct buffer *text, const struct export_table *table);
void export_append_row(struct buffer *text, const struct export_table *table, const cJSON *item);

#endif
