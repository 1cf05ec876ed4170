/* The functions of batch.h that write JSON. */
#include "batch.h"

#include <math.h>

#include "explanation.h"
#include "json_writer.h"

static void optional_text(struct buffer *json, const char *key, const char *text)
{
    if (text)
        json_text(json, key, text);
}

static void optional_count(struct buffer *json, const char *key, int64_t count)
{
    if (count != NOT_MEASURED)
        json_count(json, key, count);
}

static void optional_number(struct buffer *json, const char *key, double number)
{
    if (!isnan(number))
        json_number(json, key, number);
}

void batch_write_dimensions(struct buffer *json, const char *key, const int64_t dimensions[3])
{
    if (dimensions[0] == NOT_MEASURED) {
        json_raw(json, key, "null");
        return;
    }
    json_open_array(json, key);
    for (int axis = 0; axis < 3; axis++)
        json_count(json, NULL, dimensions[axis]);
    json_close_array(json);
}

static void optional_dimensions(struct buffer *json, const char *key, const int64_t dimensions[3])
{
    if (dimensions[0] != NOT_MEASURED)
        batch_write_dimensions(json, key, dimensions);
}

static void optional_labels(struct buffer *json, const char *key, const struct batch_label *labels,
                            size_t count)
{
    if (count == 0)
        return;
    json_open_object(json, key);
    for (size_t i = 0; i < count; i++)
        json_text(json, labels[i].name, labels[i].value);
    json_close_object(json);
}

static void write_run(struct buffer *json, const struct batch_run *run)
{
    json_open_object(json, "run");
    json_text(json, "id", run->id);
    json_text(json, "workload", run->workload);
    optional_text(json, "job", run->job);
    optional_text(json, "user", run->user);
    optional_text(json, "account", run->account);
    optional_text(json, "cluster", run->cluster);
    optional_text(json, "commit", run->commit);
    if (run->commit_time_ns > 0)
        json_time(json, "commit_time", run->commit_time_ns);
    optional_text(json, "branch", run->branch);
    optional_labels(json, "labels", run->labels, run->label_count);
    json_close_object(json);
}

static void write_source(struct buffer *json, const struct batch_source *source)
{
    json_open_object(json, "source");
    optional_text(json, "host", source->host);
    optional_count(json, "rank", source->rank);
    optional_text(json, "gpu_uuid", source->gpu_uuid);
    json_text(json, "gpu_model", source->gpu_model);
    optional_count(json, "sms", source->sms);
    optional_number(json, "clock_mhz", source->clock_mhz);
    optional_text(json, "driver", source->driver);
    if (source->dram_gb_per_s > 0)
        json_number(json, "dram_gb_per_s", source->dram_gb_per_s);
    if (source->sm_limits.threads > 0) {
        json_count(json, "sm_threads", source->sm_limits.threads);
        json_count(json, "sm_blocks", source->sm_limits.blocks);
        json_count(json, "sm_registers", source->sm_limits.registers);
        json_count(json, "sm_shared_bytes", source->sm_limits.shared_bytes);
        json_count(json, "sm_reserved_bytes", source->sm_limits.reserved_bytes);
    }
    optional_labels(json, "libraries", source->libraries, source->library_count);
    json_close_object(json);
}

void batch_write_line(struct buffer *json, const struct batch_line *line)
{
    json_text(json, "file", line->file);
    json_count(json, "line", line->line);
    json_count(json, "offset", line->offset);
    json_text(json, "access", batch_access_names[line->access]);
    json_count(json, "wavefronts", line->wavefronts);
    json_count(json, "excess_wavefronts", line->excess_wavefronts);
}

static void write_lines(struct buffer *json, const struct batch_kernel *kernel)
{
    if (kernel->line_count == 0)
        return;
    json_open_array(json, "lines");
    for (size_t i = 0; i < kernel->line_count; i++) {
        json_open_object(json, NULL);
        batch_write_line(json, &kernel->lines[i]);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_shape(struct buffer *json, const struct batch_kernel *kernel)
{
    json_text(json, "symbol", kernel->symbol);
    optional_dimensions(json, "grid", kernel->grid);
    optional_dimensions(json, "block", kernel->block);
    optional_count(json, "shared_bytes", kernel->shared_bytes);
    if (kernel->registers > 0)
        json_count(json, "registers", kernel->registers);
    if (kernel->has_local_bytes)
        json_count(json, "local_bytes", kernel->local_bytes);
}

static void write_stretch(struct buffer *json, const struct batch_stretch *stretch)
{
    if (stretch->span_ns == 0)
        return;
    json_open_object(json, "stretch");
    json_count(json, "span_ns", stretch->span_ns);
    json_count(json, "idle_ns", stretch->idle_ns);
    json_count(json, "steps", stretch->steps);
    json_number(json, "uncertainty", stretch->uncertainty);
    json_open_array(json, "kernels");
    for (size_t i = 0; i < stretch->kernel_count; i++) {
        json_open_object(json, NULL);
        write_shape(json, &stretch->kernels[i].kernel);
        json_count(json, "launches", stretch->kernels[i].launches);
        json_count(json, "busy_ns", stretch->kernels[i].busy_ns);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_kernels(struct buffer *json, const struct batch *batch)
{
    json_open_array(json, "kernels");
    for (size_t i = 0; i < batch->kernel_count; i++) {
        const struct batch_kernel *kernel = &batch->kernels[i];
        json_open_object(json, NULL);
        write_shape(json, kernel);
        optional_number(json, "represents", kernel->represents);
        write_lines(json, kernel);
        if (kernel->explanation)
            explanation_write(json, kernel->explanation);
        json_close_object(json);
    }
    json_close_array(json);
}

void batch_write_problem(struct buffer *json, const char *key, const struct batch_problem *problem)
{
    if (!problem->code) {
        json_raw(json, key, "null");
        return;
    }
    json_open_object(json, key);
    json_text(json, "code", problem->code);
    json_text(json, "message", problem->message);
    json_close_object(json);
}

static void write_problems(struct buffer *json, const struct batch *batch)
{
    if (batch->problem_count == 0)
        return;
    json_open_array(json, "problems");
    for (size_t i = 0; i < batch->problem_count; i++) {
        json_open_object(json, NULL);
        json_text(json, "code", batch->problems[i].code);
        optional_text(json, "message", batch->problems[i].message);
        json_close_object(json);
    }
    json_close_array(json);
}

void batch_write(struct buffer *text, const struct batch *batch)
{
    json_open_object(text, NULL);
    json_count(text, "format", BATCH_FORMAT);
    json_text(text, "id", batch->id);
    json_count(text, "launches", (int64_t)batch->launch_count);
    json_time(text, "time", batch->time_ns);
    json_text(text, "method", batch_method_names[batch->method]);
    write_run(text, &batch->run);
    write_source(text, &batch->source);
    write_kernels(text, batch);
    write_stretch(text, &batch->stretch);
    json_open_array(text, "columns");
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (batch->columns & COLUMN_BIT(column))
            json_text(text, NULL, batch_columns[column].name);
    json_close_array(text);
    write_problems(text, batch);
    if (batch->attachment.mode) {
        json_open_object(text, "attachment");
        json_text(text, "mode", batch->attachment.mode);
        optional_text(text, "reason", batch->attachment.reason);
        json_close_object(text);
    }
    json_close_object(text);
    buffer_append_text(text, "\n");

    for (size_t i = 0; i < batch->launch_count; i++) {
        json_open_array(text, NULL);
        for (int column = 0; column < COLUMN_COUNT; column++)
            if (batch->columns & COLUMN_BIT(column))
                json_count(text, NULL, batch->launches[i].cells[column]);
        json_close_array(text);
        buffer_append_text(text, "\n");
    }
}
