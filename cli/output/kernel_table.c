#include "kernel_table.h"

#include <inttypes.h>

#include "cells.h"
#include "json_values.h"

/* Only where it says more than the bound does. */
static void cell_likely_gain(struct buffer *cell, const cJSON *row, const char *name)
{
    if (api_number(row, name) < api_number(row, "lost_seconds"))
        cell_seconds(cell, row, name);
}

static const struct table_column columns[] = {
    {"ID", "id", .cell = cell_text},
    {"LOST", "lost_seconds", cell_seconds_at_most, .traits = TABLE_RIGHT},
    {"LIKELY", "likely_gain_seconds", cell_likely_gain, .traits = TABLE_RIGHT},
    {"SHARE", "lost_share", cell_share_at_most, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"DEGREE", "degree", cell_degree, .traits = TABLE_RIGHT},
    {"ALL", "all_degree", cell_all_degree, .traits = TABLE_RIGHT},
    {"SOURCE", "name", cell_vendor, .traits = TABLE_SPARE},
    {"GRID", "grid", cell_dimensions, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"BLOCK", "block", cell_dimensions, .traits = TABLE_RIGHT},
    {"SHARED", "shared_bytes", cell_count, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"LAUNCHES", "launches", cell_count, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"WORKLOAD", "workload", cell_text, TABLE_SHARED, .max_columns = 16},
    {"GPU", "gpu_model", cell_text, TABLE_SHARED, .max_columns = 16},
    {"KERNEL", "name", cell_text, .traits = TABLE_KERNEL},
};

static const struct table_column time_columns[] = {
    {"ID", "id", .cell = cell_text},
    {"GPU TIME", "gpu_seconds", cell_seconds, .traits = TABLE_RIGHT},
    {"OF ALL", "part", cell_share, .traits = TABLE_RIGHT},
    {"PER LAUNCH", "duration_ns", cell_per_launch, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"DEGREE", "degree", cell_degree, .traits = TABLE_RIGHT | TABLE_SPARE},
    {"BOUND BY", "bound", cell_text, .traits = TABLE_SPARE},
    {"WORKLOAD", "workload", cell_text, TABLE_SHARED, .max_columns = 16},
    {"GPU", "gpu_model", cell_text, TABLE_SHARED, .max_columns = 16},
    {"KERNEL", "name", cell_text, .traits = TABLE_KERNEL},
};

static const char *const reasons[KERNEL_VERDICT_COUNT] = {
    [KERNEL_CONFLICTS] = "past --limit",
    [KERNEL_CLEAN] = "without conflicts",
    [KERNEL_NOT_MEASURED] = "not measured",
};

static void add_row(struct kernel_table *table, const cJSON *item)
{
    if (!table->rows)
        table->rows = cJSON_CreateArray();
    cJSON *row = table->rows ? cJSON_Duplicate(item, true) : NULL;
    if (!row) {
        table->failed = true;
        return;
    }
    cJSON_AddItemToArray(table->rows, row);
    table->row_count++;
}

void kernel_table_add(struct kernel_table *table, const cJSON *items)
{
    for (const cJSON *item = items ? items->child : NULL; item; item = item->next) {
        struct verdict_figures figures = api_figures(item);
        enum kernel_verdict verdict = verdict_of_kernel(&figures);
        if (verdict == KERNEL_CONFLICTS && table->row_count < table->limit)
            add_row(table, item);
        else
            table->left_out[verdict]++;
    }
}

void kernel_table_append_verdict(struct buffer *text, struct verdict_figures total)
{
    verdict_append(text, &total);
    buffer_append_text(text, "\n");
    verdict_append_coverage(text, &total);
    buffer_append_text(text, "\n");
}

static void append_left_out(struct buffer *text, const struct kernel_table *table)
{
    bool any = false;
    for (int verdict = 0; verdict < KERNEL_VERDICT_COUNT; verdict++) {
        int64_t count = table->left_out[verdict];
        if (count == 0)
            continue;
        buffer_format(text, "%s%" PRId64 " %s%s %s", any ? ", " : "\nleft out: ", count,
                      table->has_shapes ? "shape" : "kernel", count == 1 ? "" : "s",
                      reasons[verdict]);
        any = true;
    }
    if (table->is_partial)
        buffer_format(text, "%sall cheaper kernels", any ? ", and " : "\nleft out: ");
    if (any || table->is_partial)
        buffer_append_text(text, "\n");
}

void kernel_table_append(struct buffer *text, const struct kernel_table *table)
{
    table_append(text, columns, COUNT_OF(columns), table->rows);
    append_left_out(text, table);
    text->failed |= table->failed;
}

void kernel_table_append_by_time(struct buffer *text, cJSON *page)
{
    double all_seconds = api_number(api_member(page, "total"), "gpu_seconds");
    cJSON *items = api_member(page, "items");
    for (cJSON *item = items->child; item; item = item->next)
        text->failed |=
            !cJSON_AddNumberToObject(item, "part", api_number(item, "gpu_seconds") / all_seconds);
    table_append(text, time_columns, COUNT_OF(time_columns), items);
    if (api_text(page, "next", NULL))
        buffer_append_text(text, "\nthere are more: raise --limit\n");
}

void kernel_table_free(struct kernel_table *table)
{
    cJSON_Delete(table->rows);
    table->rows = NULL;
}
