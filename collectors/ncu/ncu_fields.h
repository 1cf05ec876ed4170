/* The fields that an import takes from Nsight Compute's files, and the names that its versions give
 * them. */
#ifndef BANKWATCH_NCU_FIELDS_H
#define BANKWATCH_NCU_FIELDS_H

#include <stdbool.h>
#include <stddef.h>

#include "buffer.h"
#include "columns.h"
#include "ncu_number.h"

enum ncu_field {
    /* Texts. */
    NCU_ID,
    NCU_PROCESS_ID,
    NCU_PROCESS,
    NCU_HOST,
    NCU_TIME,
    NCU_KERNEL,
    NCU_GPU_MODEL,
    NCU_CAPABILITY,
    NCU_GRID,
    NCU_BLOCK,
    /* Columns that give a table its form. */
    NCU_METRIC_NAME,
    NCU_METRIC_UNIT,
    NCU_METRIC_VALUE,
    NCU_INVOCATIONS,
    /* Numbers. The first are the columns of a batch. */
    NCU_FIRST_NUMBER,
    NCU_LAST_COLUMN = NCU_FIRST_NUMBER + COLUMN_COUNT - 1,
    NCU_CLOCK_HZ,
    NCU_TOP_CLOCK_KHZ,
    NCU_SMS,
    NCU_DRAM_WRITE_BYTES,
    NCU_STATIC_SHARED_BYTES,
    NCU_DYNAMIC_SHARED_BYTES,
    NCU_REGISTERS,
    NCU_GRID_X,
    NCU_GRID_Y,
    NCU_GRID_Z,
    NCU_GRID_SIZE,
    NCU_BLOCK_X,
    NCU_BLOCK_Y,
    NCU_BLOCK_Z,
    NCU_BLOCK_SIZE,
    NCU_FIELD_COUNT
};

#define NCU_TEXT_COUNT NCU_METRIC_NAME
#define NCU_COLUMN(column) ((enum ncu_field)(NCU_FIRST_NUMBER + (column)))
#define NCU_UNIT_BYTES 32

/* All names are in one array. Where a field has several, the preferred one comes first. */
struct ncu_name {
    const char *text;
    enum ncu_field field;
    enum ncu_quantity quantity;
};

/* A name as a file has it. */
struct ncu_label {
    const struct ncu_name *name; /* NULL if it is of no use here */
    char unit[NCU_UNIT_BYTES];
};

/* Reads "NAME" or "NAME [UNIT]". Names are compared by their letters and digits only, in any case.
 * `is_metric` is true for the long form's Metric Name cells: there "Grid Size" is one number, while
 * the column of that name has three. Those may also be "LABEL (NAME)". */
struct ncu_label ncu_label_read(const char *text, bool is_metric);

/* A metric's own name means one value. A label, such as "SM Frequency", may stand for several. */
bool ncu_name_is_metric(const struct ncu_name *name);

/* Whether the field is a count of conflicts or of wavefronts. */
bool ncu_field_is_traffic(enum ncu_field field);

/* Appends the command that collects every counter that the figures use. */
void ncu_append_command(struct buffer *text);

#endif
