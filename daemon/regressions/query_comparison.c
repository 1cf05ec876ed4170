#include "query_comparison.h"

#include <string.h>

#include "base_runs.h"
#include "query_search.h"
#include "stored_profile.h"
#include "text.h"

/* 0, with a status and a failure, unless there is exactly one. `preferred` settles a tie. */
static int64_t find_run(struct view *view, const char *run, const char *required,
                        const char *preferred, enum store_status *status, struct failure *failure)
{
    struct rows *rows = database_query(
        view->reader,
        "SELECT id, workload = coalesce(?3, '') FROM runs WHERE run = ?1 AND " IN_SCOPE(
            "?4") " AND (?2 ISNULL OR workload = ?2) ORDER BY 2 DESC",
        VALUES(run, required, preferred, view->scope.teams));
    if (!rows_next(rows)) {
        failure_set(failure, "there is no run %.200s%s%.200s; its batches have not arrived", run,
                    required ? " of workload " : "", required ? required : "");
        *status = STORE_NOT_FOUND;
        return 0;
    }
    int64_t id = column_integer(rows, 0);
    if (column_integer(rows, 1) || !rows_next(rows))
        return id;
    failure_set(failure,
                "several workloads or teams have a run %.200s; name the workload or the team", run);
    *status = STORE_AMBIGUOUS;
    return 0;
}

/* The first of the names, which have commas between them, that has runs. */
static bool load_branch_or_commit(struct view *view, int64_t head_id, const char *names,
                                  struct compared_runs *runs)
{
    char name[BATCH_MAX_TEXT_BYTES + 1];
    runs->lack = LACKS_RUNS;
    for (; runs->lack == LACKS_RUNS && *(names += strspn(names, ","));
         names += strcspn(names, ",")) {
        text_copy(name, sizeof name, names);
        name[strcspn(name, ",")] = '\0';
        base_runs_load(view->reader, head_id, FROM_BRANCH, name, runs);
        if (runs->lack == LACKS_RUNS)
            base_runs_load(view->reader, head_id, FROM_COMMIT, name, runs);
    }
    return runs->lack != LACKS_RUNS;
}

static enum store_status load_named_base(struct view *view, int64_t head_id, const char *base,
                                         struct compared_runs *runs, struct failure *failure)
{
    enum store_status status = STORE_OK;
    int64_t base_id = query_base_of_job(view, base, head_id);
    if (base_id == 0)
        base_id = find_run(view, base, NULL, runs->head.workload, &status, failure);
    if (base_id != 0)
        stored_profile_load(view->reader, base_id, true, &runs->bases[runs->base_count++]);
    if (status != STORE_NOT_FOUND)
        return status;
    failure_set(failure,
                "there is no run or job %.100s, and workload %.100s has no earlier run on such a"
                " branch or commit; check the name, or wait if its batches have not arrived",
                base, runs->head.workload);
    return load_branch_or_commit(view, head_id, base, runs) ? STORE_OK : STORE_NOT_FOUND;
}

enum store_status query_comparison(struct view *view, const char *head, const char *base,
                                   const char *workload, struct compared_runs *runs,
                                   struct failure *failure)
{
    struct database *reader = view->reader;
    enum store_status status = STORE_OK;
    int64_t head_id = find_run(view, head, workload, NULL, &status, failure);
    if (head_id == 0)
        return status;
    stored_profile_load(reader, head_id, true, &runs->head);
    stored_profile_add_problems(reader, head_id, &runs->head);
    if (base)
        return load_named_base(view, head_id, base, runs, failure);
    runs->is_against_baseline = true;
    runs->is_head_in_baseline =
        database_integer(reader, "SELECT 1 FROM baseline_runs WHERE id = ?1", VALUES(head_id));
    base_runs_load(reader, head_id, FROM_BASELINE, NULL, runs);
    return STORE_OK;
}
