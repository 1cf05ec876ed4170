/* Advice is for the kernel as it is now, so it rests on the latest run with counters that the
 * filter leaves, and on lines only where they are of that code or of later code. A branch is not
 * the kernel as it is now: its runs count only if the filter asks for them, or leaves no others. */
#include "kernel_advice.h"

#include <stdio.h>
#include <string.h>

#include "advice.h"
#include "json_writer.h"
#include "query_details.h"
#include "query_history.h"

#define RUNS_LOOKED_AT 20

struct recent_run {
    char id[BATCH_MAX_ID_BYTES + 1];
    char commit[BATCH_MAX_TEXT_BYTES + 1];
};

/* Newest first, down to the first with counters. */
struct recent_runs {
    struct recent_run items[RUNS_LOOKED_AT];
    size_t count;
    struct figures figures;                /* of the last */
    char branch[BATCH_MAX_TEXT_BYTES + 1]; /* of the first; empty for the baseline */
};

static void note_run(void *context, const struct point *point)
{
    struct recent_runs *runs = context;
    if (runs->figures.measured_launches > 0 || runs->count == RUNS_LOOKED_AT)
        return;
    if (runs->count == 0 && !point->is_baseline && point->branch)
        snprintf(runs->branch, sizeof runs->branch, "%s", point->branch);
    struct recent_run *run = &runs->items[runs->count++];
    snprintf(run->id, sizeof run->id, "%s", point->run ? point->run : "");
    snprintf(run->commit, sizeof run->commit, "%s", point->commit ? point->commit : "");
    runs->figures = point->figures;
}

static bool has_current_lines(const struct kernel_details *details, const struct recent_runs *runs)
{
    for (size_t i = 0; details->lines_run && i < runs->count; i++)
        if (strcmp(runs->items[i].id, details->lines_run) == 0 ||
            (details->lines_commit && strcmp(runs->items[i].commit, details->lines_commit) == 0))
            return true;
    return false;
}

/* A range of time in which only branches ran does not make them the kernel as it is now. */
static enum store_status find_recent_runs(struct call *call, int64_t kernel_id,
                                          struct recent_runs *runs)
{
    const struct filter *asked = &call->parameters.list.filter;
    struct filter tries[] = {*asked, *asked, *asked};
    tries[0].is_baseline_only = tries[1].is_baseline_only = true;
    tries[1].since_ns = 0;
    enum store_status status = STORE_OK;
    for (size_t i = 0; i < COUNT_OF(tries) && status == STORE_OK && runs->count == 0; i++)
        status = query_history(
            call_view(call), kernel_id, (struct history_order){.newest_first = true},
            &(struct list){.filter = tries[i], .limit = RUNS_LOOKED_AT, .context = runs}, note_run,
            call->failure);
    return status;
}

enum store_status kernel_advice_write(struct call *call, int64_t kernel_id)
{
    const char *const *asked = call->parameters.list.filter.texts;
    struct recent_runs runs = {.figures = figures_empty()};
    enum store_status status = find_recent_runs(call, kernel_id, &runs);
    struct kernel_details details =
        query_details(call_view(call), kernel_id,
                      (struct lines_choice){*runs.branch ? runs.branch : NULL, asked[FILTER_COMMIT],
                                            asked[FILTER_RUN]});
    bool is_current = has_current_lines(&details, &runs);
    advice_write(call->json, &(struct advice_input){.name = details.name ? details.name : "",
                                                    .figures = runs.figures,

                                                    .lines = is_current ? details.lines
                                                                        : (struct line_set){0}});
    query_write_resources(call_view(call), kernel_id,
                          runs.count > 0 ? runs.items[runs.count - 1].id : NULL, call->json);
    json_text(call->json, "lines_run", details.lines_run);
    json_bool(call->json, "lines_current", is_current);
    advice_write_lines(call->json, &details.lines);
    if (details.explanation)
        buffer_format(call->json, ",%s", details.explanation);
    kernel_details_free(&details);
    return status;
}
