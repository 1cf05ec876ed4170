/* Reads a batch's header. Only the first fault is kept, so the fields can be read one after another
 * with no check in between. A field that is null, or an empty text, counts as absent. */
#include "batch_header.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "batch_header_json.h"
#include "times.h"

#define MAX_COUNT 9007199254740991.0 /* above it a double no longer holds every integer */
#define MAX_REPRESENTS 1e15
#define MAX_CLOCK_MHZ 100000.0
#define MAX_DRAM_GB_PER_S 1e9

struct reading {
    enum batch_read_status status;
    struct failure *failure;
    char scope[64]; /* what a field's name follows in messages, such as "kernels[3]." */
};

static void refuse(struct reading *reading, enum batch_read_status status, const char *name,
                   const char *cause)
{
    if (reading->status != BATCH_READ_OK)
        return;
    reading->status = status;
    failure_set(reading->failure, "%s%s %s", reading->scope, name, cause);
}

static void refuse_size(struct reading *reading, const char *name, size_t limit, const char *unit)
{
    char cause[64];
    snprintf(cause, sizeof cause, "is past the limit of %zu %s", limit, unit);
    refuse(reading, BATCH_READ_TOO_LARGE, name, cause);
}

static void require(struct reading *reading, const char *name, bool present)
{
    if (!present)
        refuse(reading, BATCH_READ_MALFORMED, name, "is missing");
}

static const cJSON *member(struct reading *reading, const cJSON *object, const char *name)
{
    const cJSON *found = cJSON_GetObjectItemCaseSensitive(object, name);
    for (const cJSON *other = found ? found->next : NULL; other; other = other->next)
        if (strcmp(other->string, name) == 0)
            refuse(reading, BATCH_READ_MALFORMED, name, "is given twice");
    return cJSON_IsNull(found) ? NULL : found;
}

static const cJSON *as_object(struct reading *reading, const cJSON *value, const char *name)
{
    if (!value || cJSON_IsObject(value))
        return value;
    refuse(reading, BATCH_READ_MALFORMED, name, "must be an object");
    return NULL;
}

static const cJSON *read_array(struct reading *reading, const cJSON *object, const char *name,
                               size_t max_items)
{
    const cJSON *value = member(reading, object, name);
    if (value && !cJSON_IsArray(value))
        refuse(reading, BATCH_READ_MALFORMED, name, "must be an array");
    else if ((size_t)cJSON_GetArraySize(value) > max_items)
        refuse_size(reading, name, max_items, "entries");
    else
        return value;
    return NULL;
}

static const char *as_text(struct reading *reading, const cJSON *value, const char *name,
                           size_t max_bytes)
{
    if (!value)
        return NULL;
    if (!cJSON_IsString(value))
        refuse(reading, BATCH_READ_MALFORMED, name, "must be a string");
    else if (strlen(value->valuestring) > max_bytes)
        refuse_size(reading, name, max_bytes, "bytes");
    else if (*value->valuestring)
        return value->valuestring;
    return NULL;
}

static const char *read_text(struct reading *reading, const cJSON *object, const char *name)
{
    return as_text(reading, member(reading, object, name), name, BATCH_MAX_TEXT_BYTES);
}

static const char *read_required_text(struct reading *reading, const cJSON *object,
                                      const char *name)
{
    const char *text = read_text(reading, object, name);
    require(reading, name, text);
    return text ? text : "";
}

static const char *read_id(struct reading *reading, const cJSON *object)
{
    const char *id = as_text(reading, member(reading, object, "id"), "id", BATCH_MAX_BYTES);
    require(reading, "id", id);
    if (id && !batch_id_is_valid(id))
        refuse(reading, BATCH_READ_MALFORMED, "id",
               "must match [A-Za-z0-9][A-Za-z0-9_.:+-]{0,127}");
    return id;
}

static int64_t as_count(struct reading *reading, const cJSON *value, const char *name)
{
    if (!value)
        return NOT_MEASURED;
    double number = cJSON_GetNumberValue(value);
    if (number >= 0 && number <= MAX_COUNT && number == floor(number))
        return (int64_t)number;
    refuse(reading, BATCH_READ_MALFORMED, name, "must be an integer from 0 to 2^53-1");
    return NOT_MEASURED;
}

static int64_t read_count(struct reading *reading, const cJSON *object, const char *name)
{
    return as_count(reading, member(reading, object, name), name);
}

static double read_number(struct reading *reading, const cJSON *object, const char *name,
                          double highest)
{
    const cJSON *value = member(reading, object, name);
    if (!value)
        return NAN;
    if (cJSON_IsNumber(value) && value->valuedouble >= 0 && value->valuedouble <= highest)
        return value->valuedouble;
    char cause[64];
    snprintf(cause, sizeof cause, "must be a number from 0 to %g", highest);
    refuse(reading, cJSON_IsNumber(value) ? BATCH_READ_IMPOSSIBLE : BATCH_READ_MALFORMED, name,
           cause);
    return NAN;
}

/* 0 if there is no text. */
static int64_t as_time(struct reading *reading, const char *text, const char *name)
{
    int64_t time_ns = 0;
    if (text && !time_parse_rfc3339(text, &time_ns))
        refuse(reading, BATCH_READ_MALFORMED, name,
               "must be RFC 3339 from 1970 to 2262, as in 2026-12-25T10:02:11.250Z");
    return time_ns;
}

static void read_dimensions(struct reading *reading, const cJSON *object, const char *name,
                            int64_t dimensions[3])
{
    const cJSON *value = member(reading, object, name);
    if (value && (!cJSON_IsArray(value) || cJSON_GetArraySize(value) != 3))
        refuse(reading, BATCH_READ_MALFORMED, name, "must be three integers, as in [128,1,1]");
    for (int axis = 0; axis < 3; axis++)
        dimensions[axis] = as_count(reading, cJSON_GetArrayItem(value, axis), name);
}

static void read_format(struct reading *reading, const cJSON *json)
{
    int64_t format = read_count(reading, json, "format");
    require(reading, "format", format != NOT_MEASURED);
    if (format > BATCH_FORMAT)
        refuse(reading, BATCH_READ_NEWER_FORMAT, "format",
               "is newer than this release reads; upgrade Bankwatch");
    if (format == 0)
        refuse(reading, BATCH_READ_MALFORMED, "format", "must be 1");
}

static void read_basics(struct reading *reading, const cJSON *json, struct batch *batch)
{
    batch->id = read_id(reading, json);

    int64_t launches = read_count(reading, json, "launches");
    require(reading, "launches", launches != NOT_MEASURED);
    if (launches > BATCH_MAX_LAUNCHES)
        refuse_size(reading, "launches", BATCH_MAX_LAUNCHES, "rows");
    batch->launch_count = (size_t)launches;

    batch->time_ns = as_time(reading, read_required_text(reading, json, "time"), "time");

    const char *method = read_required_text(reading, json, "method");
    while (batch->method < METHOD_COUNT && strcmp(method, batch_method_names[batch->method]) != 0)
        batch->method++;
    if (batch->method == METHOD_COUNT)
        refuse(reading, BATCH_READ_MALFORMED, "method", "must be sampled, exact or imported");
}

static void read_labels(struct reading *reading, const cJSON *json, struct batch_header *header)
{
    const cJSON *labels = as_object(reading, member(reading, json, "labels"), "labels"), *label;
    struct batch_run *run = &header->batch.run;
    run->labels = header->labels;
    if (cJSON_GetArraySize(labels) > BATCH_MAX_LABELS) {
        refuse_size(reading, "labels", BATCH_MAX_LABELS, "entries");
        return;
    }
    cJSON_ArrayForEach(label, labels)
    {
        if (strlen(label->string) > BATCH_MAX_TEXT_BYTES)
            refuse_size(reading, "labels: a name", BATCH_MAX_TEXT_BYTES, "bytes");
        if (cJSON_IsNull(label))
            continue;
        if (cJSON_GetObjectItemCaseSensitive(labels, label->string) != label)
            refuse(reading, BATCH_READ_MALFORMED, "labels: a name", "is given twice");
        const char *value = as_text(reading, label, "labels: a value", BATCH_MAX_TEXT_BYTES);
        header->labels[run->label_count++] =
            (struct batch_label){label->string, value ? value : ""};
    }
}

/* Makes the required object `name` the scope of the messages that follow. */
static const cJSON *enter(struct reading *reading, const cJSON *json, const char *name)
{
    reading->scope[0] = '\0';
    const cJSON *object = as_object(reading, member(reading, json, name), name);
    snprintf(reading->scope, sizeof reading->scope, "%s.", name);
    return object;
}

static const cJSON *enter_item(struct reading *reading, const cJSON *item, const char *array,
                               size_t index)
{
    bool is_sound = !item || cJSON_IsObject(item);
    snprintf(reading->scope, sizeof reading->scope, is_sound ? "%s[%zu]." : "%s[%zu]", array,
             index);
    return as_object(reading, item, "");
}

static void read_run(struct reading *reading, struct batch_header *header)
{
    const cJSON *json = enter(reading, header->json, "run");
    struct batch_run *run = &header->batch.run;
    run->id = read_id(reading, json);
    run->workload = read_required_text(reading, json, "workload");
    run->job = read_text(reading, json, "job");
    run->user = read_text(reading, json, "user");
    run->account = read_text(reading, json, "account");
    run->cluster = read_text(reading, json, "cluster");
    run->commit = read_text(reading, json, "commit");
    run->commit_time_ns = as_time(reading, read_text(reading, json, "commit_time"), "commit_time");
    run->branch = read_text(reading, json, "branch");
    read_labels(reading, json, header);
}

static void read_source(struct reading *reading, struct batch_header *header)
{
    const cJSON *json = enter(reading, header->json, "source");
    struct batch_source *source = &header->batch.source;
    source->host = read_text(reading, json, "host");
    source->rank = read_count(reading, json, "rank");
    source->gpu_uuid = read_text(reading, json, "gpu_uuid");
    source->gpu_model = read_required_text(reading, json, "gpu_model");
    source->sms = read_count(reading, json, "sms");
    source->clock_mhz = read_number(reading, json, "clock_mhz", MAX_CLOCK_MHZ);
    source->driver = read_text(reading, json, "driver");
    source->dram_gb_per_s = fmax(read_number(reading, json, "dram_gb_per_s", MAX_DRAM_GB_PER_S), 0);
}

static void read_line(struct reading *reading, const cJSON *json, struct batch_line *line)
{
    line->file = read_text(reading, json, "file");
    line->line = read_count(reading, json, "line");
    line->offset = read_count(reading, json, "offset");
    const char *name = read_text(reading, json, "access");
    for (enum batch_access access = ACCESS_OTHER; name && access < ACCESS_COUNT; access++)
        if (strcmp(name, batch_access_names[access]) == 0)
            line->access = access;
    line->wavefronts = read_count(reading, json, "wavefronts");
    require(reading, "wavefronts", line->wavefronts != NOT_MEASURED);
    line->excess_wavefronts = read_count(reading, json, "excess_wavefronts");
    require(reading, "excess_wavefronts", line->excess_wavefronts != NOT_MEASURED);
    if (line->excess_wavefronts > line->wavefronts)
        refuse(reading, BATCH_READ_IMPOSSIBLE, "excess_wavefronts", "is above wavefronts");
}

static void read_lines(struct reading *reading, const cJSON *json, size_t kernel_index,
                       struct batch_kernel *kernel)
{
    const cJSON *array = read_array(reading, json, "lines", BATCH_MAX_LINES), *item;
    size_t count = (size_t)cJSON_GetArraySize(array);
    if (count == 0)
        return;
    struct batch_line *lines = calloc(count, sizeof *lines);
    kernel->lines = lines;
    if (!lines) {
        refuse(reading, BATCH_READ_NO_MEMORY, "lines", "does not fit in memory");
        return;
    }
    char name[40];
    snprintf(name, sizeof name, "kernels[%zu].lines", kernel_index);
    cJSON_ArrayForEach(item, array)
    {
        size_t index = kernel->line_count++;
        read_line(reading, enter_item(reading, item, name, index), &lines[index]);
    }
}

static void read_kernels(struct reading *reading, struct batch_header *header)
{
    reading->scope[0] = '\0';
    const cJSON *array = read_array(reading, header->json, "kernels", BATCH_MAX_KERNELS), *item;
    require(reading, "kernels", array || header->batch.launch_count == 0);
    header->kernels = calloc((size_t)cJSON_GetArraySize(array) + 1, sizeof *header->kernels);
    header->batch.kernels = header->kernels;
    if (!header->kernels) {
        refuse(reading, BATCH_READ_NO_MEMORY, "kernels", "does not fit in memory");
        return;
    }
    cJSON_ArrayForEach(item, array)
    {
        const cJSON *json = enter_item(reading, item, "kernels", header->batch.kernel_count);
        struct batch_kernel *kernel = &header->kernels[header->batch.kernel_count++];
        kernel->symbol =
            as_text(reading, member(reading, json, "symbol"), "symbol", BATCH_MAX_SYMBOL_BYTES);
        require(reading, "symbol", kernel->symbol);
        read_dimensions(reading, json, "grid", kernel->grid);
        read_dimensions(reading, json, "block", kernel->block);
        kernel->shared_bytes = read_count(reading, json, "shared_bytes");
        int64_t registers = read_count(reading, json, "registers");
        kernel->registers = registers == NOT_MEASURED ? 0 : registers;
        kernel->represents = read_number(reading, json, "represents", MAX_REPRESENTS);
        read_lines(reading, json, header->batch.kernel_count - 1, kernel);
    }
}

static void read_columns(struct reading *reading, struct batch_header *header)
{
    reading->scope[0] = '\0';
    const cJSON *array = read_array(reading, header->json, "columns", BATCH_HEADER_MAX_COLUMNS);
    const cJSON *item;
    uint32_t *columns = &header->batch.columns;
    require(reading, "columns", array || header->batch.launch_count == 0);
    cJSON_ArrayForEach(item, array)
    {
        const char *name = as_text(reading, item, "columns: a name", BATCH_MAX_TEXT_BYTES);
        enum batch_column column = name ? COLUMN_KERNEL : COLUMN_UNKNOWN;
        while (column != COLUMN_UNKNOWN && strcmp(name, batch_columns[column].name) != 0)
            column++;
        header->cell_columns[header->cell_count++] = column;
        if (column == COLUMN_UNKNOWN)
            continue;
        if (*columns & COLUMN_BIT(column))
            refuse(reading, BATCH_READ_MALFORMED, name, "is in columns twice");
        *columns |= COLUMN_BIT(column);
    }
    if (header->batch.launch_count == 0)
        *columns |= COLUMN_BIT(COLUMN_KERNEL);
    if (!(*columns & COLUMN_BIT(COLUMN_KERNEL)))
        refuse(reading, BATCH_READ_MALFORMED, "columns", "must include \"kernel\"");
}

static void read_problems(struct reading *reading, struct batch_header *header)
{
    const cJSON *array = read_array(reading, header->json, "problems", BATCH_MAX_PROBLEMS), *item;
    header->batch.problems = header->problems;
    cJSON_ArrayForEach(item, array)
    {
        const cJSON *json = enter_item(reading, item, "problems", header->batch.problem_count);
        struct batch_problem *problem = &header->problems[header->batch.problem_count++];
        problem->code = read_required_text(reading, json, "code");
        problem->message = read_text(reading, json, "message");
    }
}

static void read_attachment(struct reading *reading, struct batch_header *header)
{
    reading->scope[0] = '\0';
    if (!member(reading, header->json, "attachment"))
        return;
    const cJSON *json = enter(reading, header->json, "attachment");
    header->batch.attachment.mode = read_required_text(reading, json, "mode");
    header->batch.attachment.reason = read_text(reading, json, "reason");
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
    for (size_t i = 0; i < header->batch.kernel_count; i++)
        free((void *)header->kernels[i].lines);
    free(header->kernels);
}
