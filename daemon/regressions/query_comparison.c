#include "query_comparison.h"

#include "observations.h"
#include "query_search.h"
#include "rules.h"

/* Among so many of the baseline's latest runs, those are taken that measured alike. */
#define SEARCHED_RUNS 1000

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

/* A run of the baseline stands there by its opening, as in detection. */
static void load_profile(struct database *reader, int64_t run_id, bool whole, bool with_rules,
                         struct profile *profile)
{
    const struct sql_value *values = VALUES(run_id);
    struct rows *row = database_row(
        reader, "SELECT run, workload, commit_id, branch, team FROM runs WHERE id = ?1", values);
    const char *team = row ? column_text(row, 4) : NULL;
    if (row && !profile_name(profile, &(struct batch_run){.id = column_text(row, 0),
                                                          .workload = column_text(row, 1),
                                                          .commit = column_text(row, 2),
                                                          .branch = column_text(row, 3)}))
        database_fail(reader, "out of memory");
    if (with_rules)
        profile->is_muted = rules_apply(reader, team, profile->workload, 0, &profile->thresholds);
    struct rows *rows =
        database_query(reader,
                       "SELECT kernel_id, gpu_model, key, name, first_hour"
                       " FROM kernel_spans CROSS JOIN kernels WHERE id = kernel_id AND run_id = ?1",
                       values);
    while (rows_next(rows)) {
        int64_t kernel_id = column_integer(rows, 0), hour = column_integer(rows, 4);
        struct profile_kernel *kernel = profile_add_kernel(
            profile, column_text(rows, 1), column_text(rows, 2), column_text(rows, 3));
        if (!kernel) {
            database_fail(reader, "out of memory");
            return;
        }
        kernel->id = kernel_id;
        if (with_rules)
            kernel->is_muted =
                rules_apply(reader, team, profile->workload, kernel_id, &kernel->thresholds);
        observations_of_kernel(reader, run_id, kernel_id, hour, whole ? INT64_MAX : hour + 1,
                               &kernel->shapes);
    }
}

static void load_problems(struct database *reader, int64_t run_id, struct profile *profile)
{
    struct rows *rows = database_query(
        reader, "SELECT code, message FROM problems WHERE run_id = ?1", VALUES(run_id));
    while (rows_next(rows)) {
        struct batch_problem problem = {column_text(rows, 0), column_text(rows, 1)};
        if (!problem.code || !profile_add_problem(profile, &problem))
            database_fail(reader, "out of memory");
    }
}

/* A run of the baseline is compared with those before it, and any other with its latest. */
static void load_baseline(struct view *view, int64_t head_id, struct compared_runs *comparison)
{
    struct database *reader = view->reader;
    int64_t ids[COMPARISON_MAX_BASES];
    size_t count = 0;
    struct rows *rows = database_query(
        reader,
        "WITH ways AS (SELECT DISTINCT model_id, method FROM gpu_hours WHERE run_id = ?1)"
        " SELECT id FROM (SELECT base.id, base.first_ns, base.run"
        "  FROM runs AS head CROSS JOIN baseline_runs AS base WHERE head.id = ?1"
        "  AND base.workload = head.workload AND base.team = head.team"
        "  AND ((base.first_ns, base.run) < (head.first_ns, head.run)"
        "       OR NOT EXISTS (SELECT 1 FROM baseline_runs WHERE id = ?1))"
        "  ORDER BY base.first_ns DESC, base.run DESC LIMIT ?2) AS latest"
        " WHERE EXISTS (SELECT 1 FROM gpu_hours"
        "               WHERE run_id = latest.id AND (model_id, method) IN (SELECT * FROM ways))"
        " AND EXISTS (SELECT 1 FROM evidence WHERE run_id = latest.id AND measured > 0)"
        " ORDER BY first_ns DESC, run DESC LIMIT ?3",
        VALUES(head_id, SEARCHED_RUNS, COUNT_OF(ids)));
    while (count < COUNT_OF(ids) && rows_next(rows))
        ids[count++] = column_integer(rows, 0);
    comparison->is_against_baseline = true;
    while (count > 0)
        load_profile(reader, ids[--count], false, false,
                     &comparison->bases[comparison->base_count++]);
}

enum store_status query_comparison(struct view *view, const char *head, const char *base,
                                   const char *workload, struct compared_runs *comparison,
                                   struct failure *failure)
{
    struct database *reader = view->reader;
    enum store_status status = STORE_OK;
    int64_t head_id = find_run(view, head, workload, NULL, &status, failure);
    if (head_id != 0) {
        load_profile(reader, head_id, true, true, &comparison->head);
        load_problems(reader, head_id, &comparison->head);
    }
    if (head_id != 0 && base) {
        int64_t base_id = query_base_of_job(view, base, head_id);
        if (base_id == 0)
            base_id = find_run(view, base, NULL, comparison->head.workload, &status, failure);
        load_profile(reader, base_id, true, false, &comparison->bases[comparison->base_count++]);
    } else if (head_id != 0) {
        load_baseline(view, head_id, comparison);
    }
    return status;
}
