#include "outcome.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "api.h"
#include "cells.h"
#include "markdown.h"
#include "text.h"

#define MAX_ROWS 30 /* of each table: a comment on a pull request holds 65,536 characters */
#define MAX_PROBLEMS 5
#define SHOWN_DIGITS 12 /* of a commit */

static void cell_change(struct buffer *cell, const cJSON *row, const char *name)
{
    if (!isnan(api_number(row, name)))
        buffer_format(cell, "%+.0f%%", round(100 * api_number(row, name)) + 0.0);
}

static const struct table_column changed_columns[] = {
    {"VERDICT", "verdict", .cell = cell_text},
    {"BEFORE", "before", cell_degree, .traits = TABLE_RIGHT},
    {"AFTER", "after", cell_degree, .traits = TABLE_RIGHT},
    {"TIME", "time", cell_change, .traits = TABLE_RIGHT},
    {"REASON", "reason", .cell = cell_text},
    {"KERNEL", "kernel", cell_text, .traits = TABLE_KERNEL},
};

static const struct table_column uncompared_columns[] = {
    {"DEGREE", "after", cell_degree, .traits = TABLE_RIGHT},
    {"WHY NOT COMPARED", "reason", .cell = cell_text},
    {"KERNEL", "kernel", cell_text, .traits = TABLE_KERNEL},
};

struct page {
    struct buffer *output;
    bool is_markdown;
};

/* Appends untrusted text, made safe to show, between two fixed texts. */
static void append_foreign(const struct page *page, const char *before, const char *text,
                           const char *after)
{
    buffer_append_text(page->output, before);
    if (page->is_markdown)
        markdown_append_code(page->output, text);
    else
        text_append_printable(page->output, text);
    buffer_append_text(page->output, after);
}

static void append_run(const struct page *page, const char *before, const struct compared_run *run)
{
    char start[SHOWN_DIGITS + 1];
    append_foreign(page, before, run->run, "");
    if (!run->commit)
        return;
    text_copy(start, sizeof start, run->commit);
    bool is_id = !run->commit[strspn(run->commit, "0123456789abcdef")];
    append_foreign(page, " (commit ", is_id ? start : run->commit, ")");
}

static void append_subject(const struct page *page, const struct comparison *comparison)
{
    append_foreign(page, "Workload ", comparison->workload, "");
    append_run(page, ", run ", &comparison->head);
    if (comparison->base_count > 1)
        buffer_format(page->output, ", against %zu runs%s, up to", comparison->base_count,
                      comparison->is_against_baseline ? " of the baseline" : "");
    if (comparison->base_count > 0)
        append_run(page, comparison->base_count > 1 ? " run " : ", against run ",
                   &comparison->base);
    buffer_append_text(page->output, ".\n");
    if (!isnan(comparison->time.change)) {
        buffer_format(page->output, "Time per unit of work%s: %+.1f%%, give or take %.1f. ",
                      comparison->base_count > 1 ? ", against the last of them" : "",
                      round(1000 * comparison->time.change) / 10 + 0.0,
                      100 * comparison->time.uncertainty);
        text_append_printable(page->output, comparison->time.summary);
        buffer_append_text(page->output, "\n");
    }
    if (comparison->time.has_limit && comparison->time.reason) {
        buffer_append_text(page->output, "The whole run's time was not held to the limit: ");
        text_append_printable(page->output, comparison->time.reason);
        buffer_append_text(page->output, ".\n");
    }
    if (comparison->share_result == CHECK_FAILED)
        buffer_format(page->output,
                      "New kernels raise the GPU time lost to conflicts from %.1f%% to %.1f%%.\n",
                      100 * comparison->share.before, 100 * comparison->share.after);
}

static void append_left_out(const struct page *page, size_t count, size_t shown)
{
    if (count > shown)
        buffer_format(page->output, "\nand %zu more, which --json lists\n", count - shown);
}

/* False without memory. */
static bool add_row(cJSON *rows, const struct compared_kernel *kernel)
{
    char verdict[32];
    snprintf(verdict, sizeof verdict, "%s%s", change_verdict_names[kernel->verdict],
             kernel->is_muted ? " (muted)" : "");
    char reason[256];
    snprintf(reason, sizeof reason, "%s%s%s", kernel->reason ? kernel->reason : "",
             kernel->reason && kernel->why.code ? "; " : "", kernel->why.words);
    const struct change *time = &kernel->duration_ns;
    cJSON *row = cJSON_CreateObject();
    return cJSON_AddItemToArray(rows, row) && cJSON_AddStringToObject(row, "verdict", verdict) &&
           cJSON_AddNumberToObject(row, "before", kernel->degree.before) &&
           cJSON_AddNumberToObject(row, "after", kernel->degree.after) &&
           cJSON_AddNumberToObject(row, "time", round(time->after) / round(time->before) - 1) &&
           (!*reason || cJSON_AddStringToObject(row, "reason", reason)) &&

           cJSON_AddStringToObject(row, "kernel", kernel->name);
}

static void append_table(const struct page *page, const struct table_column *columns,
                         size_t column_count, const struct compared_kernel *kernels, size_t count)
{
    cJSON *rows = cJSON_CreateArray();
    page->output->failed |= !rows;
    for (size_t i = 0; rows && i < count && i < MAX_ROWS; i++)
        page->output->failed |= !add_row(rows, &kernels[i]);
    if (rows && count > 0)
        (page->is_markdown ? markdown_append_table : table_append)(page->output, columns,
                                                                   column_count, rows);
    append_left_out(page, count, MAX_ROWS);
    cJSON_Delete(rows);
}

/* The kernels come in the order of their verdicts, so each table is one stretch of them. */
static void append_kernels(const struct page *page, const struct comparison *comparison)
{
    size_t counts[CHANGE_VERDICT_COUNT] = {0}, failed = 0;
    for (size_t i = 0; i < comparison->kernel_count; i++) {
        counts[comparison->kernels[i].verdict]++;
        failed += comparison->kernels[i].result == CHECK_FAILED;
    }
    size_t uncompared = counts[CHANGE_NOT_COMPARED];
    size_t changed = comparison->kernel_count - counts[CHANGE_UNCHANGED] - uncompared;
    buffer_format(page->output,
                  "Kernels: %zu regressed, %zu otherwise changed, %zu unchanged, %zu not "
                  "compared.\n",
                  failed, changed - failed, counts[CHANGE_UNCHANGED], uncompared);
    append_table(page, changed_columns, COUNT_OF(changed_columns), comparison->kernels, changed);
    append_table(page, uncompared_columns, COUNT_OF(uncompared_columns),
                 &comparison->kernels[comparison->kernel_count - uncompared], uncompared);
}

/* A pass must not hide that a part of the run went unmeasured. */
static void append_problems(const struct page *page, const struct comparison *comparison)
{
    if (comparison->problem_count > 0)
        buffer_append_text(page->output,
                           "\nOnly what was measured is compared, and this run had problems:\n");
    for (size_t i = 0; i < comparison->problem_count && i < MAX_PROBLEMS; i++) {
        const struct batch_problem *problem = &comparison->problems[i];
        append_foreign(page, "- ", problem->code, ": ");
        append_foreign(page, "", problem->message ? problem->message : "no details", "\n");
    }
    append_left_out(page, comparison->problem_count, MAX_PROBLEMS);
}

void outcome_append(struct buffer *output, const struct comparison *comparison, bool is_markdown)
{
    static const char *const words[] = {
        [CHECK_UNKNOWN] = "NO VERDICT", [CHECK_PASSED] = "PASSED", [CHECK_FAILED] = "FAILED"};
    struct page page = {output, is_markdown};
    buffer_format(output, "%s%s: ", is_markdown ? "### Bankwatch " : "",
                  words[comparison->outcome]);
    text_append_printable(output, comparison->reason);
    buffer_append_text(output, is_markdown ? "\n\n" : "\n");
    if (comparison->fix) {
        buffer_append_text(output, "To fix that, ");
        text_append_printable(output, comparison->fix);
        buffer_append_text(output, is_markdown ? ".\n\n" : ".\n");
    }
    append_subject(&page, comparison);
    append_kernels(&page, comparison);
    append_problems(&page, comparison);
}
