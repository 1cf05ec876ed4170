/* A run leaves `runs` at once, and its other rows go step by step. Figures cannot be subtracted, as
 * sums stop at their limit and forget what was not measured. So each rollup that the run was added
 * to is marked stale and made again from what is left: first the hours, then each day once, and
 * last all time. */
#include "removal.h"

#include "detection.h"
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
        "DELETE FROM run_hours WHERE run_id = ?1",
        "DELETE FROM changed_kernels WHERE run_id = ?1",
        "DELETE FROM run_labels WHERE run_id = ?1",
        "DELETE FROM run_libraries WHERE run_id = ?1",
        "DELETE FROM time_links WHERE run_id = ?1",
        "DELETE FROM version_changes WHERE run_id = ?1",
        "DELETE FROM attachments WHERE run_id = ?1",
        "DELETE FROM problems WHERE run_id = ?1",
        "DELETE FROM batch_ids WHERE run_id = ?1",
        "DELETE FROM held_evidence WHERE run_id = ?1",
        "DELETE FROM damaged WHERE run_id = ?1",
        "DELETE FROM runs_with_lines WHERE run_id = ?1",
        "DELETE FROM explanations WHERE run_id = ?1",
        "DELETE FROM lines WHERE run_id = ?1",
        "DELETE FROM compared_runs WHERE run_id = ?1",
        "DELETE FROM slowdowns WHERE run_id = ?1",
    };
    detection_forget_run(writer, run_id, has_expired, now_ns);
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        database_change(writer, statements[i], VALUES(run_id));
}

static void mark_stale(struct database *writer, int64_t level, int64_t subject, int64_t owner,
                       int64_t hour)
{
    database_change(writer,
                    "INSERT INTO stale_rollups VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING",
                    VALUES(level, subject, owner, hour));
}

static bool remove_hour(struct database *writer, int64_t run_id, int64_t workload_id)
{
    struct rows *row =
        database_row(writer, "SELECT hour FROM gpu_hours WHERE run_id = ?1 ORDER BY hour LIMIT 1",
                     VALUES(run_id));
    if (!row)
        return false;
    int64_t hour = column_integer(row, 0);
    rows_end(row);
    row = database_query(writer,
                         "SELECT host_id, gpu_id FROM gpu_hours WHERE run_id = ?1 AND hour = ?2",
                         VALUES(run_id, hour));
    while (rows_next(row)) {
        mark_stale(writer, LEVEL_HOUR, OF_HOST, column_integer(row, 0), hour);
        mark_stale(writer, LEVEL_HOUR, OF_GPU, column_integer(row, 1), hour);
    }
    mark_stale(writer, LEVEL_HOUR, OF_WORKLOAD, workload_id, hour);
    mark_stale(writer, LEVEL_HOUR, OF_FLEET, 0, hour);
    return database_change(writer, "DELETE FROM gpu_hours WHERE run_id = ?1 AND hour = ?2",
                           VALUES(run_id, hour));
}

static bool remove_own_rollups(struct database *writer, int64_t run_id)
{
    struct rows *row =
        database_row(writer,
                     "SELECT level, hour FROM rollups"
                     " WHERE subject = 0 AND level IN (0, 1, 2, 3) AND owner = ?1 LIMIT 1",
                     VALUES(run_id));
    if (!row)
        return false;
    struct rollup_key key = {OF_RUN, column_integer(row, 0), run_id,
                             .hour = column_integer(row, 1)};
    rows_end(row);
    rollups_delete_period(writer, key);
    return true;
}

/* The bytes of its launches stay in the stream, out of reach, until those before them expire. */
static bool remove_details(struct database *writer, int64_t run_id)
{
    return database_change(writer,
                           "DELETE FROM launches WHERE position IN"
                           " (SELECT position FROM launches WHERE run_id = ?1 LIMIT 256)",
                           VALUES(run_id)) ||
           database_change(writer,
                           "DELETE FROM stretches WHERE id IN (SELECT id FROM stretches"
                           " WHERE run_id = ?1 LIMIT 256)",
                           VALUES(run_id)) ||
           database_change(
               writer,
               "DELETE FROM evidence WHERE run_id = ?1"
               " AND kernel_id = (SELECT min(kernel_id) FROM evidence WHERE run_id = ?1)",
               VALUES(run_id));
}

static bool remove_rows(struct database *writer)
{
    struct rows *row = database_row(
        writer, "SELECT run_id, workload_id FROM removed_runs ORDER BY run_id LIMIT 1", NULL);
    if (!row)
        return false;
    int64_t run_id = column_integer(row, 0), workload_id = column_integer(row, 1);
    rows_end(row);
    if (!remove_hour(writer, run_id, workload_id) && !remove_own_rollups(writer, run_id) &&
        !remove_details(writer, run_id))
        database_change(writer, "DELETE FROM removed_runs WHERE run_id = ?1", VALUES(run_id));
    return true;
}

#define GPU_HOURS_OF(owner)                                                                        \
    "SELECT 0, 0, 0, 0, model_id, method, 0, 0, 0, last_ns, {@} FROM gpu_hours"                    \
    " WHERE " owner " = ?1 AND hour = ?2"

/* The rows that a period is the sum of, as ROLLUP_COLUMNS. They are never among its own. */
static struct rows *parts_of(struct database *writer, struct rollup_key key)
{
    static const char *const of_hours[SUBJECT_COUNT] = {
        [OF_WORKLOAD] = "SELECT " ROLLUP_COLUMNS " FROM runs CROSS JOIN rollups AS r"
                        " WHERE workload = (SELECT workload FROM workloads WHERE id = ?1)"
                        " AND first_ns < (?2 + 1) * ?3 AND runs.last_ns >= ?2 * ?3"
                        " AND subject = 0 AND level IN (0, 1) AND owner = runs.id AND hour = ?2",
        [OF_FLEET] = "SELECT " ROLLUP_COLUMNS " FROM rollups AS r"
                     " WHERE subject = 1 AND level < 2 AND hour = ?2",
        [OF_HOST] = GPU_HOURS_OF("host_id"),
        [OF_GPU] = GPU_HOURS_OF("gpu_id"),
    };
    if (key.level == LEVEL_HOUR)
        return database_query(writer, of_hours[key.subject], VALUES(key.owner, key.hour, HOUR_NS));
    return database_query(
        writer,
        "SELECT " ROLLUP_COLUMNS " FROM rollups AS r"
        " WHERE subject = ?1 AND level = ?2 AND owner = ?3 AND hour >= ?4 AND hour < ?5",
        VALUES(key.subject, key.level - 1, key.owner, key.hour,
               key.level == LEVEL_DAY ? key.hour + HOURS_PER_DAY : END_OF_HOURS));
}

/* Where a host's or a GPU's latest batch has been removed, the one before it takes its place. */
static void restore_latest(struct database *writer, struct rollup_key key)
{
    int64_t last_ns = database_integer(writer,
                                       "SELECT coalesce(max(last_ns), -1) FROM rollups"
                                       " WHERE subject = ?1 AND level IN (0, 3) AND owner = ?2",
                                       VALUES(key.subject, key.owner));
    database_change(writer,
                    key.subject == OF_HOST
                        ? "UPDATE hosts SET last_ns = ?2 WHERE id = ?1 AND last_ns > ?2"
                        : "UPDATE gpus SET last_ns = ?2, is_blocked = 0, problem_code = NULL,"
                          " problem_message = NULL, counted_ns = least(counted_ns, ?2),"
                          " host_id = (SELECT host_id FROM gpu_hours"
                          "  WHERE gpu_id = ?1 AND hour = ?3 AND last_ns = ?2 LIMIT 1)"
                          " WHERE id = ?1 AND last_ns > ?2",
                    VALUES(key.owner, last_ns, last_ns / HOUR_NS));
}

static bool rebuild_one(struct database *writer)
{
    struct rows *row = database_row(
        writer, "SELECT level, subject, owner, hour FROM stale_rollups ORDER BY 1, 2, 3, 4 LIMIT 1",
        NULL);
    if (!row)
        return false;
    struct rollup_key key = {column_integer(row, 1), column_integer(row, 0), column_integer(row, 2),
                             .hour = column_integer(row, 3)};
    rows_end(row);
    /* The new hour takes in what is fresh, so the coarser levels must have that too. */
    if (key.level == LEVEL_HOUR && rollups_settle_period(writer, key))
        return true;
    rollups_delete_period(writer, key);
    for (row = parts_of(writer, key); rows_next(row);) {
        struct rollup part = rollups_read(row);
        key.model_id = part.key.model_id;
        key.method = part.key.method;
        rollups_add_rollup(writer, key, &part);
    }
    database_change(
        writer, "DELETE FROM stale_rollups WHERE (level, subject, owner, hour) = (?1, ?2, ?3, ?4)",
        VALUES(key.level, key.subject, key.owner, key.hour));
    if (key.level < LEVEL_ALL)
        mark_stale(writer, key.level + 1, key.subject, key.owner,
                   rollup_key_at(key, key.level + 1).hour);
    else if (key.subject >= OF_HOST)
        restore_latest(writer, key);
    return true;
}

bool removal_begin_oldest(struct database *writer, int64_t before_ns, int64_t now_ns)
{
    int64_t run_id = database_integer(
        writer, "SELECT id FROM runs WHERE heard_hour < ?1 ORDER BY heard_hour, id LIMIT 1",
        VALUES(before_ns / HOUR_NS));
    if (run_id != 0)
        begin_removal(writer, run_id, true, now_ns);
    return run_id != 0;
}

/* All runs that are due go before any rollup is made again, as they share most of those. */
bool removal_step(struct database *writer, int64_t before_ns, int64_t now_ns)
{
    return remove_rows(writer) || removal_begin_oldest(writer, before_ns, now_ns) ||
           rebuild_one(writer);
}

struct deletion {
    const struct author *author;
    const char *id, *workload;
    int64_t match_count;
    bool is_finished;
};

static void find_and_begin(struct database *writer, void *context)
{
    struct deletion *deletion = context;
    struct rows *row =
        database_row(writer,
                     "SELECT count(*), min(id), min(team), min(workload) FROM runs"
                     " WHERE run = ?1 AND workload = coalesce(?2, workload) AND " IN_SCOPE("?3"),
                     VALUES(deletion->id, deletion->workload, deletion->author->scope.teams));
    deletion->match_count = row ? column_integer(row, 0) : 0;
    if (deletion->match_count != 1)
        return;
    int64_t run_id = column_integer(row, 1);
    change_log_add(writer, deletion->author,
                   &(struct logged_change){.action = "delete",
                                           .team = column_text(row, 2),
                                           .workload = column_text(row, 3),
                                           .kernel_id = NOT_MEASURED,
                                           .regression_id = NOT_MEASURED,
                                           .run = deletion->id});
    rows_end(row);
    begin_removal(writer, run_id, false, deletion->author->now_ns);
}

static void go_on(struct database *writer, void *context)
{
    struct deletion *deletion = context;
    int64_t until_ns = time_monotonic_ns() + SLICE_NS;
    do
        deletion->is_finished = !remove_rows(writer) && !rebuild_one(writer);
    while (!deletion->is_finished && time_monotonic_ns() < until_ns);
}

enum store_status removal_delete_run(struct store *store, const struct author *author,
                                     const char *id, const char *workload, bool *is_finished,
                                     struct failure *failure)
{
    struct deletion deletion = {.author = author, .id = id, .workload = workload};
    *is_finished = false;
    if (store_write(store, find_and_begin, &deletion, failure) != STORE_OK)
        return STORE_FAILED;
    if (deletion.match_count == 0) {
        failure_set(failure, "there is no run %s%s%.200s", id, workload ? " of workload " : "",
                    workload ? workload : "");
        return STORE_NOT_FOUND;
    }
    if (deletion.match_count > 1) {
        failure_set(failure,
                    "several workloads or teams have a run %s; name the workload or the team", id);
        return STORE_AMBIGUOUS;
    }
    int64_t until_ns = time_monotonic_ns() + PATIENCE_NS;
    while (!*is_finished && time_monotonic_ns() < until_ns &&
           store_write(store, go_on, &deletion, failure) == STORE_OK)
        *is_finished = deletion.is_finished;
    return STORE_OK;
}
