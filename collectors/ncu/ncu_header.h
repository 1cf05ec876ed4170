/* Recognises the header line of one of Nsight Compute's tables: its separator, its form and its
 * columns. ncu_table.h describes the three forms. */
#ifndef BANKWATCH_NCU_HEADER_H
#define BANKWATCH_NCU_HEADER_H

#include "failure.h"
#include "ncu_cells.h"
#include "ncu_fields.h"

#define NCU_MAX_COLUMNS 128 /* not counting those that an import has no use for */
#define NCU_NOWHERE SIZE_MAX

enum ncu_form {
    NCU_FORM_NONE,
    NCU_FORM_LONG,
    NCU_FORM_WIDE,
    NCU_FORM_TRANSPOSED,
};

struct ncu_header {
    enum ncu_form form;
    char separator;
    size_t width;                   /* as ncu_cells_width gives it */
    size_t places[NCU_FIELD_COUNT]; /* the index of each field's cell, or NCU_NOWHERE */
    struct {
        size_t place;
        struct ncu_label label;
    } columns[NCU_MAX_COLUMNS];
    size_t column_count;
};

/* Whether the line is a header. If so, fills in `header`. */
bool ncu_header_find(const char *line, struct ncu_header *header);

/* Fails if the table lacks a column that its form needs, or has averages in place of launches. */
bool ncu_header_check(const struct ncu_header *header, struct failure *failure);

#endif
