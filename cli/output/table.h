/* A JSON array of objects as aligned text, about TABLE_COLUMNS wide. */
#ifndef BANKWATCH_TABLE_H
#define BANKWATCH_TABLE_H

#include <cJSON.h>

#include "buffer.h"

#define TABLE_COLUMNS 100

enum table_trait {
    TABLE_RIGHT = 1 << 0,  /* aligned to the right */
    TABLE_SHARED = 1 << 1, /* if all rows agree, said once above the table instead */
    TABLE_KERNEL = 1 << 2, /* kernel names, shortened to the width that is left; the last column */
    TABLE_SPARE = 1 << 3,  /* left out, from the right, while the table is too wide */
    TABLE_KEPT = 1 << 4,   /* shown even if it is empty in every row */
};

/* Appends what a row shows for its member `name`. Appending nothing shows "-". */
typedef void table_cell(struct buffer *cell, const cJSON *row, const char *name);

struct table_column {
    const char *heading;
    const char *member;
    table_cell *cell;
    unsigned traits;
    size_t max_columns; /* longer cells are cut, staying distinct; 0 for no limit */
};

/* Leaves out columns that are empty in every row, unless they are TABLE_KEPT. Whatever the rows
 * hold comes out printable. */
void table_append(struct buffer *text, const struct table_column *columns, size_t column_count,
                  const cJSON *rows);

/* Sentences below a table, on indented lines of their own, made printable. */
void table_append_wrapped(struct buffer *text, const char *sentences);

#endif
