#include "batch_header.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "batch_header_json.h"
#include "explanation_reader.h"

#define MAX_REPRESENTS 1e15
#define MAX_CLOCK_MHZ 100000.0
#define MAX_DRAM_GB_PER_S 1e9

static void read_format(struct reading *reading, const cJSON *json)
{
    int64_t format = field_count(reading, json, "format");
    field_require(reading, "format", format != NOT_MEASURED);
    if (format > BATCH_FORMAT)
        field_refuse(reading, BATCH_READ_NEWER_FORMAT, "format",
                     "is newer than this release reads; upgrade Bankwatch");
    if (format == 0)
        field_refuse(reading, BATCH_READ_MALFORMED, "format", "must be 1");
}

static void read_basics(struct reading *reading, const cJSON *json, struct batch *batch)
{
    batch->id = field_id(reading, json);

    int64_t launches = field_count(reading, json, "launches");
    field_require(reading, "launches", launches != NOT_MEASURED);
    if (launches > BATCH_MAX_LAUNCHES)
        field_refuse_size(reading, "launches", BATCH_MAX_LAUNCHES, "rows");
    batch->launch_count = (size_t)launches;

    batch->time_ns = field_as_time(reading, field_required_text(reading, json, "time"), "time");

    const char *method = field_required_text(reading, json, "method");
    while (batch->method < METHOD_COUNT && strcmp(method, batch_method_names[batch->method]) != 0)
        batch->method++;
    if (batch->method == METHOD_COUNT)
        field_refuse(reading, BATCH_READ_MALFORMED, "method", "must be sampled, exact or imported");
}

static void read_labels(struct reading *reading, const cJSON *json, struct batch_header *header)
{
    const cJSON *labels = field_as_object(reading, field_find(reading, json, "labels"), "labels"),
                *label;
    struct batch_run *run = &header->batch.run;
    run->labels = header->labels;
    if (cJSON_GetArraySize(labels) > BATCH_MAX_LABELS) {
        field_refuse_size(reading, "labels", BATCH_MAX_LABELS, "entries");
        return;
    }
    cJSON_ArrayForEach(label, labels)
    {
        if (strlen(label->string) > BATCH_MAX_TEXT_BYTES)
            field_refuse_size(reading, "labels: a name", BATCH_MAX_TEXT_BYTES, "bytes");
        if (cJSON_IsNull(label))
            continue;
        if (cJSON_GetObjectItemCaseSensitive(labels, label->string) != label)
            field_refuse(reading, BATCH_READ_MALFORMED, "labels: a name", "is given twice");
        const char *value = field_as_text(reading, label, "labels: a value", BATCH_MAX_TEXT_BYTES);
        header->labels[run->label_count++] =
            (struct batch_label){label->string, value ? value : ""};
    }
}

static void read_run(struct reading *reading, struct batch_header *header)
{
    const cJSON *json = field_enter(reading, header->json, "run");
    struct batch_run *run = &header->batch.run;
    run->id = field_id(reading, json);
    run->workload = field_required_text(reading, json, "workload");
    run->job = field_text(reading, json, "job");
    run->user = field_text(reading, json, "user");
    run->account = field_text(reading, json, "account");
    run->cluster = field_text(reading, json, "cluster");
    run->commit = field_text(reading, json, "commit");
    run->commit_time_ns =
        field_as_time(reading, field_text(reading, json, "commit_time"), "commit_time");
    run->branch = field_text(reading, json, "branch");
    read_labels(reading, json, header);
}

static void read_source(struct reading *reading, struct batch_header *header)
{
    const cJSON *json = field_enter(reading, header->json, "source");
    struct batch_source *source = &header->batch.source;
    source->host = field_text(reading, json, "host");
    source->rank = field_count(reading, json, "rank");
    source->gpu_uuid = field_text(reading, json, "gpu_uuid");
    source->gpu_model = field_required_text(reading, json, "gpu_model");
    source->sms = field_count(reading, json, "sms");
    source->clock_mhz = field_number(reading, json, "clock_mhz", MAX_CLOCK_MHZ);
    source->driver = field_text(reading, json, "driver");
    source->dram_gb_per_s =
        fmax(field_number(reading, json, "dram_gb_per_s", MAX_DRAM_GB_PER_S), 0);
}

static void read_line(struct reading *reading, const cJSON *json, struct batch_line *line)
{
    line->file = field_text(reading, json, "file");
    line->line = field_count(reading, json, "line");
    line->offset = field_count(reading, json, "offset");
    line->access =
        field_choice(reading, json, "access", batch_access_names, ACCESS_COUNT, ACCESS_OTHER);
    line->wavefronts = field_count(reading, json, "wavefronts");
    field_require(reading, "wavefronts", line->wavefronts != NOT_MEASURED);
    line->excess_wavefronts = field_count(reading, json, "excess_wavefronts");
    field_require(reading, "excess_wavefronts", line->excess_wavefronts != NOT_MEASURED);
    if (line->excess_wavefronts > line->wavefronts)
        field_refuse(reading, BATCH_READ_IMPOSSIBLE, "excess_wavefronts", "is above wavefronts");
}

static void read_lines(struct reading *reading, const cJSON *json, size_t kernel_index,
                       struct batch_kernel *kernel)
{
    const cJSON *array = field_array(reading, json, "lines", BATCH_MAX_LINES), *item;
    size_t count = (size_t)cJSON_GetArraySize(array);
    if (count == 0)
        return;
    struct batch_line *lines = calloc(count, sizeof *lines);
    kernel->lines = lines;
    if (!lines) {
        field_refuse(reading, BATCH_READ_NO_MEMORY, "lines", "does not fit in memory");
        return;
    }
    char name[40];
    snprintf(name, sizeof name, "kernels[%zu].lines", kernel_index);
    cJSON_ArrayForEach(item, array)
    {
        size_t index = kernel->line_count++;
        read_line(reading, field_enter_item(reading, item, name, index), &lines[index]);
    }
}

static void read_kernels(struct reading *reading, struct batch_header *header)
{
    reading->scope[0] = '\0';
    const cJSON *array = field_array(reading, header->json, "kernels", BATCH_MAX_KERNELS), *item;
    field_require(reading, "kernels", array || header->batch.launch_count == 0);
    header->kernels = calloc((size_t)cJSON_GetArraySize(array) + 1, sizeof *header->kernels);
    header->batch.kernels = header->kernels;
    if (!header->kernels) {
        field_refuse(reading, BATCH_READ_NO_MEMORY, "kernels", "does not fit in memory");
        return;
    }
    cJSON_ArrayForEach(item, array)
    {
        const cJSON *json = field_enter_item(reading, item, "kernels", header->batch.kernel_count);
        struct batch_kernel *kernel = &header->kernels[header->batch.kernel_count++];
        kernel->symbol = field_as_text(reading, field_find(reading, json, "symbol"), "symbol",
                                       BATCH_MAX_SYMBOL_BYTES);
        field_require(reading, "symbol", kernel->symbol);
        field_dimensions(reading, json, "grid", kernel->grid);
        field_dimensions(reading, json, "block", kernel->block);
        kernel->shared_bytes = field_count(reading, json, "shared_bytes");
        int64_t registers = field_count(reading, json, "registers");
        kernel->registers = registers == NOT_MEASURED ? 0 : registers;
        kernel->represents = field_number(reading, json, "represents", MAX_REPRESENTS);
        kernel->explanation = explanation_read(reading, json, header->batch.kernel_count - 1);
        read_lines(reading,
                   field_enter_item(reading, item, "kernels", header->batch.kernel_count - 1),
                   header->batch.kernel_count - 1, kernel);
    }
}

static void read_columns(struct reading *reading, struct batch_header *header)
{
    reading->scope[0] = '\0';
    const cJSON *array = field_array(reading, header->json, "columns", BATCH_HEADER_MAX_COLUMNS);
    const cJSON *item;
    uint32_t *columns = &header->batch.columns;
    field_require(reading, "columns", array || header->batch.launch_count == 0);
    cJSON_ArrayForEach(item, array)
    {
        const char *name = field_as_text(reading, item, "columns: a name", BATCH_MAX_TEXT_BYTES);
        enum batch_column column = name ? COLUMN_KERNEL : COLUMN_UNKNOWN;
        while (column != COLUMN_UNKNOWN && strcmp(name, batch_columns[column].name) != 0)
            column++;
        header->cell_columns[header->cell_count++] = column;
        if (column == COLUMN_UNKNOWN)
            continue;
        if (*columns & COLUMN_BIT(column))
            field_refuse(reading, BATCH_READ_MALFORMED, name, "is in columns twice");
        *columns |= COLUMN_BIT(column);
    }
    if (header->batch.launch_count == 0)
        *columns |= COLUMN_BIT(COLUMN_KERNEL);
    if (!(*columns & COLUMN_BIT(COLUMN_KERNEL)))
        field_refuse(reading, BATCH_READ_MALFORMED, "columns", "must include \"kernel\"");
}

static void read_problems(struct reading *reading, struct batch_header *header)
{
    const cJSON *array = field_array(reading, header->json, "problems", BATCH_MAX_PROBLEMS), *item;
    header->batch.problems = header->problems;
    cJSON_ArrayForEach(item, array)
    {
        const cJSON *json =
            field_enter_item(reading, item, "problems", header->batch.problem_count);
        struct batch_problem *problem = &header->problems[header->batch.problem_count++];
        problem->code = field_required_text(reading, json, "code");
        problem->message = field_text(reading, json, "message");
    }
}

static void read_attachment(struct reading *reading, struct batch_header *header)
{
    reading->scope[0] = '\0';
    if (!field_find(reading, header->json, "attachment"))
        return;
    const cJSON *json = field_enter(reading, header->json, "attachment");
    header->batch.attachment.mode = field_required_text(reading, json, "mode");
    header->batch.attachment.reason = field_text(reading, json, "reason");
}

enum batch_read_status batch_header_read(const char *line, size_t length,
                                         struct batch_header *header, struct failure *failure)
{
    struct reading reading = {.failure = failure};
    reading.status = batch_header_json_parse(line, length, &header->json, failure);
    if (reading.status != BATCH_READ_OK)
        return reading.status;
    read_format(&reading, header->json); /* first: a newer format may change all the rest */
    read_basics(&reading, header->json, &header->batch);
    read_run(&reading, header);
    read_source(&reading, header);
    read_kernels(&reading, header);
    read_columns(&reading, header);
    read_problems(&reading, header);
    read_attachment(&reading, header);
    return reading.status;
}

void batch_header_free(struct batch_header *header)
{
    cJSON_Delete(header->json);
    for (size_t i = 0; i < header->batch.kernel_count; i++) {
        free((void *)header->kernels[i].lines);
        free((void *)header->kernels[i].explanation);
    }
    free(header->kernels);
}
