#include "diagnosis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "cells.h"
#include "fix_report.h"
#include "injection.h"
#include "kernel_table.h"
#include "problems.h"
#include "short_names.h"

#define MOST_ADVISED 5
#define ADVISED_NAME_COLUMNS 60

static void cell_place(struct buffer *cell, const cJSON *row, const char *name)
{
    const char *file = api_text(row, name, NULL);
    if (!isnan(api_number(row, "places")))
        buffer_format(cell, "%.0f places", api_number(row, "places"));
    else if (file)
        buffer_format(cell, "%s:%.0f", basename(file), api_number(row, "line"));
    else if (!isnan(api_number(row, "offset")))
        buffer_format(cell, "+0x%llx", (unsigned long long)api_number(row, "offset"));
}

static const struct table_column line_columns[] = {
    {"EXCESS", "excess_wavefronts", cell_count, .traits = TABLE_RIGHT},
    {"DEGREE", "degree", cell_degree, .traits = TABLE_RIGHT},
    {"ACCESS", "access", .cell = cell_text},
    {"WHERE", "file", cell_place, .max_columns = 36},
    {"SOURCE", "name", cell_vendor, .traits = TABLE_SPARE},
    {"BLOCK", "block", cell_dimensions, .traits = TABLE_SHARED | TABLE_SPARE},
    {"SHARED", "shared_bytes", cell_count, .traits = TABLE_RIGHT | TABLE_SHARED | TABLE_SPARE},
    {"KERNEL", "name", cell_text, .traits = TABLE_KERNEL},
};

static const cJSON *first_of(const cJSON *object, const char *array)
{
    const cJSON *items = api_member(object, array);
    return items ? items->child : NULL;
}

struct line_row {
    const cJSON *shape, *line;
};

/* Returns how many lines conflict, and puts them into `rows` unless that is NULL. */
static size_t find_conflicting(const cJSON *report, struct line_row *rows, size_t *line_count)
{
    size_t count = *line_count = 0;
    for (const cJSON *shape = first_of(report, "shapes"); shape; shape = shape->next) {
        for (const cJSON *line = first_of(shape, "lines"); line; line = line->next, ++*line_count) {
            if (!(api_number(line, "excess_wavefronts") > 0))
                continue;
            if (rows)
                rows[count] = (struct line_row){shape, line};
            count++;
        }
    }
    return count;
}

/* The totals cover only the launches that were recorded. If the exact method ended early and no
 * sampling took over, the rest of the run is unknown, and the verdict must allow for that. */
static struct verdict_figures qualified_total(const cJSON *report)
{
    struct verdict_figures total = api_figures(api_member(report, "total"));
    total.lacks_traffic = problems_lack_traffic(api_member(report, "problems"));
    for (const cJSON *problem = first_of(report, "problems"); problem; problem = problem->next) {
        const char *code = api_text(problem, "code", "");
        if (api_number(report, "windows") == 0 && strcmp(code, "other_traffic") != 0 &&
            strcmp(code, "bad_setting") != 0 && strcmp(code, "launch_stuck") != 0)
            total.measured_share = NAN;
    }
    return total;
}

void diagnosis_append_verdict(struct buffer *text, const struct settings *settings,
                              const cJSON *report)
{
    struct verdict_figures total = qualified_total(report);
    size_t lines, conflicting = find_conflicting(report, NULL, &lines);
    double launches = total.launches;
    if (!injection_patches(settings) || !(launches > 0)) {
        kernel_table_append_verdict(text, total);
        return;
    }
    if (lines == 0)
        buffer_append_text(text, "no access to shared memory was seen");
    else
        buffer_format(text, "addresses conflict in %zu of %zu places that use shared memory",
                      conflicting, lines);
    buffer_format(text, ", over %.0f launch%s\n", launches, launches == 1 ? "" : "es");
}

static int by_excess(const void *left_row, const void *right_row)
{
    double left = api_number(((const struct line_row *)left_row)->line, "excess_wavefronts");
    double right = api_number(((const struct line_row *)right_row)->line, "excess_wavefronts");
    return (left < right) - (left > right);
}

static bool add_line_row(cJSON *table, const struct line_row *source)
{
    static const char *const of_shape[] = {"name", "block", "shared_bytes"};
    cJSON *row = cJSON_Duplicate(source->line, true);
    bool is_added = cJSON_AddItemToArray(table, row);
    for (size_t i = 0; is_added && i < COUNT_OF(of_shape); i++)
        is_added = cJSON_AddItemReferenceToObject(row, of_shape[i],
                                                  api_member(source->shape, of_shape[i]));
    return is_added;
}

/* Nobody can edit a closed kernel, so its lines that conflict become one. */
static bool fold_closed_lines(cJSON *shape)
{
    double places = 0, wavefronts = 0, excess = 0;
    for (const cJSON *line = first_of(shape, "lines"); line; line = line->next) {
        if (!(api_number(line, "excess_wavefronts") > 0))
            continue;
        places++;
        wavefronts += api_number(line, "wavefronts");
        excess += api_number(line, "excess_wavefronts");
    }
    if (!cJSON_IsTrue(api_member(shape, "vendor")) || places < 2)
        return true;
    cJSON_DeleteItemFromObjectCaseSensitive(shape, "lines");
    cJSON *lines = cJSON_AddArrayToObject(shape, "lines"),
          *line = lines ? cJSON_CreateObject() : NULL;
    return cJSON_AddItemToArray(lines, line) && cJSON_AddNumberToObject(line, "places", places) &&
           cJSON_AddNumberToObject(line, "excess_wavefronts", excess) &&
           cJSON_AddNumberToObject(line, "degree", wavefronts / (wavefronts - excess));
}

static void append_lines(struct buffer *text, const cJSON *whole_report, size_t limit)
{
    cJSON *report = cJSON_Duplicate(whole_report, true), *shape;
    text->failed |= !report;
    cJSON_ArrayForEach(shape, api_member(report, "shapes")) text->failed |=
        !fold_closed_lines(shape);
    size_t lines, count = find_conflicting(report, NULL, &lines);
    struct line_row *rows = calloc(count + 1, sizeof *rows);
    cJSON *table = cJSON_CreateArray();
    text->failed |= !rows || !table;
    if (rows && table) {
        qsort(rows, find_conflicting(report, rows, &lines), sizeof *rows, by_excess);
        for (size_t i = 0; i < count && i < limit; i++)
            text->failed |= !add_line_row(table, &rows[i]);
        table_append(text, line_columns, COUNT_OF(line_columns), table);
    }
    if (count > limit)
        buffer_format(text, "\nleft out: %zu past --limit\n", count - limit);
    cJSON_Delete(table);
    cJSON_Delete(report);
    free(rows);
}

/* Each kernel gets advice once, for its worst shape. NVIDIA's closed kernels get none; the table
 * marks them instead. */
static void append_advice(struct buffer *text, const cJSON *shapes)
{
    const char *names[MOST_ADVISED], *advice[MOST_ADVISED];
    size_t count = 0;
    for (const cJSON *shape = shapes ? shapes->child : NULL; shape && count < MOST_ADVISED;
         shape = shape->next) {
        names[count] = api_text(shape, "name", "");
        advice[count] = api_text(shape, "advice", NULL);
        bool is_new = advice[count] && !cJSON_IsTrue(api_member(shape, "vendor"));
        for (size_t i = 0; i < count; i++)
            is_new &= strcmp(names[i], names[count]) != 0;
        count += is_new;
    }
    if (count == 0)
        return;
    struct buffer *short_names = short_names_of_kernels(names, count, ADVISED_NAME_COLUMNS);
    text->failed |= !short_names;
    for (size_t i = 0; short_names && i < count; i++) {
        buffer_format(text, "\n%s", buffer_text(&short_names[i]));
        if (i + 1 < count && strcmp(advice[i], advice[i + 1]) == 0)
            continue;
        table_append_wrapped(text, advice[i]);
    }
    buffer_append_text(text, "\n\nConflicts cost only time. For wrong results, look for a race: "
                             "compute-sanitizer --tool racecheck\n\n");
    if (short_names)
        short_names_free(short_names, count);
}

void diagnosis_append_details(struct buffer *text, const struct settings *settings,
                              const cJSON *report)
{
    struct kernel_table table = {.limit = settings_count(settings, SETTING_LIMIT),
                                 .has_shapes = true};
    if (injection_patches(settings)) {
        append_lines(text, report, (size_t)table.limit);
        if (settings_is_on(settings, SETTING_EXPLAIN))
            fix_report_append(text, api_member(report, "shapes"));
        else
            append_advice(text, api_member(report, "shapes"));
        return;
    }
    kernel_table_add(&table, api_member(report, "shapes"));
    kernel_table_append(text, &table);
    append_advice(text, table.rows);
    kernel_table_free(&table);
}
