/* Advice is for the kernel as it is now, so it rests on the latest run with counters that the
 * filter leaves, and on lines only where they are of that code or of later code. */
#include "kernel_advice.h"

#include <stdio.h>
#include <string.h>

#include "advice.h"
#include "json_writer.h"
#include "store_findings.h"

#define RUNS_LOOKED_AT 20

struct recent_run {
    char id[BATCH_MAX_ID_BYTES + 1];
    char commit[BATCH_MAX_TEXT_BYTES + 1];
};

/* Newest first, down to the first with counters. */
struct recent_runs {
    struct recent_run items[RUNS_LOOKED_AT];
    size_t count;
    struct figures figures; /* of the last */
};

static void note_run(void *context, const struct store_point *point)
{
    struct recent_runs *runs = context;
    if (runs->figures.measured_launches > 0 || runs->count == RUNS_LOOKED_AT)
        return;
    struct recent_run *run = &runs->items[runs->count++];
    snprintf(run->id, sizeof run->id, "%s", point->run);
    snprintf(run->commit, sizeof run->commit, "%s", point->commit ? point->commit : "");
    runs->figures = point->figures;
}

static bool has_current_lines(const struct store_findings *findings, const struct recent_runs *runs)
{
    for (size_t i = 0; findings->lines_run && i < runs->count; i++)
        if (strcmp(runs->items[i].id, findings->lines_run) == 0 ||
            (findings->lines_commit && strcmp(runs->items[i].commit, findings->lines_commit) == 0))
            return true;
    return false;
}

enum store_status kernel_advice_write(struct call *call, int64_t kernel_id)
{
    const struct store_filter *filter = &call->parameters.list.filter;
    struct recent_runs runs = {.figures = figures_empty()};
    struct store_findings findings = {0};
    enum store_status status = store_list_history(
        call->store, &(struct store_history){.kernel_id = kernel_id, .newest_first = true},
        &(struct store_list){.filter = *filter, .limit = RUNS_LOOKED_AT, .context = &runs},
        note_run, call->failure);
    if (status == STORE_OK)
        status = store_get_findings(call->store, kernel_id,
                                    runs.count > 0 ? runs.items[runs.count - 1].id : NULL,
                                    filter->texts[FILTER_RUN], &findings, call->failure);
    if (status == STORE_OK) {
        struct advice_input evidence = {
            .name = findings.name ? findings.name : "",
            .figures = runs.figures,
            .use = findings.use,
        };
        bool is_current = has_current_lines(&findings, &runs);
        if (is_current)
            evidence.lines = findings.lines;
        advice_write(call->json, &evidence);
        json_text(call->json, "lines_run", findings.lines_run);
        json_bool(call->json, "lines_current", is_current);
        advice_write_lines(call->json, &findings.lines);
    }
    store_findings_free(&findings);
    return status;
}
