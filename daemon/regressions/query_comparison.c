#include "query_comparison.h"

#include <string.h>

#include "base_runs.h"
#include "compare_runs.h"
#include "query_search.h"
#include "run_choice.h"
#include "stored_profile.h"
#include "text.h"

#define MAX_EARLIER_TRIES 16

/* 0, with a status and a failure, unless there is exactly one. `preferred` settles a tie. */
static int64_t find_run(struct view *view, const char *run, const char *required,
                        const char *preferred, enum store_status *status, struct failure *failure)
{
    struct rows *rows =
        database_query(view->reader,
                       "SELECT id, workload = coalesce(?3, '') FROM runs WHERE run = ?1"
                       " AND (?2 ISNULL OR workload = ?2) AND " IN_SCOPE("?4") " ORDER BY 2 DESC",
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
static enum store_status load_branch_or_commit(struct view *view, int64_t head_id,
                                               const char *names, struct compared_runs *runs,
                                               struct failure *failure)
{
    char name[BATCH_MAX_TEXT_BYTES + 1];
    runs->lack = LACKS_RUNS;
    for (; runs->lack == LACKS_RUNS && *(names += strspn(names, ","));
         names += strcspn(names, ",")) {
        text_copy(name, sizeof name, names);
        name[strcspn(name, ",")] = '\0';
        base_runs_load(view->reader, head_id, FROM_BRANCH, name, runs);
        if (runs->lack != LACKS_RUNS)
            break;
        base_runs_load(view->reader, head_id, FROM_COMMIT, name, runs);
        if (runs->lack != LACKS_RUNS &&
            !run_choice_is_one_commit(view, runs->head.workload, name, failure))
            return STORE_AMBIGUOUS;
    }
    return runs->lack != LACKS_RUNS ? STORE_OK : STORE_NOT_FOUND;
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
    return load_branch_or_commit(view, head_id, base, runs, failure);
}

static void load_from_baseline(struct database *reader, int64_t head_id, struct compared_runs *runs)
{
    runs->is_against_baseline = true;
    runs->is_head_in_baseline =
        database_integer(reader, "SELECT 1 FROM baseline_runs WHERE id = ?1", VALUES(head_id));
    base_runs_load(reader, head_id, FROM_BASELINE, NULL, runs);
}

static bool has_other_commit(const struct compared_runs *runs)
{
    for (const struct profile *base = runs->bases; base < runs->bases + runs->base_count; base++)
        if (code_of(base->commit, base->branch) != code_of(runs->head.commit, runs->head.branch))
            return true;
    return false;
}

static bool fails_against_other_commit(struct database *reader, int64_t run_id,
                                       const struct policy *policy)
{
    struct compared_runs runs = {.policy = *policy};
    struct comparison comparison = {0};
    stored_profile_load(reader, run_id, true, &runs.head);
    load_from_baseline(reader, run_id, &runs);
    stored_profile_add_sides(reader, &runs);
    bool fails = has_other_commit(&runs) && !database_has_failed(reader) &&
                 database_require_memory(reader, compare_runs(&runs, &comparison)) &&
                 comparison.outcome == CHECK_FAILED;
    runs.policy = (struct policy){0};
    compared_runs_free(&runs);
    comparison_free(&comparison);
    return fails;
}

/* A retry that lands on another runner or GPU model must not pass for the start of a baseline. */
static bool has_failed_before(struct database *reader, int64_t head_id, const struct policy *policy)
{
    int64_t ids[MAX_EARLIER_TRIES];
    size_t count = 0;
    struct rows *rows = database_query(
        reader,
        "SELECT twin.id FROM runs AS head CROSS JOIN baseline_runs AS twin WHERE head.id = ?1"
        " AND twin.workload = head.workload AND twin.team = head.team"
        " AND twin.commit_id = head.commit_id AND twin.first_ns < head.first_ns"
        " ORDER BY twin.first_ns DESC LIMIT ?2",
        VALUES(head_id, MAX_EARLIER_TRIES));
    while (rows_next(rows))
        ids[count++] = column_integer(rows, 0);
    for (size_t i = 0; i < count; i++)
        if (fails_against_other_commit(reader, ids[i], policy))
            return true;
    return false;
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
        status = load_named_base(view, head_id, base, runs, failure);
    else
        load_from_baseline(reader, head_id, runs);
    stored_profile_add_sides(reader, runs);
    runs->has_failed_before = !base && runs->is_head_in_baseline && runs->lack != LACKS_SIZE &&
                              !has_other_commit(runs) &&
                              has_failed_before(reader, head_id, &runs->policy);
    return status;
}
