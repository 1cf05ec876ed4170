#include "history.h"

#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "kernel_stem.h"
#include "placing.h"
#include "run_start.h"
#include "runs.h"
#include "scope.h"
#include "stale_series.h"
#include "stored_traits.h"
#include "text.h"

#define RUNS_AT_ONCE 32 /* of one workload, which then share the placing of those after them */
#define FIRST_HOURS 256 /* among which a run's start is looked for */
#define LONG_RUN_HOURS 3
#define NO_LANE (-1)
#define RELEASE_LANE 2 /* a private lane is odd */

/* What a run says of itself: the columns of judged_runs, in their order. */
struct facts {
    int64_t lane, time_ns, start_hour, is_long, code, commit_ns;
};

/* A lane, and the earliest time from which its runs changed. */
struct changed_lane {
    int64_t id, from_ns;
};

struct taking {
    struct database *writer;
    int64_t workload_id;
    char team[TEAM_NAME_BYTES];
    struct changed_lane lanes[2 * RUNS_AT_ONCE];
    size_t lane_count;
};

static int64_t stem_id_of(struct kernel_stem stem, int64_t workload_id, int64_t model_id)
{
    uint64_t owner = hash_mix(hash_mix((uint64_t)workload_id) ^ (uint64_t)model_id);
    return (int64_t)(hash_mix(owner ^ (uint64_t)stem.hash) >> 1 | 1);
}

static struct kernel_stem stem_in(struct rows *row, int column)
{
    return kernel_stem_of(column_text(row, column) ? column_text(row, column) : "");
}

int64_t history_stem_of(struct database *database, int64_t kernel_id)
{
    struct rows *row =
        database_row(database, "SELECT name, workload_id, model_id FROM kernels WHERE id = ?1",
                     VALUES(kernel_id));
    int64_t id =
        row ? stem_id_of(stem_in(row, 0), column_integer(row, 1), column_integer(row, 2)) : 0;
    rows_end(row);
    return id;
}

static void add_stems(const struct taking *taking, int64_t run_id, int64_t start_hour)
{
    struct rows *rows = database_query(
        taking->writer,
        "SELECT c.kernel_id, model_id, name, greatest(?2, (SELECT min(hour) FROM evidence"
        "  WHERE run_id = ?1 AND kernel_id = c.kernel_id)) + 1"
        " FROM changed_kernels AS c CROSS JOIN kernels WHERE run_id = ?1 AND id = c.kernel_id",
        VALUES(run_id, start_hour));
    while (rows_next(rows)) {
        struct kernel_stem stem = stem_in(rows, 2);
        int64_t model_id = column_integer(rows, 1);
        database_send_row(taking->writer,
                          "INSERT INTO stem_runs VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
                          " ON CONFLICT (run_id, kernel_id) DO UPDATE"
                          " SET opening_hour = excluded.opening_hour"
                          " WHERE stem_runs.opening_hour <> excluded.opening_hour",
                          VALUES(run_id, stem_id_of(stem, taking->workload_id, model_id),
                                 column_integer(rows, 0), stem.number, model_id,
                                 column_integer(rows, 3)));
    }
}

/* A run whose time is not known comes just after those that arrived before it. */
static int64_t time_by_arrival(const struct taking *taking, int64_t run_id, int64_t lane,
                               int64_t true_ns)
{
    int64_t latest_ns = database_integer(taking->writer,
                                         "SELECT time_ns FROM judged_runs WHERE workload_id = ?1"
                                         " AND lane = ?2 AND +run_id < ?3"
                                         " ORDER BY time_ns DESC LIMIT 1",
                                         VALUES(taking->workload_id, lane, run_id));
    return latest_ns > 0 && latest_ns < true_ns ? latest_ns + 1 : true_ns;
}

/* False if the run has no evidence. */
static bool find_start(const struct taking *taking, int64_t run_id, int64_t heard_ns,
                       struct facts *facts)
{
    struct run_hour hours[FIRST_HOURS];
    int64_t numbers[FIRST_HOURS], trusted = 0;
    size_t count = 0;
    struct rows *rows = database_query(
        taking->writer,
        "SELECT first_ns, batches, hour FROM run_hours WHERE run_id = ?1 ORDER BY hour LIMIT ?2",
        VALUES(run_id, FIRST_HOURS));
    for (; rows_next(rows); count++) {
        hours[count] = (struct run_hour){column_integer(rows, 0), column_integer(rows, 1)};
        numbers[count] = column_integer(rows, 2);
        trusted += hours[count].batches;
    }
    if (count == 0)
        return false;
    size_t start = run_start_among(hours, count, heard_ns);
    facts->time_ns = trusted ? hours[start].first_ns
                             : time_by_arrival(taking, run_id, facts->lane, hours[start].first_ns);
    facts->start_hour = numbers[start];
    facts->is_long = count - start >= LONG_RUN_HOURS;
    /* No run precedes its commit. Which date is wrong, the run's arrival tells. */
    bool is_early = facts->commit_ns > hours[start].first_ns + HOUR_NS;
    if (is_early && facts->commit_ns > heard_ns)
        facts->commit_ns = 0;
    else if (is_early)
        facts->time_ns = facts->commit_ns;
    if (start > 0 || (is_early && facts->commit_ns > 0))
        runs_note_wrong_clock(taking->writer, run_id, NULL, hours[0].first_ns - facts->time_ns);
    return true;
}

static int64_t private_lane(const char *user, const char *branch)
{
    size_t length = strlen(branch) - (text_ends_with(branch, "+dirty") ? strlen("+dirty") : 0);
    return (int64_t)(hash_mix(hash_bytes(hash_text(HASH_START, user), branch, length)) >> 1 | 1);
}

static struct facts find_facts(const struct taking *taking, int64_t run_id)
{
    struct facts facts = {.lane = NO_LANE};
    struct rows *row = database_row(
        taking->writer,
        "SELECT EXISTS (SELECT 1 FROM baseline_runs WHERE id = ?1), user_name, branch, commit_id,"
        " commit_ns, created_ns FROM runs WHERE id = ?1",
        VALUES(run_id));
    if (!row)
        return facts;
    const char *branch = column_text(row, 2);
    if (column_integer(row, 0))
        facts.lane = 0;
    else if (branch_is_private(branch))
        facts.lane = private_lane(column_text(row, 1), branch);
    else if (branch_is_release(branch))
        facts.lane = RELEASE_LANE;
    facts.code = code_of(column_text(row, 3), branch);
    facts.commit_ns = facts.code != 0 ? column_integer(row, 4) : 0;
    int64_t heard_ns = column_integer(row, 5);
    rows_end(row);
    /* A release's short runs are its tests, and may be of an old line of releases. */
    return facts.lane != NO_LANE && find_start(taking, run_id, heard_ns, &facts) &&
                   (facts.lane != RELEASE_LANE || facts.is_long)
               ? facts
               : (struct facts){.lane = NO_LANE};
}

static struct facts stored_facts(struct database *writer, int64_t run_id)
{
    struct rows *row = database_row(writer,
                                    "SELECT lane, time_ns, start_hour, is_long, code, commit_ns"
                                    " FROM judged_runs WHERE run_id = ?1",
                                    VALUES(run_id));
    struct facts facts = {.lane = NO_LANE};
    if (row)
        facts =
            (struct facts){column_integer(row, 0), column_integer(row, 1), column_integer(row, 2),
                           column_integer(row, 3), column_integer(row, 4), column_integer(row, 5)};
    rows_end(row);
    return facts;
}

static void note_lane(struct taking *taking, struct facts facts)
{
    struct changed_lane *lane = taking->lanes;
    if (facts.lane == NO_LANE)
        return;
    while (lane < taking->lanes + taking->lane_count && lane->id != facts.lane)
        lane++;
    if (lane == taking->lanes + taking->lane_count)
        taking->lanes[taking->lane_count++] = (struct changed_lane){facts.lane, facts.time_ns};
    if (facts.time_ns < lane->from_ns)
        lane->from_ns = facts.time_ns;
}

static void drop_run(struct database *writer, int64_t run_id)
{
    database_send(writer, "DELETE FROM judged_runs WHERE run_id = ?1", VALUES(run_id));
    database_send(writer, "DELETE FROM stem_runs WHERE run_id = ?1", VALUES(run_id));
}

/* They take a pass over all of its kernels, which a short run that is alone can do without. */
static bool renew_traits(const struct taking *taking, int64_t run_id, struct facts facts)
{
    struct run_traits traits = {0};
    const struct sql_value *values = VALUES(run_id, taking->workload_id, facts.lane);
    if (!database_integer(taking->writer,
                          "SELECT traits ISNULL OR EXISTS (SELECT 1 FROM changed_kernels AS c"
                          "  CROSS JOIN stem_runs AS s WHERE c.run_id = ?1 AND s.run_id = ?1"
                          "  AND s.kernel_id = c.kernel_id AND hour <= opening_hour)"
                          " FROM judged_runs WHERE run_id = ?1",
                          values))
        return false;
    return database_integer(
               taking->writer,
               "SELECT traits NOTNULL OR last_hour > start_hour + 1 OR EXISTS (SELECT 1"
               "  FROM judged_runs WHERE workload_id = ?2 AND lane = ?3"
               "  AND run_id <> ?1) FROM judged_runs WHERE run_id = ?1",
               values) &&
           stored_traits_renew(taking->writer, run_id, &traits);
}

static void take_facts(struct taking *taking, int64_t run_id)
{
    struct database *writer = taking->writer;
    struct facts old = stored_facts(writer, run_id), facts = find_facts(taking, run_id);
    bool has_changed =
        memcmp(&old, &facts, sizeof facts) != 0 ||
        database_integer(writer, "SELECT 1 FROM changed_kernels WHERE run_id = ?1 AND hour = 0",
                         VALUES(run_id));
    if (has_changed && old.lane != NO_LANE) {
        stale_series_of_run(writer, run_id);
        drop_run(writer, run_id);
        note_lane(taking, old);
    }
    if (facts.lane == NO_LANE)
        return;
    if (has_changed)
        runs_note_change(writer, run_id);
    database_send(
        writer,
        "INSERT INTO judged_runs (run_id, workload_id, lane, time_ns, start_hour, is_long, code,"
        " commit_ns, last_hour) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8,"
        " (SELECT max(hour) FROM run_hours WHERE run_id = ?1))"
        " ON CONFLICT (run_id) DO UPDATE SET last_hour = excluded.last_hour"
        " WHERE judged_runs.last_hour <> excluded.last_hour",
        VALUES(run_id, taking->workload_id, facts.lane, facts.time_ns, facts.start_hour,
               facts.is_long, facts.code, facts.commit_ns));
    add_stems(taking, run_id, facts.start_hour);
    if (renew_traits(taking, run_id, facts) || has_changed)
        note_lane(taking, facts);
}

static bool begin_taking(struct taking *taking, struct database *writer, int64_t run_id)
{
    struct rows *row =
        database_row(writer, "SELECT workload_id, team FROM runs WHERE id = ?1", VALUES(run_id));
    *taking = (struct taking){.writer = writer, row ? column_integer(row, 0) : 0};
    if (row && column_text(row, 1))
        text_copy(taking->team, sizeof taking->team, column_text(row, 1));
    rows_end(row);
    return row != NULL;
}

static void place_lanes(const struct taking *taking)
{
    for (size_t i = 0; i < taking->lane_count; i++)
        placing_renew(taking->writer,
                      (struct lane){taking->workload_id, taking->team, taking->lanes[i].id},
                      taking->lanes[i].from_ns);
}

/* The run, and those of its workload that changed and began just before or after it. */
static size_t list_companions(const struct taking *taking, int64_t run_id, int64_t *ids)
{
    size_t count = 0;
    struct rows *rows = database_query(
        taking->writer,
        "WITH own AS (SELECT workload, first_ns FROM runs WHERE id = ?1)"
        " SELECT id FROM (SELECT * FROM (SELECT id, team FROM runs"
        "   WHERE workload = (SELECT workload FROM own) AND first_ns < (SELECT first_ns FROM own)"
        "   ORDER BY first_ns DESC LIMIT ?3) AS earlier"
        "  UNION SELECT * FROM (SELECT id, team FROM runs"
        "   WHERE workload = (SELECT workload FROM own) AND first_ns >= (SELECT first_ns FROM own)"
        "   ORDER BY first_ns LIMIT ?3) AS later) AS near"
        " WHERE team = ?2 AND EXISTS (SELECT 1 FROM changed_kernels WHERE run_id = near.id)"
        " UNION SELECT ?1 ORDER BY 1",
        VALUES(run_id, taking->team, RUNS_AT_ONCE / 2 - 1));
    while (rows_next(rows))
        ids[count++] = column_integer(rows, 0);
    return count;
}

void history_take_run(struct database *writer, int64_t run_id)
{
    struct taking taking;
    int64_t ids[RUNS_AT_ONCE] = {run_id};
    size_t count =
        begin_taking(&taking, writer, run_id) ? list_companions(&taking, run_id, ids) : 1;
    for (size_t i = 0; i < count; i++)
        take_facts(&taking, ids[i]);
    place_lanes(&taking);
    for (size_t i = 0; i < count; i++) {
        stale_series_of_changes(writer, ids[i]);
        database_send(writer, "DELETE FROM changed_kernels WHERE run_id = ?1", VALUES(ids[i]));
    }
}

void history_remove_run(struct database *writer, int64_t run_id, bool has_expired)
{
    struct taking taking;
    if (begin_taking(&taking, writer, run_id) && !has_expired) {
        note_lane(&taking, stored_facts(writer, run_id));
        stale_series_of_run(writer, run_id);
    }
    drop_run(writer, run_id);
    place_lanes(&taking);
}
