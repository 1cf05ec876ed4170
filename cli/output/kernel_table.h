/* The worst kernels under their verdict, as `top` and `run` print them. */
#ifndef BANKWATCH_KERNEL_TABLE_H
#define BANKWATCH_KERNEL_TABLE_H

#include <cJSON.h>
#include <stdint.h>

#include "buffer.h"
#include "verdict.h"

/* Set the first two and zero the rest. */
struct kernel_table {
    int64_t limit;
    bool has_shapes; /* a row for each shape of a kernel */
    cJSON *rows;     /* owned */
    int64_t row_count;
    int64_t left_out[KERNEL_VERDICT_COUNT];
    bool is_partial; /* the caller sets it if there are kernels that it did not add */
    bool failed;
};

/* Adds kernels as the API lists them, costliest first. They stay the caller's. */
void kernel_table_add(struct kernel_table *table, const cJSON *items);

/* Appends two lines on `total`: the verdict, and how much was measured. */
void kernel_table_append_verdict(struct buffer *text, struct verdict_figures total);

/* Appends the rows and what was left out. */
void kernel_table_append(struct buffer *text, const struct kernel_table *table);

void kernel_table_free(struct kernel_table *table);

/* Appends every kernel of a page of the API's list by GPU time, conflicts or not. Each item gains
 * its part of the list's total. */
void kernel_table_append_by_time(struct buffer *text, cJSON *page);

#endif
