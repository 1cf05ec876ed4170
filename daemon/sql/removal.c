/* A run leaves `runs` at once, and its other rows go step by step. Figures cannot be subtracted,
 * as sums stop at their limit and forget what was not measured, so each rollup that the run was
 * added to is made again from what is left. */
#include "removal.h"

#include "connections.h"
#include "detection.h"
#include "findings.h"
#include "rollups.h"
#include "times.h"

#define SLICE_NS (10 * MILLISECOND_NS)
#define PATIENCE_NS (10 * SECOND_NS)

static void begin_removal(struct database *writer, int64_t run_id, bool has_expired, int64_t now_ns)
{
    static const char *const statements[] = {
        "INSERT INTO removed_runs SELECT id, workload_id FROM runs WHERE id = ?1",
        "DELETE FROM runs WHERE id = ?1",
        "DELETE FROM kernel_runs WHERE run_id = ?1",
        "DELETE FROM attachments WHERE run_id = ?1",
        "DELETE FROM problems WHERE run_id = ?1",
        "DELETE FROM batch_ids WHERE run_id = ?1",
        "DELETE FROM held_evidence WHERE run_id = ?1",
    };
    detection_forget_run(writer, run_id, has_expired, now_ns);
    findings_forget_run(writer, run_id);
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        database_change(writer, statements[i], SQL_VALUES(SQL_INTEGER(run_id)));
}

bool removal_expire_one(struct database *writer, int64_t before_ns, int64_t now_ns)
{
    int64_t run_id =
        database_integer(writer, "SELECT id FROM runs WHERE heard_hour < ?1 ORDER BY heard_hour",
                         SQL_VALUES(SQL_INTEGER(before_ns / HOUR_NS)));
    if (run_id != 0)
        begin_removal(writer, run_id, true, now_ns);
    return run_id != 0;
}

/* `sql` gives the rows that make up the owner's hour, as ROLLUP_COLUMNS. */
static void rebuild(struct database *writer, enum rollup_scope scope, int64_t owner, int64_t hour,
                    const char *sql)
{
    rollups_delete(writer, scope, LEVEL_FRESH, owner, hour);
    rollups_delete(writer, scope, LEVEL_HOUR, owner, hour);
    sqlite3_stmt *rows = database_query(
        writer, sql, SQL_VALUES(SQL_INTEGER(owner), SQL_INTEGER(hour), SQL_INTEGER(HOUR_NS)));
    while (database_next(writer, rows)) {
        struct rollup row = rollups_read_row(writer, rows);
        struct rollup_key key = {
            scope, LEVEL_HOUR, owner, hour, .model_id = row.key.model_id, .method = row.key.method};
        rollups_add_row(writer, key, &row);
    }
    rollups_rebuild_above(writer, scope, owner, hour);
}

_Static_assert(SCOPE_RUN == 0 && SCOPE_WORKLOAD == 1 && LEVEL_HOUR == 1 && METHOD_SAMPLED == 0 &&
                   METHOD_EXACT == 1 && METHOD_COUNT == 3,
               "the statements below use these numbers");

#define GPU_HOURS_OF(owner)                                                                        \
    "SELECT 0, 0, 0, hour, gpu_models.id,"                                                         \
    " CASE method WHEN 'sampled' THEN 0 WHEN 'exact' THEN 1 ELSE 2 END, 0, 0, gpu_hours.last_ns,"  \
    " -1, 0, figures FROM gpu_hours CROSS JOIN gpus ON gpus.id = gpu_id"                           \
    " CROSS JOIN gpu_models USING (gpu_model) WHERE gpu_hours." owner " = ?1 AND hour = ?2"

static void rebuild_workload(struct database *writer, int64_t workload_id, int64_t hour)
{
    rebuild(writer, SCOPE_WORKLOAD, workload_id, hour,
            "SELECT " ROLLUP_COLUMNS " FROM rollups WHERE scope = 0 AND level IN (0, 1)"
            " AND hour = ?2 AND owner IN (SELECT id FROM runs WHERE first_ns < (?2 + 1) * ?3"
            "  AND last_ns >= ?2 * ?3"
            "  AND workload = (SELECT workload FROM workloads WHERE id = ?1))");
    rebuild(writer, SCOPE_FLEET, 0, hour,
            "SELECT " ROLLUP_COLUMNS " FROM rollups INDEXED BY workload_rollups"
            " WHERE scope = 1 AND level IN (0, 1) AND hour = ?2");
}

/* Where the latest batch was the run's, the one before it takes its place. */
static void rebuild_gpu(struct database *writer, int64_t gpu_id, int64_t host_id, int64_t hour,
                        int64_t last_ns)
{
    struct rollup_range all = rollups_range(0, END_OF_HOURS, LEVEL_ALL);
    rebuild(writer, SCOPE_GPU, gpu_id, hour, GPU_HOURS_OF("gpu_id"));
    rebuild(writer, SCOPE_HOST, host_id, hour, GPU_HOURS_OF("host_id"));
    int64_t gpu_ns = rollups_total(writer, SCOPE_GPU, gpu_id, &all).last_ns;
    int64_t host_ns = rollups_total(writer, SCOPE_HOST, host_id, &all).last_ns;
    const struct sql_value *values =
        SQL_VALUES(SQL_INTEGER(gpu_id), SQL_INTEGER(gpu_ns), SQL_INTEGER(last_ns),
                   SQL_INTEGER(gpu_ns / HOUR_NS), SQL_INTEGER(host_id), SQL_INTEGER(host_ns));
    database_change(writer,
                    "UPDATE gpus SET last_ns = ?2, is_blocked = 0, problem_code = NULL,"
                    " problem_message = NULL, host_id = (SELECT host_id FROM gpu_hours"
                    "  WHERE gpu_id = ?1 AND hour = ?4 AND last_ns = ?2)"
                    " WHERE id = ?1 AND last_ns <= ?3",
                    values);
    database_change(writer, "UPDATE hosts SET last_ns = ?6 WHERE id = ?5", values);
}

static bool remove_gpu_hour(struct database *writer, int64_t run_id, int64_t workload_id)
{
    sqlite3_stmt *row =
        database_row(writer, "SELECT hour, gpu_id, host_id FROM gpu_hours WHERE run_id = ?1",
                     SQL_VALUES(SQL_INTEGER(run_id)));
    if (!row)
        return false;
    int64_t hour = sqlite3_column_int64(row, 0), gpu_id = sqlite3_column_int64(row, 1);
    int64_t host_id = sqlite3_column_int64(row, 2);
    sqlite3_reset(row);
    const struct sql_value *values = SQL_VALUES(SQL_INTEGER(run_id), SQL_INTEGER(hour),
                                                SQL_INTEGER(gpu_id), SQL_INTEGER(host_id));
#define OF_THAT_GPU                                                                                \
    " FROM gpu_hours WHERE run_id = ?1 AND hour = ?2 AND gpu_id = ?3 AND host_id = ?4"
    int64_t last_ns = database_integer(writer, "SELECT max(last_ns)" OF_THAT_GPU, values);
    database_change(writer, "DELETE" OF_THAT_GPU, values);
    rebuild_gpu(writer, gpu_id, host_id, hour, last_ns);
    if (!database_integer(writer, "SELECT 1 FROM gpu_hours WHERE run_id = ?1 AND hour = ?2",
                          values))
        rebuild_workload(writer, workload_id, hour);
    return true;
}

static bool remove_own_rollups(struct database *writer, int64_t run_id)
{
    sqlite3_stmt *row = database_row(
        writer,
        "SELECT level, hour FROM rollups WHERE scope = 0 AND level IN (0, 1, 2, 3) AND owner = ?1",
        SQL_VALUES(SQL_INTEGER(run_id)));
    if (!row)
        return false;
    enum rollup_level level = sqlite3_column_int(row, 0);
    int64_t hour = sqlite3_column_int64(row, 1);
    sqlite3_reset(row);
    rollups_delete(writer, SCOPE_RUN, level, run_id, hour);
    return true;
}

/* The bytes of its launches stay in the stream, out of reach, until those before them expire. */
static bool remove_details(struct database *writer, int64_t run_id)
{
    const struct sql_value *values = SQL_VALUES(SQL_INTEGER(run_id));
    return database_change(writer,
                           "DELETE FROM launches WHERE position IN"
                           " (SELECT position FROM launches WHERE run_id = ?1 LIMIT 256)",
                           values) ||
           database_change(
               writer,
               "DELETE FROM evidence WHERE run_id = ?1"
               " AND kernel_id = (SELECT min(kernel_id) FROM evidence WHERE run_id = ?1)",
               values);
}

static bool step_for(struct database *writer, int64_t only_run_id)
{
    sqlite3_stmt *row =
        database_row(writer, "SELECT run_id, workload_id FROM removed_runs WHERE ?1 IN (0, run_id)",
                     SQL_VALUES(SQL_INTEGER(only_run_id)));
    if (!row)
        return false;
    int64_t run_id = sqlite3_column_int64(row, 0), workload_id = sqlite3_column_int64(row, 1);
    sqlite3_reset(row);
    if (!remove_gpu_hour(writer, run_id, workload_id) && !remove_own_rollups(writer, run_id) &&
        !remove_details(writer, run_id))
        database_change(writer, "DELETE FROM removed_runs WHERE run_id = ?1",
                        SQL_VALUES(SQL_INTEGER(run_id)));
    return true;
}

bool removal_step(struct database *writer)
{
    return step_for(writer, 0);
}

struct deletion {
    const char *id, *workload;
    int64_t now_ns;
    int64_t run_id, match_count;
    bool is_finished;
};

static void find_and_begin(struct database *writer, void *context)
{
    struct deletion *deletion = context;
    sqlite3_stmt *row = database_row(
        writer, "SELECT count(*), id FROM runs WHERE run = ?1 AND (?2 ISNULL OR workload = ?2)",
        SQL_VALUES(SQL_TEXT(deletion->id), SQL_TEXT(deletion->workload)));
    if (!row)
        return;
    deletion->match_count = sqlite3_column_int64(row, 0);
    deletion->run_id = sqlite3_column_int64(row, 1);
    sqlite3_reset(row);
    if (deletion->match_count == 1)
        begin_removal(writer, deletion->run_id, false, deletion->now_ns);
}

static void go_on(struct database *writer, void *context)
{
    struct deletion *deletion = context;
    int64_t until_ns = time_monotonic_ns() + SLICE_NS;
    do
        deletion->is_finished = !step_for(writer, deletion->run_id);
    while (!deletion->is_finished && time_monotonic_ns() < until_ns);
}

enum store_status store_delete_run(struct store *store, const char *id, const char *workload,
                                   int64_t now_ns, bool *is_finished, struct failure *failure)
{
    struct deletion deletion = {.id = id, .workload = workload, .now_ns = now_ns};
    *is_finished = false;
    if (store_write(store, find_and_begin, &deletion, failure) != STORE_OK)
        return STORE_FAILED;
    if (deletion.match_count == 0) {
        failure_set(failure, "there is no run %s%s%.200s", id, workload ? " of workload " : "",
                    workload ? workload : "");
        return STORE_NOT_FOUND;
    }
    if (deletion.match_count > 1) {
        failure_set(failure, "several workloads have a run %s; name the workload", id);
        return STORE_AMBIGUOUS;
    }
    int64_t until_ns = time_monotonic_ns() + PATIENCE_NS;
    while (!*is_finished && time_monotonic_ns() < until_ns &&
           store_write(store, go_on, &deletion, failure) == STORE_OK)
        *is_finished = deletion.is_finished;
    return STORE_OK;
}
