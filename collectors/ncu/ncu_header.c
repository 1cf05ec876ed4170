#include "ncu_header.h"

#include <string.h>

static enum ncu_form form_of(const struct ncu_cells *cells, struct ncu_header *header)
{
    header->width = ncu_cells_width(cells);
    header->column_count = 0;
    for (int field = 0; field < NCU_FIELD_COUNT; field++)
        header->places[field] = NCU_NOWHERE;
    bool has_metrics = false;
    for (size_t place = 0; place < header->width && header->column_count < NCU_MAX_COLUMNS;
         place++) {
        struct ncu_label label = ncu_label_read(ncu_cell(cells, place), false);
        if (!label.name)
            continue;
        header->places[label.name->field] = place;
        header->columns[header->column_count].place = place;
        header->columns[header->column_count++].label = label;
        has_metrics |= label.name->field >= NCU_FIRST_NUMBER && ncu_name_is_metric(label.name);
    }
    const size_t *places = header->places;
    if (places[NCU_ID] == 0 && ncu_cell_is_number(ncu_cell(cells, 1)))
        return NCU_FORM_TRANSPOSED;
    if (places[NCU_ID] == NCU_NOWHERE && places[NCU_KERNEL] == NCU_NOWHERE)
        return NCU_FORM_NONE;
    if (places[NCU_METRIC_NAME] != NCU_NOWHERE || places[NCU_METRIC_VALUE] != NCU_NOWHERE)
        return NCU_FORM_LONG;
    bool is_summary = places[NCU_ID] != NCU_NOWHERE && places[NCU_KERNEL] != NCU_NOWHERE &&
                      places[NCU_GRID] != NCU_NOWHERE;
    return has_metrics || is_summary ? NCU_FORM_WIDE : NCU_FORM_NONE;
}

bool ncu_header_find(const char *line, struct ncu_header *header)
{
    if (!strcasestr(line, "id") && !strcasestr(line, "name"))
        return false;
    /* The header may start mid-line, if the program's last output had no line end. */
    const char *glued = strstr(line, "\"ID\",\"Process ID\"");
    struct ncu_cells cells;
    ncu_cells_init(&cells);
    header->form = NCU_FORM_NONE;
    for (const char *separator = ",;\t"; *separator && header->form == NCU_FORM_NONE; separator++) {
        header->separator = *separator;
        ncu_cells_split(&cells, glued && glued > line && glued[-1] != ',' ? glued : line,
                        *separator);
        header->form = form_of(&cells, header);
    }
    ncu_cells_free(&cells);
    return header->form != NCU_FORM_NONE;
}

bool ncu_header_check(const struct ncu_header *header, struct failure *failure)
{
    static const struct {
        enum ncu_field field;
        const char *name;
    } needed[] = {{NCU_KERNEL, "Kernel Name"},
                  {NCU_ID, "ID"},
                  {NCU_METRIC_NAME, "Metric Name"},
                  {NCU_METRIC_VALUE, "Metric Value"}};
    if (header->places[NCU_INVOCATIONS] != NCU_NOWHERE)
        return FAIL(failure, "the table has averages, not launches; leave out --print-summary");
    size_t count = header->form == NCU_FORM_LONG ? COUNT_OF(needed) : header->form == NCU_FORM_WIDE;
    for (size_t i = 0; i < count; i++)
        if (header->places[needed[i].field] == NCU_NOWHERE)
            return FAIL(failure, "the table has no column \"%s\"", needed[i].name);
    return true;
}
