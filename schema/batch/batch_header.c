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

static int64_t required_count(struct reading *reading, const cJSON *json, const char *name)
{
    int64_t count = field_count(reading, json, name);
    field_require(reading, name, count != NOT_MEASURED);
    return count;
}

static void read_format(struct reading *reading, const cJSON *json)
{
    int64_t format = required_count(reading, json, "format");
    if (format > BATCH_FORMAT)
        field_refuse(reading, BATCH_READ_NEWER_FORMAT, "format",
                     "is newer than this release reads; upgrade Bankwatch");
    if (format == 0)
        field_refuse(reading, BATCH_READ_MALFORMED, "format", "must be 1");
}

static void read_basics(struct reading *reading, const cJSON *json, struct batch *batch)
{
    batch->id = field_id(reading, json);

    int64_t launches = required_count(reading, json, "launches");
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

/* Reads the object of texts `key`, and returns how many it has. */
static size_t read_labels(struct reading *reading, const cJSON *json, const char *key,
                          struct batch_label labels[BATCH_MAX_LABELS])
{
    const cJSON *object = field_as_object(reading, field_find(reading, json, key), key), *label;
    char a_name[32], a_value[32];
    size_t count = 0;
    if (cJSON_GetArraySize(object) > BATCH_MAX_LABELS) {
        field_refuse_size(reading, key, BATCH_MAX_LABELS, "entries");
        return 0;
    }
    snprintf(a_name, sizeof a_name, "%s: a name", key);
    snprintf(a_value, sizeof a_value, "%s: a value", key);
    cJSON_ArrayForEach(label, object)
    {
        if (strlen(label->string) > BATCH_MAX_TEXT_BYTES)
            field_refuse_size(reading, a_name, BATCH_MAX_TEXT_BYTES, "bytes");
        if (cJSON_IsNull(label))
            continue;
        if (cJSON_GetObjectItemCaseSensitive(object, label->string) != label)
            field_refuse(reading, BATCH_READ_MALFORMED, a_name, "is given twice");
        const char *value = field_as_text(reading, label, a_value, BATCH_MAX_TEXT_BYTES);
        labels[count++] = (struct batch_label){label->string, value ? value : ""};
    }
    return count;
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
    run->labels = header->labels;
    run->label_count = read_labels(reading, json, "labels", header->labels);
}

static int64_t read_limit(struct reading *reading, const cJSON *json, const char *name)
{
    return (int64_t)fmax(field_number(reading, json, name, INT32_MAX), 0);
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
    source->sm_limits = (struct sm_limits){
        read_limit(reading, json, "sm_threads"), read_limit(reading, json, "sm_blocks"),
        read_limit(reading, json, "sm_registers"), read_limit(reading, json, "sm_shared_bytes"),
        read_limit(reading, json, "sm_reserved_bytes")};
    source->libraries = header->libraries;
    source->library_count = read_labels(reading, json, "libraries", header->libraries);
}

static void read_line(struct reading *reading, const cJSON *json, struct batch_line *line)
{
    line->file = field_text(reading, json, "file");
    line->line = field_count(reading, json, "line");
    line->offset = field_count(reading, json, "offset");
    line->access =
        field_choice(reading, json, "access", batch_access_names, ACCESS_COUNT, ACCESS_OTHER);
    line->wavefronts = required_count(reading, json, "wavefronts");
    line->excess_wavefronts = required_count(reading, json, "excess_wavefronts");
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

static void read_shape(struct reading *reading, const cJSON *json, struct batch_kernel *kernel)
{
    kernel->symbol = field_as_text(reading, field_find(reading, json, "symbol"), "symbol",
                                   BATCH_MAX_SYMBOL_BYTES);
    field_require(reading, "symbol", kernel->symbol);
    field_dimensions(reading, json, "grid", kernel->grid);
    field_dimensions(reading, json, "block", kernel->block);
    kernel->shared_bytes = field_count(reading, json, "shared_bytes");
    int64_t registers = field_count(reading, json, "registers");
    kernel->registers = registers == NOT_MEASURED ? 0 : registers;
    int64_t local_bytes = field_count(reading, json, "local_bytes");
    kernel->has_local_bytes = local_bytes != NOT_MEASURED;
    kernel->local_bytes = kernel->has_local_bytes ? local_bytes : 0;
}

static void read_stretch(struct reading *reading, struct batch_header *header)
{
    reading->scope[0] = '\0';
    if (!field_find(reading, header->json, "stretch"))
        return;
    struct batch_stretch *stretch = &header->batch.stretch;
    const cJSON *json = field_enter(reading, header->json, "stretch"), *item;
    stretch->span_ns = required_count(reading, json, "span_ns");
    stretch->idle_ns = required_count(reading, json, "idle_ns");
    stretch->steps = required_count(reading, json, "steps");
    stretch->uncertainty = field_number(reading, json, "uncertainty", 1);
    field_require(reading, "uncertainty", !isnan(stretch->uncertainty));
    const cJSON *array = field_array(reading, json, "kernels", BATCH_MAX_KERNELS);
    field_require(reading, "kernels", cJSON_GetArraySize(array) > 0);
    stretch->kernels = header->stretch_kernels =
        calloc((size_t)cJSON_GetArraySize(array) + 1, sizeof *header->stretch_kernels);
    if (!stretch->kernels) {
        field_refuse(reading, BATCH_READ_NO_MEMORY, "kernels", "does not fit in memory");
        return;
    }
    int64_t left_ns = stretch->span_ns - stretch->idle_ns;
    cJSON_ArrayForEach(item, array)
    {
        json = field_enter_item(reading, item, "stretch.kernels", stretch->kernel_count);
        struct stretch_kernel *counted = &header->stretch_kernels[stretch->kernel_count++];
        read_shape(reading, json, &counted->kernel);
        counted->launches = required_count(reading, json, "launches");
        counted->busy_ns = required_count(reading, json, "busy_ns");
        if (counted->launches == 0)
            field_refuse(reading, BATCH_READ_IMPOSSIBLE, "launches", "must be at least 1");
        if (left_ns >= 0)
            left_ns -= counted->busy_ns;
    }
    reading->scope[0] = '\0';
    if (left_ns != 0 || stretch->span_ns == 0)
        field_refuse(reading, BATCH_READ_IMPOSSIBLE, "stretch.span_ns",
                     "must be above 0, and the sum of idle_ns and every busy_ns");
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
        read_shape(reading, json, kernel);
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
    read_stretch(&reading, header);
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
    free(header->stretch_kernels);
}
