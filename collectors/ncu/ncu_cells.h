/* Splits lines of CSV into cells, with libcsv. A record is one line unless the caller adds more. */
#ifndef BANKWATCH_NCU_CELLS_H
#define BANKWATCH_NCU_CELLS_H

#include <csv.h>

#include "buffer.h"

#define NCU_MAX_CELLS 200000

struct ncu_cells {
    struct csv_parser parser;
    struct buffer texts; /* the cells, each terminated; `failed` without memory */
    size_t *starts;
    size_t capacity;
    size_t count; /* of complete cells; it stops one past NCU_MAX_CELLS */
    bool is_open; /* the line ended inside quotes */
};

void ncu_cells_init(struct ncu_cells *cells);
void ncu_cells_free(struct ncu_cells *cells);

void ncu_cells_split(struct ncu_cells *cells, const char *line, char separator);

/* Goes on with an open record. */
void ncu_cells_continue(struct ncu_cells *cells, const char *line);

/* Without the space around it. "" past the last one. Valid until the next line. */
const char *ncu_cell(const struct ncu_cells *cells, size_t index);

/* The number of cells, up to the last that is not empty. */
size_t ncu_cells_width(const struct ncu_cells *cells);

/* Whether the cell is digits, perhaps with decimal or grouping marks. */
bool ncu_cell_is_number(const char *text);

/* Removes NUL bytes and terminal colour codes from the line, and turns no-break spaces into plain
 * ones. */
void ncu_line_clean(struct buffer *line);

/* A spreadsheet that expects semicolons puts each comma-separated line into one cell, and saves
 * that cell in quotes. This undoes that. */
void ncu_line_unwrap(struct buffer *line);

/* Finds a row behind other output on the same line. The row must have every cell in quotes, and
 * start with its ID or an empty cell. Returns the row and its number of cells, or NULL. */
const char *ncu_line_after_output(const char *line, size_t *cell_count);

/* Whether the line starts with about 80 characters of which none is ASCII. A UTF-8 table that was
 * appended to a UTF-16 file decodes like that. Skipping it as a program's output would lose
 * launches. */
bool ncu_line_is_garbled(const char *line);

#endif
