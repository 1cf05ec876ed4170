/* Where commit and driver both changed, the runs around may single one out: a good run on the new
 * driver or a bad one on the old clears the driver, and a good run of the new commit clears that.
 * A kernel that takes the same cycles at a lower clock is the fault of neither. A library or
 * a host is named where nothing else changed. */
#include "causes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "firing.h"
#include "query_upgrades.h"
#include "time_links.h"
#include "track.h"

#define WITNESSES 16 /* runs on either side */

#define ANY_RUN_HAS_DRIVER(order)                                                                  \
    "SELECT 1 FROM (SELECT j.run_id AS id, start_hour" RUNS_OF_SERIES " AND " HAS_STEM_OF_SERIES   \
    " AND position_ns > ?6 AND position_ns < ?7 ORDER BY position_ns " order " LIMIT ?9) AS near"  \
    " WHERE ?8 = (" DRIVER_OF("near.id", "start_hour", "?5") ") LIMIT 1"

struct inquiry {
    struct database *writer;
    const struct series *series;
    const struct finding *finding;
    int64_t regression_id;
    char *old_driver, *new_driver;
};

static char *driver_at(const struct inquiry *inquiry, struct place place)
{
    struct rows *row = database_row(inquiry->writer, DRIVER_OF("?1", "?2", "?3"),
                                    VALUES(place.run_id, place.hour, inquiry->series->model_id));
    char *driver = row ? column_copy(inquiry->writer, row, 0) : NULL;
    rows_end(row);
    return driver;
}

/* The kernel's regression of this kind before the one in question. */
#define OF_PREVIOUS(columns)                                                                       \
    "SELECT " columns " FROM regressions AS own CROSS JOIN regressions AS previous"                \
    " WHERE own.id = ?1 AND previous.series_id = own.series_id AND previous.kind = own.kind"       \
    " AND previous.kernel_id = own.kernel_id AND previous.state <> 'withdrawn'"                    \
    " AND previous.ended_ns < ?2 ORDER BY previous.ended_ns DESC LIMIT 1"

static bool clears_driver(const struct inquiry *inquiry)
{
    const struct finding *finding = inquiry->finding;
    int64_t good_from_ns = database_integer(inquiry->writer, OF_PREVIOUS("previous.ended_ns - 1"),
                                            VALUES(inquiry->regression_id, finding->first.time_ns));
    /* After a small step, a run may be good and yet not be enough to end it. */
    bool is_jump =
        finding->kind == KIND_CONFLICTS && finding->after >= finding->before * TRACK_JUMP_FACTOR;
    int64_t bad_until_ns = !is_jump                   ? finding->changed_ns + 1
                           : finding->resolved.run_id ? finding->resolved.time_ns
                                                      : INT64_MAX;
    return database_integer(inquiry->writer, ANY_RUN_HAS_DRIVER("DESC"),
                            SERIES_VALUES(inquiry->series, good_from_ns, finding->last_good.time_ns,
                                          inquiry->new_driver, WITNESSES)) ||
           database_integer(inquiry->writer, ANY_RUN_HAS_DRIVER("ASC"),
                            SERIES_VALUES(inquiry->series, finding->first.time_ns, bad_until_ns,
                                          inquiry->old_driver, WITNESSES));
}

/* The commit was good again on the old driver, or the level has come and gone with this one before.
 */
static bool clears_commit(const struct inquiry *inquiry)
{
    const struct finding *finding = inquiry->finding;
    char *driver = finding->resolved.run_id ? driver_at(inquiry, finding->resolved) : NULL;
    bool is_back = driver && strcmp(driver, inquiry->old_driver) == 0;
    free(driver);
    return (is_back && database_integer(inquiry->writer,
                                        "SELECT count(DISTINCT code) = 1 FROM judged_runs"
                                        " WHERE run_id IN (?1, ?2)",
                                        VALUES(finding->first.run_id, finding->resolved.run_id))) ||
           database_integer(
               inquiry->writer, OF_PREVIOUS("previous.driver_after = ?3"),
               VALUES(inquiry->regression_id, finding->first.time_ns, inquiry->new_driver));
}

/* Open regressions of the team's other workloads that came with the same driver, at other commits.
 */
#define OF_OTHER_WORKLOADS                                                                         \
    " FROM regression_details WHERE state = 'open' AND driver_after = ?1 AND team = ?2"            \
    " AND workload <> ?3 AND first_commit <> ?4"                                                   \
    " AND blame IN ('driver ' || ?1, 'commit ' || first_commit || ' or driver ' || ?1)"

/* Two commits do not strike together with one driver by chance. So the others are the driver's too,
 * and so are their alerts, if no receiver can have heard of them. */
static bool strikes_others(const struct inquiry *inquiry, const char *commit)
{
    const struct series *series = inquiry->series;
    int64_t *ids = NULL;
    size_t count = 0, capacity = 0;
    const struct sql_value *values =
        VALUES(inquiry->new_driver, series->team, series->workload, commit);
    struct rows *rows = database_query(
        inquiry->writer, "SELECT id" OF_OTHER_WORKLOADS " AND blame LIKE 'commit %'", values);
    while (rows_next(rows) &&
           database_require_memory(inquiry->writer, ARRAY_RESERVE(ids, capacity, count + 1)))
        ids[count++] = column_integer(rows, 0);
    for (size_t i = 0; i < count; i++) {
        database_send(inquiry->writer,
                      "UPDATE regressions SET blame = 'driver ' || driver_after WHERE id = ?1",
                      VALUES(ids[i]));
        firing_follow_blame(inquiry->writer, ids[i]);
    }
    free(ids);
    return database_integer(inquiry->writer, "SELECT 1" OF_OTHER_WORKLOADS " LIMIT 1", values);
}

/* The first bad run's commit, if that is what ran and the last good run's was another. */
static char *new_commit(const struct inquiry *inquiry)
{
    struct rows *row = database_row(
        inquiry->writer,
        "SELECT first_commit FROM regression_details WHERE id = ?1"
        " AND first_commit <> coalesce(good_commit, '')"
        " AND NOT EXISTS (SELECT 1 FROM judged_runs WHERE run_id = first_run_id AND code = 0)",
        VALUES(inquiry->regression_id));
    char *commit = row ? column_copy(inquiry->writer, row, 0) : NULL;
    rows_end(row);
    return commit;
}

#define CLOCK_OF(run, hour)                                                                        \
    "SELECT clock_sum_mhz / clock_count FROM run_hours WHERE run_id = " run " AND hour >= " hour   \
    " AND clock_count > 0 ORDER BY hour LIMIT 1"

static int64_t clock_at(const struct inquiry *inquiry, struct place place)
{
    return database_integer(inquiry->writer, CLOCK_OF("?1", "?2"),
                            VALUES(place.run_id, place.hour));
}

/* Of the first bad run. The caller frees it. */
static char *only_host(const struct inquiry *inquiry)
{
    struct rows *row = database_row(
        inquiry->writer,
        "SELECT min(host) FROM gpu_hours CROSS JOIN hosts WHERE run_id = ?1 AND hosts.id = host_id"
        " HAVING count(DISTINCT host) = 1",
        VALUES(inquiry->finding->first.run_id));
    char *host = row ? column_copy(inquiry->writer, row, 0) : NULL;
    rows_end(row);
    return host;
}

/* Each of the runs that made the rise must have had the lower clock. */
static bool blame_clock(const struct inquiry *inquiry, struct buffer *blame)
{
    const struct finding *finding = inquiry->finding;
    int64_t good_mhz = clock_at(inquiry, finding->last_good),
            bad_mhz = clock_at(inquiry, finding->first);
    /* clang-format off */
    int64_t later_mhz = database_integer(inquiry->writer,
        "SELECT max((" CLOCK_OF("j.run_id", "start_hour") "))" RUNS_OF_SERIES
        " AND " HAS_STEM_OF_SERIES " AND position_ns > ?6 AND position_ns <= ?7 AND j.run_id <> ?8",
        SERIES_VALUES(inquiry->series, finding->first.time_ns, finding->changed_ns,
                      finding->first.run_id));
    /* clang-format on */
    if (good_mhz == 0 || bad_mhz == 0 ||
        log((double)good_mhz / fmax((double)bad_mhz, (double)later_mhz)) <
            CLOCK_EXPLAINS_SHARE * log(finding->after / finding->before))
        return false;
    char *host = only_host(inquiry);
    buffer_format(blame, "clock %" PRId64 " MHz%s%s", bad_mhz, host ? " on " : "",
                  host ? host : "");
    free(host);
    return true;
}

#define RAN_ON_HOST(run)                                                                           \
    "EXISTS (SELECT 1 FROM gpu_hours JOIN hosts ON hosts.id = host_id WHERE run_id = " run         \
    " AND host = ?8)"

/* Each of the runs that made the rise was on one host, and the last good run was not. */
static void blame_host(const struct inquiry *inquiry, struct buffer *blame)
{
    const struct finding *finding = inquiry->finding;
    char *host = finding->changed_ns > finding->first.time_ns ? only_host(inquiry) : NULL;
    if (host && !database_integer(inquiry->writer,
                                  "SELECT 1" RUNS_OF_SERIES " AND " HAS_STEM_OF_SERIES
                                  " AND position_ns >= ?6 AND position_ns <= ?7"
                                  " AND (position_ns = ?6) = " RAN_ON_HOST("j.run_id") " LIMIT 1",
                                  SERIES_VALUES(inquiry->series, finding->last_good.time_ns,
                                                finding->changed_ns, host)))
        buffer_format(blame, "host %s", host);
    free(host);
}

struct libraries {
    struct buffer changes, new_versions;
};

static void note_library(void *context, const struct version_change *change)
{
    struct libraries *libraries = context;
    if (strcmp(change->name, "driver") == 0)
        return;
    const char *comma = libraries->changes.length > 0 ? ", " : "";
    buffer_format(&libraries->changes, "%s%s from %s to %s", comma, change->name, change->before,
                  change->after);
    buffer_format(&libraries->new_versions, "%s%s %s", comma, change->name, change->after);
}

void causes_store(struct database *writer, const struct series *series, int64_t regression_id,
                  const struct finding *finding)
{
    struct inquiry inquiry = {.writer = writer, series, finding, regression_id};
    inquiry.old_driver = driver_at(&inquiry, finding->last_good);
    inquiry.new_driver = driver_at(&inquiry, finding->first);
    char *commit = new_commit(&inquiry);
    bool has_new_driver = inquiry.old_driver && inquiry.new_driver &&
                          strcmp(inquiry.old_driver, inquiry.new_driver) != 0;
    struct buffer blame = {0};
    struct libraries libraries = {0};
    query_version_changes(writer, finding->last_good.run_id, finding->first.run_id,
                          series->model_id, note_library, &libraries);
    bool may_be_clock = finding->kind == KIND_TIME
                            ? time_links_store_diff(writer, series, regression_id, finding)
                            : finding->kind == KIND_DURATION;
    bool blames_clock = may_be_clock && blame_clock(&inquiry, &blame);
    bool blames_driver = !blames_clock && has_new_driver && !(commit && clears_driver(&inquiry));
    bool blames_commit =
        !blames_clock && commit &&
        !(blames_driver && (clears_commit(&inquiry) || strikes_others(&inquiry, commit)));
    if (blames_commit)
        buffer_format(&blame, "commit %s%s", commit, blames_driver ? " or " : "");
    if (blames_driver)
        buffer_format(&blame, "driver %s", inquiry.new_driver);
    if (blame.length == 0 && libraries.changes.length > 0)
        buffer_format(&blame, "library %s", buffer_text(&libraries.new_versions));
    if (blame.length == 0 && series->run_id == 0 &&
        (finding->kind == KIND_TIME || finding->kind == KIND_DURATION))
        blame_host(&inquiry, &blame);
    database_require_memory(writer, !blame.failed && !libraries.changes.failed &&
                                        !libraries.new_versions.failed);
    database_change(writer,
                    "UPDATE regressions SET driver_before = ?2, driver_after = ?3,"
                    " library_changes = ?5, blame = coalesce(?4, (SELECT 'run ' || first_run"
                    " FROM regression_details WHERE id = ?1)) WHERE id = ?1",
                    VALUES(regression_id, has_new_driver ? inquiry.old_driver : NULL,
                           has_new_driver ? inquiry.new_driver : NULL, blame.data,
                           libraries.changes.data));
    firing_follow_blame(writer, regression_id);
    buffer_free(&blame);
    buffer_free(&libraries.changes);
    buffer_free(&libraries.new_versions);
    free(commit);
    free(inquiry.old_driver);
    free(inquiry.new_driver);
}
