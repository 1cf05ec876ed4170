#include "outcome.h"

#include <math.h>
#include <string.h>

#include "api.h"
#include "cells.h"
#include "command.h"
#include "markdown.h"
#include "text.h"

#define MAX_ROWS 30 /* of each table: a comment on a pull request holds 65,536 characters */
#define MAX_PROBLEMS 5

struct outcome {
    int status;
    const char *word, *reason;
};

static bool is_true(const cJSON *object, const char *name)
{
    return cJSON_IsTrue(api_member(object, name));
}

static struct outcome outcome_of(const cJSON *comparison)
{
    const cJSON *regressed = api_member(comparison, "regressed");
    bool has_base = api_number(comparison, "base_runs") > 0;
    if (cJSON_IsTrue(regressed))
        return (struct outcome){STATUS_REGRESSION, "FAILED", "this run regressed"};
    if (!is_true(comparison, "head_measured"))
        return (struct outcome){STATUS_ERROR, "NO VERDICT", "nothing was measured in this run"};
    if (cJSON_IsFalse(regressed))
        return (struct outcome){STATUS_OK, "PASSED", "no regression"};
    if (!has_base && is_true(comparison, "baseline"))
        return (struct outcome){STATUS_OK, "PASSED",
                                "the workload has no baseline yet on this GPU model and method"};
    if (!has_base)
        return (struct outcome){STATUS_OK, "PASSED", "no kernel is above the limit"};
    if (is_true(comparison, "baseline"))
        return (struct outcome){STATUS_OK, "PASSED", "there is no baseline yet for these kernels"};
    return (struct outcome){STATUS_ERROR, "NO VERDICT",
                            is_true(comparison, "base_measured")
                                ? "the two runs have no kernel, GPU model and method in common"
                                : "nothing was measured in the base"};
}

static void cell_verdict(struct buffer *cell, const cJSON *row, const char *name)
{
    cell_text(cell, row, name);
    if (is_true(row, "muted"))
        buffer_append_text(cell, " (muted)");
}

static void cell_duration_change(struct buffer *cell, const cJSON *row, const char *name)
{
    double change = api_number(row, name) / api_number(row, "duration_before_ns") - 1;
    if (!isnan(change))
        buffer_format(cell, "%+.0f%%", round(100 * change) + 0.0);
}

static const struct table_column changed_columns[] = {
    {"VERDICT", "verdict", .cell = cell_verdict},
    {"BEFORE", "before", cell_degree, .traits = TABLE_RIGHT},
    {"AFTER", "after", cell_degree, .traits = TABLE_RIGHT},
    {"TIME", "duration_after_ns", cell_duration_change, .traits = TABLE_RIGHT},
    {"REASON", "reason", .cell = cell_text},
    {"KERNEL", "kernel", cell_text, .traits = TABLE_KERNEL},
};

static const struct table_column uncompared_columns[] = {
    {"DEGREE", "after", cell_degree, .traits = TABLE_RIGHT},
    {"NOT COMPARED, AS", "reason", .cell = cell_text},
    {"KERNEL", "kernel", cell_text, .traits = TABLE_KERNEL},
};

struct page {
    struct buffer *output;
    bool is_markdown;
};

/* Other people's text, between two pieces of ours. */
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

static void append_run(const struct page *page, const char *before, const char *run,
                       const char *commit)
{
    append_foreign(page, before, run, "");
    if (commit)
        append_foreign(page, " (commit ", commit, ")");
}

static void append_subject(const struct page *page, const cJSON *comparison)
{
    double base_runs = api_number(comparison, "base_runs");
    append_foreign(page, "Workload ", api_text(comparison, "workload", ""), "");
    append_run(page, ", run ", api_text(comparison, "head", ""),
               api_text(comparison, "head_commit", NULL));
    if (base_runs > 1)
        buffer_format(page->output, ", against %.0f runs of the baseline, up to", base_runs);
    else if (base_runs > 0)
        buffer_append_text(page->output, ", against");
    if (base_runs > 0)
        append_run(page, " run ", api_text(comparison, "base", ""),
                   api_text(comparison, "base_commit", NULL));
    buffer_append_text(page->output, ".\n");
    const cJSON *share = api_member(comparison, "lost_share");
    if (is_true(share, "regressed"))
        buffer_format(page->output,
                      "New kernels raise the GPU time lost to conflicts from %.1f%% to %.1f%%.\n",
                      100 * api_number(share, "before"), 100 * api_number(share, "after"));
}

static void append_left_out(const struct page *page, int count)
{
    if (count > 0)
        buffer_format(page->output, "\nand %d more, which --json lists\n", count);
}

static void append_table(const struct page *page, const struct table_column *columns, size_t count,
                         cJSON *rows)
{
    int left_out = cJSON_GetArraySize(rows) - MAX_ROWS;
    for (int i = 0; i < left_out; i++)
        cJSON_DeleteItemFromArray(rows, MAX_ROWS);
    if (rows->child && page->is_markdown)
        markdown_append_table(page->output, columns, count, rows);
    else if (rows->child)
        table_append(page->output, columns, count, rows);
    append_left_out(page, left_out);
}

static void append_items(const struct page *page, const cJSON *items)
{
    cJSON *changed = cJSON_CreateArray(), *uncompared = cJSON_CreateArray();
    int unchanged = 0, regressed = 0;
    for (cJSON *item = items->child; item; item = item->next) {
        const char *verdict = api_text(item, "verdict", "");
        regressed += is_true(item, "regressed");
        if (strcmp(verdict, "unchanged") == 0)
            unchanged++;
        else if (!cJSON_AddItemReferenceToArray(
                     strcmp(verdict, "not_compared") == 0 ? uncompared : changed, item))
            page->output->failed = true;
    }
    buffer_format(page->output,
                  "Kernels: %d regressed, %d otherwise changed, %d unchanged, %d not compared.\n",
                  regressed, cJSON_GetArraySize(changed) - regressed, unchanged,
                  cJSON_GetArraySize(uncompared));
    if (changed && uncompared) {
        append_table(page, changed_columns, COUNT_OF(changed_columns), changed);
        append_table(page, uncompared_columns, COUNT_OF(uncompared_columns), uncompared);
    }
    cJSON_Delete(changed);
    cJSON_Delete(uncompared);
}

/* A pass must not hide that a part of the run went unmeasured. */
static void append_problems(const struct page *page, const cJSON *problems)
{
    int count = cJSON_GetArraySize(problems);
    if (count > 0)
        buffer_append_text(page->output,
                           "\nOnly what was measured is compared, and this run had problems:\n");
    for (int i = 0; i < count && i < MAX_PROBLEMS; i++) {
        const cJSON *problem = cJSON_GetArrayItem(problems, i);
        append_foreign(page, "- ", api_text(problem, "code", ""), ": ");
        append_foreign(page, "", api_text(problem, "message", "no details"), "\n");
    }
    append_left_out(page, count - MAX_PROBLEMS);
}

int outcome_append(struct buffer *output, const struct buffer *json, enum outcome_format format)
{
    cJSON *comparison = json->failed ? NULL : cJSON_Parse(buffer_text(json));
    if (!comparison) {
        output->failed = true;
        return STATUS_ERROR;
    }
    struct outcome outcome = outcome_of(comparison);
    struct page page = {output, format == OUTCOME_MARKDOWN};
    if (format == OUTCOME_JSON) {
        api_append_json(output, buffer_text(json));
        if (outcome.status == STATUS_ERROR)
            command_say("%s", outcome.reason);
    } else {
        buffer_format(output, page.is_markdown ? "### Bankwatch %s: %s\n\n" : "%s: %s\n",
                      outcome.word, outcome.reason);
        append_subject(&page, comparison);
        append_items(&page, api_member(comparison, "items"));
        append_problems(&page, api_member(comparison, "head_problems"));
    }
    cJSON_Delete(comparison);
    return outcome.status;
}
