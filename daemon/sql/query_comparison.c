/* Loads runs to be compared. It reads the evidence itself, so it waits for no round of judging. */
#include <stdlib.h>

#include "connections.h"
#include "observations.h"
#include "rules.h"
#include "store_detection.h"

/* Among so many of the baseline's latest runs, those are taken that measured alike. */
#define SEARCHED_RUNS 1000

/* 0, with a status and a failure, unless there is exactly one. `preferred` settles a tie. */
static int64_t find_run(struct database *reader, const char *run, const char *required,
                        const char *preferred, enum store_status *status, struct failure *failure)
{
    sqlite3_stmt *rows =
        database_query(reader,
                       "SELECT id, workload IS ?3 FROM runs WHERE run = ?1"
                       " AND (?2 ISNULL OR workload = ?2) ORDER BY 2 DESC",
                       SQL_VALUES(SQL_TEXT(run), SQL_TEXT(required), SQL_TEXT(preferred)));
    if (!database_next(reader, rows)) {
        failure_set(failure, "there is no run %.200s%s%.200s; its batches have not arrived", run,
                    required ? " of workload " : "", required ? required : "");
        *status = STORE_NOT_FOUND;
        return 0;
    }
    int64_t id = sqlite3_column_int64(rows, 0);
    if (sqlite3_column_int(rows, 1) || !database_next(reader, rows))
        return id;
    failure_set(failure, "several workloads have a run %.200s; name the workload", run);
    *status = STORE_AMBIGUOUS;
    return 0;
}

/* A run of the baseline stands there by its opening, as in detection. */
static void load_profile(struct database *reader, int64_t run_id, bool whole, bool with_rules,
                         struct profile *profile)
{
    const struct sql_value *values = SQL_VALUES(SQL_INTEGER(run_id));
    sqlite3_stmt *row = database_row(
        reader, "SELECT run, workload, commit_id, branch FROM runs WHERE id = ?1", values);
    if (row && !profile_name(profile, &(struct batch_run){.id = column_text(row, 0),
                                                          .workload = column_text(row, 1),
                                                          .commit = column_text(row, 2),
                                                          .branch = column_text(row, 3)}))
        database_fail(reader, "out of memory");
    if (with_rules)
        profile->is_muted = rules_apply(reader, profile->workload, 0, &profile->thresholds);
    sqlite3_stmt *rows =
        database_query(reader,
                       "SELECT kernel_id, public_id, gpu_model, key, name, first_hour"
                       " FROM kernel_spans CROSS JOIN kernels ON id = kernel_id WHERE run_id = ?1",
                       values);
    while (database_next(reader, rows)) {
        int64_t row_id = sqlite3_column_int64(rows, 0), hour = sqlite3_column_int64(rows, 5);
        struct profile_kernel *kernel = profile_add_kernel(
            profile, column_text(rows, 2), column_text(rows, 3), column_text(rows, 4));
        if (!kernel) {
            database_fail(reader, "out of memory");
            return;
        }
        kernel->id = sqlite3_column_int64(rows, 1);
        if (with_rules)
            kernel->is_muted = rules_apply(reader, profile->workload, row_id, &kernel->thresholds);
        observations_of_kernel(reader, run_id, row_id, hour, whole ? INT64_MAX : hour + 1,
                               &kernel->shapes);
    }
}

static void load_problems(struct database *reader, int64_t run_id, struct profile *profile)
{
    sqlite3_stmt *rows =
        database_query(reader, "SELECT code, message FROM problems WHERE run_id = ?1",
                       SQL_VALUES(SQL_INTEGER(run_id)));
    while (database_next(reader, rows)) {
        struct batch_problem problem = {column_text(rows, 0), column_text(rows, 1)};
        if (!problem.code || !profile_add_problem(profile, &problem))
            database_fail(reader, "out of memory");
    }
}

/* A run of the baseline is compared with those before it, and any other with its latest. */
static void load_baseline(struct database *reader, int64_t head_id,
                          struct compared_runs *comparison)
{
    int64_t ids[COMPARISON_MAX_BASES];
    size_t count = 0;
    sqlite3_stmt *rows = database_query(
        reader,
        "WITH ways AS (SELECT DISTINCT gpu_model, method FROM gpu_rollups WHERE run_id = ?1)"
        " SELECT id FROM (SELECT base.id, base.first_ns, base.run"
        "  FROM runs AS head CROSS JOIN baseline_runs AS base USING (workload) WHERE head.id = ?1"
        "  AND ((base.first_ns, base.run) < (head.first_ns, head.run)"
        "       OR NOT EXISTS (SELECT 1 FROM baseline_runs WHERE id = ?1))"
        "  ORDER BY base.first_ns DESC, base.run DESC LIMIT ?2) AS latest"
        " WHERE EXISTS (SELECT 1 FROM gpu_rollups"
        "               WHERE run_id = latest.id AND (gpu_model, method) IN ways)"
        " AND EXISTS (SELECT 1 FROM evidence WHERE run_id = latest.id AND measured > 0)"
        " ORDER BY first_ns DESC, run DESC LIMIT ?3",
        SQL_VALUES(SQL_INTEGER(head_id), SQL_INTEGER(SEARCHED_RUNS), SQL_INTEGER(COUNT_OF(ids))));
    while (count < COUNT_OF(ids) && database_next(reader, rows))
        ids[count++] = sqlite3_column_int64(rows, 0);
    comparison->is_against_baseline = true;
    while (count > 0)
        load_profile(reader, ids[--count], false, false,
                     &comparison->bases[comparison->base_count++]);
}

enum store_status store_load_comparison(struct store *store, const char *head, const char *base,
                                        const char *workload, struct compared_runs *comparison,
                                        struct failure *failure)
{
    struct database *reader = store_begin_read(store);
    enum store_status status = STORE_OK;
    int64_t head_id = find_run(reader, head, workload, NULL, &status, failure);
    if (head_id != 0) {
        load_profile(reader, head_id, true, true, &comparison->head);
        load_problems(reader, head_id, &comparison->head);
    }
    if (head_id != 0 && base) {
        int64_t base_id = find_run(reader, base, NULL, comparison->head.workload, &status, failure);
        load_profile(reader, base_id, true, false, &comparison->bases[comparison->base_count++]);
    } else if (head_id != 0) {
        load_baseline(reader, head_id, comparison);
    }
    return store_end_read(store, reader, status, failure);
}
