#include "summary.h"

#include <inttypes.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "advice.h"
#include "coverage.h"
#include "explanation_text.h"
#include "json_writer.h"
#include "kernel_name.h"
#include "occupancy.h"
#include "times.h"

#define KEY_PARTS 4

/* A kernel, a shape, a run, a GPU-hour or a problem. The unused parts of its key are "". */
struct entry {
    const char *key[KEY_PARTS];
    int64_t count;
    char *name;                     /* of a kernel, which its shapes borrow */
    struct advice_input input;      /* a kernel has only its figures */
    struct buffer explanation;      /* a shape's first, as members of a JSON object */
    int64_t registers, local_bytes; /* a shape's latest */
    double occupancy;
};

struct entries {
    struct map by_key; /* owns them */
    struct entry **items;
    size_t count, capacity;
};

struct summary {
    int64_t batch_count, sampled_count;
    struct entries kernels;   /* by symbol less its hashes, workload and GPU model */
    struct entries shapes;    /* likewise, and by the shape as JSON */
    struct entries runs;      /* by id and workload */
    struct entries problems;  /* by code and message */
    struct entries gpu_hours; /* by run, host, GPU, and the rest as one text */
    bool has_pattern;
    regex_t pattern;
};

static void free_entries(struct entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        free(entries->items[i]->name);
        line_set_free(&entries->items[i]->input.lines);
        buffer_free(&entries->items[i]->explanation);
    }
    free(entries->items);
    map_free(&entries->by_key);
}

#define KEY(...) ((const char *const[KEY_PARTS]){__VA_ARGS__})

/* Counts the key, adding it if it is new. NULL without memory. */
static struct entry *count_entry(struct entries *entries, const char *const key[KEY_PARTS])
{
    struct buffer joined = {0};
    for (int part = 0; part < KEY_PARTS; part++)
        buffer_format(&joined, "%s%c", key[part] ? key[part] : "", '\0');
    struct entry *entry = NULL;
    if (!joined.failed && array_reserve(&entries->items, &entries->capacity, entries->count + 1,
                                        sizeof(struct entry *)))
        entry = map_add(&entries->by_key, (struct map_key){joined.data, joined.length, NULL},
                        sizeof *entry, NULL);
    buffer_free(&joined);
    if (!entry || entry->count++ > 0)
        return entry;

    const char *text = map_key_of(entry).bytes;
    for (int part = 0; part < KEY_PARTS; part++, text += strlen(text) + 1)
        entry->key[part] = text;
    entry->input.figures = figures_empty();
    return entries->items[entries->count++] = entry;
}

struct summary *summary_create(void)
{
    return calloc(1, sizeof(struct summary));
}

void summary_destroy(struct summary *summary)
{
    if (!summary)
        return;
    free_entries(&summary->kernels);
    free_entries(&summary->shapes);
    if (summary->has_pattern)
        regfree(&summary->pattern);
    free_entries(&summary->runs);
    free_entries(&summary->problems);
    free_entries(&summary->gpu_hours);
    free(summary);
}

bool summary_keep_only(struct summary *summary, const char *pattern)
{
    summary->has_pattern = regcomp(&summary->pattern, pattern, REG_EXTENDED | REG_NOSUB) == 0;
    return summary->has_pattern;
}

static bool is_kept(const struct summary *summary, const char *symbol, const char *name)
{
    return !summary->has_pattern || regexec(&summary->pattern, symbol, 0, NULL, 0) == 0 ||
           regexec(&summary->pattern, name, 0, NULL, 0) == 0;
}

static bool add_shape(struct summary *summary, const struct batch *batch,
                      const struct entry *of_kernel, const struct batch_kernel *kernel,
                      const struct figures *figures)
{
    struct buffer members = {0};
    batch_write_dimensions(&members, "grid", kernel->grid);
    batch_write_dimensions(&members, "block", kernel->block);
    json_count(&members, "shared_bytes", kernel->shared_bytes);
    const char *const *key = of_kernel->key;
    struct entry *shape =
        members.failed ? NULL
                       : count_entry(&summary->shapes, KEY(key[0], key[1], key[2], members.data));
    buffer_free(&members);
    if (!shape)
        return false;
    shape->input.name = of_kernel->name;
    if (shape->count == 1 || kernel->registers > 0) {
        shape->registers = kernel->registers;
        shape->local_bytes = kernel->has_local_bytes ? kernel->local_bytes : NOT_MEASURED;
        shape->occupancy = occupancy_of(&batch->source.sm_limits, kernel);
    }
    figures_add(&shape->input.figures, figures);
    for (size_t i = 0; i < kernel->line_count; i++)
        if (!line_set_add(&shape->input.lines, &kernel->lines[i]))
            return false;
    if (kernel->explanation && shape->explanation.length == 0)
        explanation_text_write(&shape->explanation, kernel->explanation);
    return !shape->explanation.failed;
}

/* A kernel that --kernel leaves out still gets an entry, with no launches, so that its symbol is
 * demangled only once. */
static bool add_kernel(struct summary *summary, const struct batch *batch,
                       const struct batch_kernel *kernel, const struct figures *figures)
{
    char *key = kernel_name_key(kernel->symbol);
    struct entry *entry =
        key ? count_entry(&summary->kernels, KEY(key, batch->run.workload, batch->source.gpu_model))
            : NULL;
    free(key);
    if (entry && !entry->name)
        entry->name = kernel_name_demangle(kernel->symbol);
    if (!entry || !entry->name)
        return false;
    if (!is_kept(summary, kernel->symbol, entry->name))
        return true;
    figures_add(&entry->input.figures, figures);
    return add_shape(summary, batch, entry, kernel, figures);
}

static bool add_gpu_hour(struct summary *summary, const struct batch *batch, struct figures total)
{
    char rest[64];
    snprintf(rest, sizeof rest, "%" PRId64 " %" PRId64 " %d", batch->time_ns / HOUR_NS,
             batch->source.rank, (int)batch->method);
    struct entry *hour = count_entry(
        &summary->gpu_hours, KEY(batch->run.id, batch->source.host, batch->source.gpu_uuid, rest));
    if (!hour)
        return false;
    coverage_count_batch(&total, batch);
    coverage_count_once(&total, &hour->input.figures);
    figures_add(&hour->input.figures, &total);
    return true;
}

static bool add_launches(struct summary *summary, const struct batch *batch)
{
    struct figure_scale *scales = figures_scales(batch);
    struct figures *shapes = calloc(batch->kernel_count + 1, sizeof *shapes);
    struct figures total = figures_empty();
    bool added = scales && shapes;
    for (size_t i = 0; added && i < batch->kernel_count; i++)
        shapes[i] = figures_empty();
    for (size_t i = 0; added && i < batch->launch_count; i++) {
        struct figures launch = figures_of_launch(batch, scales, i);
        figures_add(&shapes[batch->launches[i].cells[COLUMN_KERNEL]], &launch);
        figures_add(&total, &launch);
    }
    for (size_t i = 0; added && i < batch->kernel_count; i++)
        if (shapes[i].launches > 0 || batch->kernels[i].line_count > 0)
            added = add_kernel(summary, batch, &batch->kernels[i], &shapes[i]);
    free(shapes);
    free(scales);
    return added && add_gpu_hour(summary, batch, total);
}

bool summary_add_problem(struct summary *summary, const struct batch_problem *problem)
{
    return count_entry(&summary->problems, KEY(problem->code, problem->message)) != NULL;
}

bool summary_add(struct summary *summary, const struct batch *batch)
{
    summary->batch_count++;
    summary->sampled_count += batch->method == METHOD_SAMPLED && batch->launch_count > 0;
    for (size_t i = 0; i < batch->problem_count; i++)
        if (!summary_add_problem(summary, &batch->problems[i]))
            return false;
    return count_entry(&summary->runs, KEY(batch->run.id, batch->run.workload)) &&
           add_launches(summary, batch);
}

bool summary_has_batches(const struct summary *summary)
{
    return summary->batch_count > 0;
}

bool summary_is_unexplained(const struct summary *summary)
{
    return summary->shapes.count == 0 && summary->problems.count == 0;
}

/* An unknown cost ranks below none. */
static double cost_of(const struct entry *entry)
{
    double gain = units_likely_gain(&entry->input.figures);
    return isnan(gain) ? -1 : gain;
}

static int64_t worst_excess_of(const struct entry *entry)
{
    const struct line_set *lines = &entry->input.lines;
    return lines->count > 0 ? lines->items[0].excess_wavefronts : 0;
}

static int compare_costs(const void *left_entry, const void *right_entry)
{
    const struct entry *left = *(struct entry *const *)left_entry;
    const struct entry *right = *(struct entry *const *)right_entry;
    if (cost_of(left) != cost_of(right))
        return cost_of(left) > cost_of(right) ? -1 : 1;
    if (worst_excess_of(left) != worst_excess_of(right))
        return worst_excess_of(left) > worst_excess_of(right) ? -1 : 1;
    int order = 0;
    for (int part = 0; part < KEY_PARTS && order == 0; part++)
        order = strcmp(left->key[part], right->key[part]);
    return order;
}

static void rank(struct entries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        line_set_rank(&entries->items[i]->input.lines);
    if (entries->count > 1)
        qsort(entries->items, entries->count, sizeof(struct entry *), compare_costs);
}

static void write_runs(struct buffer *json, const struct entries *runs)
{
    json_open_array(json, "runs");
    for (size_t i = 0; i < runs->count; i++) {
        json_open_object(json, NULL);
        json_text(json, "id", runs->items[i]->key[0]);
        json_text(json, "workload", runs->items[i]->key[1]);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_problems(struct buffer *json, const struct entries *problems)
{
    json_open_array(json, "problems");
    for (size_t i = 0; i < problems->count; i++) {
        const struct entry *problem = problems->items[i];
        json_open_object(json, NULL);
        json_text(json, "code", problem->key[0]);
        json_text(json, "message", *problem->key[1] ? problem->key[1] : NULL);
        json_count(json, "count", problem->count);
        json_close_object(json);
    }
    json_close_array(json);
}

static void open_item(struct buffer *json, const struct entry *entry, const char *name)
{
    json_open_object(json, NULL);
    json_text(json, "name", name);
    json_text(json, "workload", entry->key[1]);
    json_text(json, "gpu_model", entry->key[2]);
    figures_write(json, &entry->input.figures);
}

static struct figures total_of(const struct entries *entries)
{
    struct figures total = figures_empty();
    for (size_t i = 0; i < entries->count; i++)
        figures_add(&total, &entries->items[i]->input.figures);
    return total;
}

static void write_total(struct buffer *json, const struct summary *summary)
{
    struct figures total = total_of(&summary->kernels), hours = total_of(&summary->gpu_hours);
    coverage_copy(&total, &hours);
    json_open_object(json, "total");
    figures_write(json, &total);
    json_close_object(json);
}

static void write_kernels(struct buffer *json, const struct entries *kernels)
{
    json_open_array(json, "items");
    for (size_t i = 0; i < kernels->count; i++) {
        if (kernels->items[i]->input.figures.launches == 0)
            continue;
        open_item(json, kernels->items[i], kernels->items[i]->name);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_shapes(struct buffer *json, const struct entries *shapes)
{
    json_open_array(json, "shapes");
    for (size_t i = 0; i < shapes->count; i++) {
        const struct entry *shape = shapes->items[i];
        open_item(json, shape, shape->input.name);
        buffer_format(json, ",%s", shape->key[3]);
        json_count(json, "registers", shape->registers);
        json_count(json, "local_bytes", shape->local_bytes);
        json_number(json, "occupancy", shape->occupancy);
        advice_write(json, &shape->input);
        advice_write_lines(json, &shape->input.lines);
        if (shape->explanation.length > 0)
            buffer_format(json, ",%s", shape->explanation.data);
        json_close_object(json);
    }
    json_close_array(json);
}

void summary_write(struct buffer *json, struct summary *summary)
{
    rank(&summary->kernels);
    rank(&summary->shapes);
    json_count(json, "batches", summary->batch_count);
    json_count(json, "windows", summary->sampled_count);
    write_runs(json, &summary->runs);
    write_problems(json, &summary->problems);
    write_total(json, summary);
    write_kernels(json, &summary->kernels);
    write_shapes(json, &summary->shapes);
}
