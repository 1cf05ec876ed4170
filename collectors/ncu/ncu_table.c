#include "ncu_table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "hash.h"
#include "ncu_header.h"
#include "text.h"

#define MAX_RECORD_LINES 64 /* where a cell holds line breaks */
#define SEEN_SLOTS 65536
#define TABLES_ARE_MIXED                                                                           \
    "tables with different units are mixed; give each process its own --log-file"
#define HAS_OUTPUT_INSIDE "has other output inside it; write the table with --log-file"

struct table {
    struct text_file *file;
    const struct ncu_table_visitor *visitor;
    struct buffer line;
    struct ncu_cells cells;
    struct ncu_header header;
    bool has_rows;
    size_t metrics;                     /* useful metrics in the long form's latest launch */
    size_t earlier_metrics;             /* ... and of the one before it */
    uint64_t process;                   /* a hash of the latest row's process id */
    uint64_t launch;                    /* ... and of that with its launch's id */
    uint64_t seen[SEEN_SLOTS];          /* hashes of earlier launches, to notice a sorted table */
    uint64_t units;                     /* a hash of the latest row of units */
    uint64_t process_units[SEEN_SLOTS]; /* `units` at each process's latest row */
    bool awaits_row;                    /* none has followed those units */
    char complaint[200];                /* Nsight Compute's first error */
};

static const char *cell_of(const struct table *table, enum ncu_field field)
{
    return ncu_cell(&table->cells, table->header.places[field]);
}

/* Whether the file ends with the cell's last character. */
static bool ends_file(const struct table *table, const char *cell)
{
    return text_file_line_is_unended(table->file) && *cell &&
           cell == ncu_cell(&table->cells, table->cells.count - 1) &&
           buffer_text(&table->line)[table->line.length - 1] != '"';
}

static bool give(struct table *table, size_t slot, const struct ncu_label *label, const char *text,
                 struct failure *failure)
{
    if (strchr(text, '\n'))
        return FAIL(failure, "%s " HAS_OUTPUT_INSIDE, label->name->text);
    struct ncu_value value = {
        slot, label->name, label->unit, text, table->header.separator, ends_file(table, text)};
    return table->visitor->take_value(table->visitor->context, &value, failure);
}

static bool end_launches(struct table *table, struct failure *failure)
{
    return table->visitor->end_launches(table->visitor->context, failure);
}

static bool begin_table(struct table *table, const struct ncu_header *header,
                        struct failure *failure)
{
    if (!end_launches(table, failure) || !ncu_header_check(header, failure))
        return false;
    if (table->header.form == NCU_FORM_LONG && table->has_rows)
        memset(table->seen, 0, sizeof table->seen);
    table->header = *header;
    table->has_rows = false;
    table->launch = table->process = 0;
    table->metrics = 0;
    return true;
}

static bool take_columns(struct table *table, struct failure *failure)
{
    const struct ncu_header *header = &table->header;
    for (size_t i = 0; i < header->column_count; i++)
        if (!give(table, 0, &header->columns[i].label,
                  ncu_cell(&table->cells, header->columns[i].place), failure))
            return false;
    return true;
}

static bool take_long_row(struct table *table, struct failure *failure)
{
    uint64_t launch = hash_text(table->process, cell_of(table, NCU_ID));
    uint64_t *seen = &table->seen[hash_mix(launch) % SEEN_SLOTS];
    struct ncu_label metric = ncu_label_read(cell_of(table, NCU_METRIC_NAME), true);
    if (launch != table->launch) {
        if (*seen == launch)
            return FAIL(failure, "the rows of launch %.20s lie apart; sort the table by ID",
                        cell_of(table, NCU_ID));
        *seen = *seen ? *seen : launch;
        table->launch = launch;
        table->earlier_metrics = table->metrics;
        table->metrics = 0;
        if (!end_launches(table, failure) || !take_columns(table, failure))
            return false;
    }
    if (strchr(cell_of(table, NCU_METRIC_NAME), '\n'))
        return FAIL(failure, "the metric's name " HAS_OUTPUT_INSIDE);
    table->metrics += metric.name != NULL;
    if (metric.name && table->metrics < table->earlier_metrics &&
        ends_file(table, cell_of(table, NCU_METRIC_VALUE)))
        return FAIL(failure, "it ends within a launch's rows; is the file cut?");
    if (*cell_of(table, NCU_METRIC_UNIT))
        text_copy(metric.unit, sizeof metric.unit, cell_of(table, NCU_METRIC_UNIT));
    return !metric.name || give(table, 0, &metric, cell_of(table, NCU_METRIC_VALUE), failure);
}

/* Where files were joined without their headers, each still has its own row of units. */
static bool take_units(struct table *table, struct failure *failure)
{
    struct ncu_header *header = &table->header;
    uint64_t units = 0;
    for (size_t i = 0; i < header->column_count; i++) {
        const char *unit = ncu_cell(&table->cells, header->columns[i].place);
        if (*unit && (table->has_rows || !*header->columns[i].label.unit))
            text_copy(header->columns[i].label.unit, NCU_UNIT_BYTES, unit);
        units = *unit ? hash_text(units, unit) : units;
    }
    if (!units || *cell_of(table, NCU_ID) || *cell_of(table, NCU_KERNEL))
        return true;
    if (table->awaits_row && units != table->units)
        return FAIL(failure, TABLES_ARE_MIXED);
    table->units = units;
    table->awaits_row = true;
    return true;
}

/* Ranks that print to one file interleave their tables, and each chooses its own units. */
static bool check_units(struct table *table, struct failure *failure)
{
    uint64_t *units = &table->process_units[hash_mix(table->process) % SEEN_SLOTS];
    bool is_first = strcmp(cell_of(table, NCU_ID), "0") == 0 || !*cell_of(table, NCU_PROCESS_ID);
    if (!is_first && *units && *units != table->units)
        return FAIL(failure, TABLES_ARE_MIXED);
    *units = table->units;
    table->awaits_row = false;
    return true;
}

/* Whether a cell for a number starts with a digit. */
static bool has_values(const struct table *table)
{
    for (int field = NCU_METRIC_VALUE; field < NCU_FIELD_COUNT; field++)
        if (isdigit((unsigned char)*cell_of(table, field)))
            return true;
    return false;
}

/* Whether this is a spreadsheet's row of totals. A kernel may be called "sum" too, but its row has
 * a grid. */
static bool is_total(const struct table *table)
{
    if (strchr(cell_of(table, NCU_GRID), ','))
        return false;
    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = ncu_cell(&table->cells, i);
        if (strcasecmp(cell, "total") == 0 || strcasecmp(cell, "grand total") == 0 ||
            strcasecmp(cell, "sum") == 0)
            return true;
    }
    return false;
}

/* Why the current record is not a valid row of a long or wide table. NULL if it is one. */
static const char *fault_of(const struct table *table)
{
    const struct ncu_header *header = &table->header;
    const char *kernel = cell_of(table, NCU_KERNEL);
    if (table->cells.is_open)
        return "a quote is never closed; is the file cut?";
    /* Output between two quoted cells makes them one, and so shifts the rest. */
    bool is_whole = header->form == NCU_FORM_WIDE && table->line.length > 0 &&
                    table->line.data[table->line.length - 1] == '"';
    if (table->cells.count <
        (is_whole ? header->width : header->columns[header->column_count - 1].place + 1))
        return "the row is shorter than the header; is the file cut, or other output mixed into "
               "it?";
    if (ncu_cells_width(&table->cells) > header->width)
        return "the row is longer than the header; a cell that holds the separator needs quotes";
    if (header->places[NCU_ID] != NCU_NOWHERE && !ncu_cell_is_number(cell_of(table, NCU_ID)))
        return "the row's ID is not a number; is other output mixed into it?";
    for (size_t i = 0; !*kernel && i < header->column_count; i++)
        if (header->columns[i].label.name->field == NCU_KERNEL)
            kernel = ncu_cell(&table->cells, header->columns[i].place);
    if (!*kernel || ncu_cell_is_number(kernel))
        return "the row has no kernel's name";
    return header->places[NCU_ID] == NCU_NOWHERE && is_total(table) ? "it is a total" : NULL;
}

static bool is_of_this_process(const struct table *table)
{
    const char *process = cell_of(table, NCU_PROCESS_ID);
    return *process && hash_text(HASH_START, process) == table->process;
}

static bool resembles_row(const struct table *table)
{
    const char *kernel = cell_of(table, NCU_KERNEL), *line = buffer_text(&table->line);
    bool has_id = ncu_cell_is_number(cell_of(table, NCU_ID));
    if (is_total(table) || ncu_cell_is_number(kernel))
        return false;
    return is_of_this_process(table) ||
           (line[0] == '"' && isdigit((unsigned char)line[1]) &&
            (has_id || table->cells.is_open)) ||
           ((has_id || *kernel) && has_values(table)) ||
           ncu_label_read(cell_of(table, NCU_METRIC_NAME), true).name;
}

/* For a line that holds a header: whether it starts with a row, which would then have been cut. */
static bool begins_as_row(const struct table *table)
{
    bool has_processes = table->header.places[NCU_PROCESS_ID] != NCU_NOWHERE;
    return is_of_this_process(table) || (ncu_cell_is_number(cell_of(table, NCU_ID)) &&
                                         (!has_processes || buffer_text(&table->line)[0] == '"'));
}

static bool is_row_of_units(const struct table *table)
{
    return table->header.form == NCU_FORM_WIDE && !has_values(table) &&
           (!table->has_rows || (!*cell_of(table, NCU_ID) && !*cell_of(table, NCU_KERNEL)));
}

/* Reads further lines while a quoted cell is open. It is called only for what looks like a row, so
 * a stray quote in a program's output swallows no lines. */
static bool complete_record(struct table *table, struct failure *failure)
{
    for (int lines = 1; table->cells.is_open && lines < MAX_RECORD_LINES; lines++) {
        enum text_file_status status = text_file_next(table->file, &table->line, failure);
        if (status != TEXT_FILE_LINE)
            return status == TEXT_FILE_END;
        ncu_line_clean(&table->line);
        ncu_cells_continue(&table->cells, buffer_text(&table->line));
    }
    return true;
}

static bool take_transposed_row(struct table *table, struct failure *failure)
{
    struct ncu_label label = ncu_label_read(ncu_cell(&table->cells, 0), false);
    if (!label.name)
        return true;
    if (!complete_record(table, failure))
        return false;
    if (table->cells.is_open)
        return FAIL(failure, "a quote is never closed; is the file cut?");
    if (table->cells.count < table->header.width && text_file_line_is_unended(table->file))
        return FAIL(failure, "the row has fewer values than there are IDs; is the file cut?");
    if (ncu_cells_width(&table->cells) > table->header.width)
        return FAIL(failure, "the row has more values than there are IDs; a cell that holds the "
                             "separator needs quotes");
    for (size_t place = 1; place < table->header.width; place++)
        if (!give(table, place - 1, &label, ncu_cell(&table->cells, place), failure))
            return false;
    return true;
}

static bool split(struct table *table, struct failure *failure)
{
    ncu_cells_split(&table->cells, buffer_text(&table->line), table->header.separator);
    if (table->cells.count > NCU_MAX_CELLS)
        return FAIL(failure, "the row is past the limit of %d cells", NCU_MAX_CELLS);
    return !table->cells.texts.failed || FAIL(failure, "out of memory");
}

/* Splits a line of a long or wide table into cells. Output before the row is dropped, such as a
 * launcher's label or text that the program printed without a line end. */
static bool split_row(struct table *table, struct failure *failure)
{
    const struct ncu_header *header = &table->header;
    if (!split(table, failure))
        return false;
    if (header->places[NCU_ID] != 0 || !fault_of(table))
        return true;
    size_t count;
    const char *row = ncu_line_after_output(buffer_text(&table->line), &count);
    /* In the long form, the cells for rules may be left off. */
    if (!row || (header->form == NCU_FORM_LONG ? count <= header->places[NCU_METRIC_VALUE]
                                               : count < header->width))
        return true;
    table->line.length = strlen(row);
    memmove(table->line.data, row, table->line.length + 1);
    return split(table, failure);
}

static bool take_row(struct table *table, struct failure *failure)
{
    const char *fault = fault_of(table);
    if (fault)
        return FAIL(failure, "%s", fault);
    table->has_rows = true;
    table->process = hash_text(HASH_START, cell_of(table, NCU_PROCESS_ID));
    if (table->header.form == NCU_FORM_LONG)
        return take_long_row(table, failure);
    return check_units(table, failure) && take_columns(table, failure) &&
           end_launches(table, failure);
}

static bool take_line(struct table *table, struct failure *failure)
{
    if (text_file_is_utf16(table->file) && ncu_line_is_garbled(buffer_text(&table->line)))
        return FAIL(failure, "text in another encoding follows UTF-16; save each part as UTF-8");
    ncu_line_clean(&table->line);
    ncu_line_unwrap(&table->line);
    const char *line = buffer_text(&table->line);
    if (!*table->complaint && text_starts_with(line, "==ERROR=="))
        text_copy(table->complaint, sizeof table->complaint, line);

    enum ncu_form form = table->header.form;
    bool has_columns = form == NCU_FORM_LONG || form == NCU_FORM_WIDE;
    if (has_columns && !split_row(table, failure))
        return false;
    if (has_columns && !fault_of(table) &&
        (table->header.places[NCU_ID] != NCU_NOWHERE || has_values(table)))
        return take_row(table, failure);

    struct ncu_header header;
    if (ncu_header_find(line, &header)) {
        if (has_columns && header.form == NCU_FORM_TRANSPOSED) /* a program's "id,5" */
            return true;
        if (has_columns && begins_as_row(table))
            return FAIL(failure, "a header starts within a row; a file was joined to one that is "
                                 "cut or lacks its last line's end, so import them apart");
        if (!begin_table(table, &header, failure))
            return false;
        has_columns = false;
    }
    if (table->header.form == NCU_FORM_TRANSPOSED)
        return split(table, failure) && take_transposed_row(table, failure);
    if (!has_columns)
        return true;
    const struct ncu_name *first = ncu_label_read(ncu_cell(&table->cells, 0), true).name;
    if (first && ncu_field_is_traffic(first->field) &&
        ncu_cell_is_number(ncu_cell(&table->cells, 1)))
        return FAIL(failure, "a table with a launch in each column follows one with rows; import "
                             "them as two files");
    if (resembles_row(table))
        return complete_record(table, failure) && take_row(table, failure);
    if (is_row_of_units(table))
        return take_units(table, failure);
    return true;
}

static bool refuse_file(const struct table *table, struct failure *failure)
{
    if (*table->complaint)
        return FAIL(failure, "it has no table, as Nsight Compute failed: %s", table->complaint);
    if (text_file_line_number(table->file) == 0)
        return FAIL(failure, "it is empty");
    return FAIL(
        failure,
        "it has neither batches nor a CSV table with Nsight Compute's columns, "
        "such as \"ID\" and \"Kernel Name\"; ncu writes one with --csv --page raw. If it is "
        "compressed with gzip, unpack it");
}

static bool check_first_line(const struct buffer *first, struct failure *failure)
{
    const char *line = buffer_text(first);
    if (first->length >= 2 && !line[0] != !line[1])
        return FAIL(failure,
                    "it is not text, or is UTF-16 with no byte order mark; save it as UTF-8");
    if (strcmp(line, "NVR") == 0)
        return FAIL(failure,
                    "it is a report, which ncu cannot read from a pipe; give the file's name");
    return !text_starts_with(line, "PK\x03\x04") ||
           FAIL(failure, "it is a workbook or a zip archive; save the sheet as CSV");
}

static bool read_lines(struct table *table, struct failure *failure)
{
    enum text_file_status status;
    while ((status = text_file_next(table->file, &table->line, failure)) == TEXT_FILE_LINE) {
        size_t number = text_file_line_number(table->file);
        if (number == 1 && !check_first_line(&table->line, failure))
            return false;
        if (!take_line(table, failure))
            return FAIL(failure, "line %zu: %s", number, failure->message);
    }
    if (status == TEXT_FILE_FAILED)
        return false;
    return table->header.form == NCU_FORM_NONE ? refuse_file(table, failure)
                                               : end_launches(table, failure);
}

bool ncu_table_read(struct text_file *file, const struct ncu_table_visitor *visitor,
                    struct failure *failure)
{
    struct table *table = calloc(1, sizeof *table);
    if (!table)
        return FAIL(failure, "out of memory");
    table->file = file;
    table->visitor = visitor;
    ncu_cells_init(&table->cells);
    text_file_rewind(file);
    bool is_read = read_lines(table, failure);
    ncu_cells_free(&table->cells);
    buffer_free(&table->line);
    free(table);
    return is_read;
}
