/* What is left to judge is in the database, so a crash loses no verdict. A round first turns the
 * changed runs into stale series, which many of them share, and then judges each series once.
 * Where that takes long, the newest runs are served in between, as theirs are the likeliest news.
 */
#include "detection.h"

#include <stdlib.h>
#include <string.h>

#include "firing.h"
#include "history.h"
#include "runs.h"
#include "series.h"
#include "times.h"

#define CHECKPOINTS_EXPIRED_AT_ONCE "500"
#define SLICES_OF_A_SHORT_ROUND 16

static bool take_next_run(struct database *writer, struct judging_round *round)
{
    round->last_run_id =
        database_integer(writer, "SELECT min(run_id) FROM changed_kernels WHERE run_id > ?1",
                         VALUES(round->last_run_id));
    if (round->last_run_id != 0)
        history_take_run(writer, round->last_run_id);
    return round->last_run_id != 0;
}

struct slice {
    const struct judging_round *start; /* a change may be run again */
    struct judging_round end;
    int64_t now_ns, budget_ns;
};

/* The time of its workload comes first, as a kernel's regression may be a part of that one's. */
static void judge_series(struct database *writer, int64_t id, int64_t now_ns)
{
    int64_t of_time = database_integer(
        writer,
        "SELECT CASE WHEN whole.stale_ns NOTNULL THEN whole.id END"
        " FROM series AS own CROSS JOIN series AS whole WHERE own.id = ?1 AND whole.id <> ?1"
        " AND whole.stem_id = 2 AND whole.run_id = 0 AND whole.workload = own.workload"
        " AND whole.configuration = own.configuration AND whole.gpu_model = own.gpu_model"
        " AND whole.team = own.team",
        VALUES(id));
    if (of_time != 0)
        series_judge(writer, of_time, now_ns);
    series_judge(writer, id, now_ns);
}

/* `id <> 0` is for the index series_stale. */
static bool judge_next_series(struct database *writer, struct judging_round *round, int64_t now_ns)
{
    round->last_series_id =
        database_integer(writer,
                         "SELECT id FROM series WHERE stale_ns NOTNULL AND id <> 0 AND id > ?1"
                         " ORDER BY id LIMIT 1",
                         VALUES(round->last_series_id));
    if (round->last_series_id != 0)
        judge_series(writer, round->last_series_id, now_ns);
    return round->last_series_id != 0;
}

/* Takes one step for the newest run that needs any. False if none does. */
static bool serve_newest(struct database *writer, int64_t now_ns)
{
    int64_t run_id = database_integer(writer, "SELECT max(run_id) FROM changed_kernels", NULL);
    int64_t id = database_integer(writer,
                                  "SELECT id FROM series WHERE stale_ns NOTNULL"
                                  " AND newest_run_id >= ?1 ORDER BY newest_run_id DESC LIMIT 1",
                                  VALUES(run_id));
    if (id != 0)
        judge_series(writer, id, now_ns);
    else if (run_id != 0)
        history_take_run(writer, run_id);
    return id != 0 || run_id != 0;
}

static void judge_slice(struct database *writer, void *context)
{
    struct slice *slice = context;
    struct judging_round *round = &slice->end;
    int64_t start_ns = time_monotonic_ns(), until_ns = start_ns + slice->budget_ns;
    *round = *slice->start;
    if (++round->slices > SLICES_OF_A_SHORT_ROUND || round->is_hurried)
        while (serve_newest(writer, slice->now_ns) &&
               time_monotonic_ns() < until_ns - slice->budget_ns / 2)
            continue;
    do {
        if (round->has_all_runs)
            round->is_over = !judge_next_series(writer, round, slice->now_ns);
        else
            round->has_all_runs = !take_next_run(writer, round);
    } while (!round->is_over && time_monotonic_ns() < until_ns);
    database_change(writer,
                    "DELETE FROM checkpoints WHERE id IN (SELECT id FROM checkpoints"
                    " WHERE expires_ns < ?1 LIMIT " CHECKPOINTS_EXPIRED_AT_ONCE ")",
                    VALUES(slice->now_ns));
    round->slice_took_ns = time_monotonic_ns() - start_ns;
}

enum store_status detection_judge(struct store *store, struct judging_round *round, int64_t now_ns,
                                  int64_t budget_ns, struct failure *failure)
{
    struct slice slice = {.start = round, .now_ns = now_ns, .budget_ns = budget_ns};
    enum store_status status = store_write_as_leader(store, judge_slice, &slice, failure);
    if (status == STORE_OK)
        *round = slice.end;
    return status;
}

static void keep_names(struct database *writer, int64_t series_id)
{
    database_change(writer,
                    "UPDATE regressions SET (kept_name, kept_first_run, kept_first_commit,"
                    " kept_good_run, kept_good_commit, kept_resolved_run) ="
                    " (SELECT name, first_run, first_commit, good_run, good_commit, resolved_run"
                    "  FROM regression_details AS details WHERE details.id = regressions.id)"
                    " WHERE series_id = ?1",
                    VALUES(series_id));
}

/* Whether the series has an observation of any other run than this. */
static bool outlives(struct database *writer, int64_t series_id, int64_t run_id)
{
    return database_integer(
        writer,
        "SELECT 1 FROM series CROSS JOIN judged_runs AS j CROSS JOIN runs"
        " WHERE series.id = ?1 AND series.run_id = 0 AND j.workload_id = (SELECT workload_id"
        " FROM runs WHERE id = ?2) AND j.configuration = series.configuration"
        " AND position_ns >= series.first_ns AND j.run_id <> ?2 AND runs.id = j.run_id"
        " AND runs.team = series.team AND (stem_id IN (0, 2) OR EXISTS (SELECT 1 FROM stem_runs"
        " WHERE run_id = j.run_id AND stem_id = series.stem_id)) LIMIT 1",
        VALUES(series_id, run_id));
}

/* A regression whose alert is still on its way stays for that. */
static void drop_regressions(struct database *writer, int64_t series_id, int64_t before_ns)
{
    database_change(writer,
                    "DELETE FROM regressions WHERE series_id = ?1 AND state <> 'open'"
                    " AND CASE state WHEN 'withdrawn' THEN began_ns ELSE ended_ns END < ?2"
                    " AND id NOT IN (SELECT regression_id FROM outbox)",
                    VALUES(series_id, before_ns));
}

static void close_series(struct database *writer, int64_t id, int64_t now_ns)
{
    const struct sql_value *values = VALUES(id);
    database_change(writer, "UPDATE regressions SET state = 'withdrawn' WHERE series_id = ?1",
                    values);
    firing_update_series(writer, id, now_ns);
    drop_regressions(writer, id, INT64_MAX);
    database_change(writer, "DELETE FROM checkpoints WHERE series_id = ?1", values);
    database_change(writer, "UPDATE series SET stale_ns = NULL, awaits_ns = NULL WHERE id = ?1",
                    values);
    database_change(writer,
                    "DELETE FROM series WHERE id = ?1"
                    " AND NOT EXISTS (SELECT 1 FROM regressions WHERE series_id = ?1)",
                    values);
}

/* The caller frees them. Those of its stems and of its configuration, and those within it. With the
 * last run of a workload also go the series that runs have left for other configurations. */
static size_t list_series_of(struct database *writer, int64_t run_id, int64_t **ids)
{
    size_t count = 0, capacity = 0;
    bool is_last = !database_integer(writer,
                                     "SELECT 1 FROM runs AS own CROSS JOIN runs WHERE own.id = ?1"
                                     " AND runs.workload = own.workload AND runs.team = own.team"
                                     " AND runs.id <> ?1 LIMIT 1",
                                     VALUES(run_id));
    struct rows *rows = database_query(
        writer,
        is_last ? "SELECT series.id FROM runs CROSS JOIN series WHERE runs.id = ?1"
                  " AND series.workload = runs.workload AND series.team = runs.team"
                : "SELECT series.id FROM runs CROSS JOIN judged_runs AS j"
                  " CROSS JOIN (SELECT stem_id FROM stem_runs WHERE run_id = ?1 UNION SELECT 0"
                  " UNION SELECT 2) AS s CROSS JOIN series WHERE runs.id = ?1 AND j.run_id = ?1"
                  " AND series.stem_id = s.stem_id AND series.run_id IN (0, ?1)"
                  " AND series.workload = runs.workload AND series.team = runs.team"
                  " AND series.configuration IN (0, j.configuration) AND (series.run_id = ?1"
                  " OR series.configuration = j.configuration)",
        VALUES(run_id));
    while (rows_next(rows) &&
           database_require_memory(writer, ARRAY_RESERVE(*ids, capacity, count + 1)))
        (*ids)[count++] = column_integer(rows, 0);
    return count;
}

void detection_forget_run(struct database *writer, int64_t run_id, bool has_expired, int64_t now_ns)
{
    const struct sql_value *values = VALUES(run_id);
    if (database_integer(writer, "SELECT 1 FROM changed_kernels WHERE run_id = ?1 LIMIT 1", values))
        history_take_run(writer, run_id);
    int64_t floor_ns = database_integer(
        writer, "SELECT position_ns + 1 FROM judged_runs WHERE run_id = ?1", values);
    int64_t *ids = NULL;
    size_t count = list_series_of(writer, run_id, &ids), ending_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool stays = outlives(writer, ids[i], run_id);
        if (stays && has_expired) {
            series_raise_floor(writer, ids[i], floor_ns, now_ns);
            drop_regressions(writer, ids[i], floor_ns);
        }
        keep_names(writer, ids[i]);
        if (!stays)
            ids[ending_count++] = ids[i];
    }
    history_remove_run(writer, run_id, has_expired);
    for (size_t i = 0; i < ending_count; i++)
        close_series(writer, ids[i], now_ns);
    free(ids);
}

/* Adds the names in `branches` to the map, also in the forms that CI systems' variables have. */
static bool split_branches(struct map *names, const char *branches)
{
    static const char *const prefixes[] = {"", "refs/heads/", "origin/", "refs/remotes/origin/"};
    struct buffer name = {0};
    bool has_memory = true;
    for (; *(branches += strspn(branches, ", ")); branches += strcspn(branches, ", ")) {
        for (size_t i = 0; has_memory && i < COUNT_OF(prefixes); i++) {
            buffer_clear(&name);
            buffer_format(&name, "%s%.*s", prefixes[i], (int)strcspn(branches, ", "), branches);
            has_memory = !name.failed && map_add(names, MAP_TEXT(name.data), 1, NULL);
        }
    }
    buffer_free(&name);
    return has_memory;
}

/* Only the runs of a branch that joins or leaves are judged again. */
static void change_branch(struct database *writer, const char *sql, const char *branch)
{
    if (!database_change(writer, sql, VALUES(branch)))
        return;
    struct rows *runs =
        database_query(writer, "SELECT id FROM runs WHERE branch = ?1", VALUES(branch));
    while (rows_next(runs))
        runs_note_change(writer, column_integer(runs, 0));
}

static void set_baseline(struct database *writer, void *context)
{
    struct map given = {0}, stored = {0};
    const void *each;
    database_require_memory(writer, split_branches(&given, context));
    struct rows *rows = database_query(writer, "SELECT branch FROM baseline_branches", NULL);
    while (rows_next(rows))
        column_keep(writer, &stored, rows, 0);
    MAP_FOR_EACH (each, &stored)
        if (!map_find(&given, map_key_of(each)))
            change_branch(writer, "DELETE FROM baseline_branches WHERE branch = ?1",
                          map_key_of(each).text);
    MAP_FOR_EACH (each, &given)
        change_branch(writer, "INSERT INTO baseline_branches VALUES (?1) ON CONFLICT DO NOTHING",
                      map_key_of(each).text);
    map_free(&given);
    map_free(&stored);
}

enum store_status detection_set_baseline(struct store *store, const char *branches,
                                         struct failure *failure)
{
    return store_write_as_leader(store, set_baseline, (void *)branches, failure);
}
