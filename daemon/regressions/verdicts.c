/* A regression keeps its id, its acceptance and its alert when late data merely shows that it
 * began in another run. */
#include "verdicts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "firing.h"
#include "hash.h"
#include "times.h"

/* A run that has been silent for this long before another starts has ended. */
#define RUN_END_NS (10 * MINUTE_NS)

struct known {
    int64_t id, began_ns;
    struct finding stored;         /* its kind, first place and levels */
    const struct finding *finding; /* NULL until one is matched with it */
    bool is_withdrawn;
};

struct review {
    struct database *writer;
    const struct series *series;
    int64_t start_ns, now_ns;
    struct known *known;
    size_t known_count, known_capacity;
};

/* From the columns kind, first_run_id, first_hour and a level. */
static struct finding finding_in(struct rows *row)
{
    struct finding finding = {
        .first = {.run_id = column_integer(row, 1), .hour = column_integer(row, 2)},
        .after = column_real(row, 3)};
    const char *kind = column_text(row, 0);
    while (kind && finding.kind + 1 < KIND_COUNT &&
           strcmp(kind, regression_kind_names[finding.kind]) != 0)
        finding.kind++;
    return finding;
}

struct findings verdicts_accepted(struct database *writer, const struct series *series)
{
    struct findings accepted = {0};
    struct rows *rows =
        database_query(writer,
                       "SELECT kind, first_run_id, first_hour, accepted_level FROM regressions"
                       " WHERE series_id = ?1 AND state = 'accepted'",
                       VALUES(series->id));
    while (rows_next(rows)) {
        struct finding finding = finding_in(rows);
        findings_add(&accepted, &finding);
    }
    return accepted;
}

static void add_known(struct review *review, struct known known)
{
    if (ARRAY_RESERVE(review->known, review->known_capacity, review->known_count + 1))
        review->known[review->known_count++] = known;
    else
        database_fail(review->writer, "out of memory");
}

static void load_known(struct review *review)
{
    struct rows *rows = database_query(
        review->writer,
        "SELECT kind, first_run_id, first_hour, level_after, id, state = 'withdrawn', began_ns"
        " FROM regressions WHERE series_id = ?1 AND (ended_ns ISNULL OR ended_ns >= ?2)"
        " ORDER BY state = 'withdrawn', began_ns",
        VALUES(review->series->id, review->start_ns));
    while (rows_next(rows))
        add_known(review, (struct known){.id = column_integer(rows, 4),
                                         .began_ns = column_integer(rows, 6),
                                         .stored = finding_in(rows),
                                         .is_withdrawn = column_integer(rows, 5)});
}

/* The ways in which a finding may be a known regression, the best first. */
enum likeness {
    SAME_START_AND_LEVEL,
    SAME_START,
    SAME_LEVEL,
    WITHDRAWN_FROM_THERE,
    LIKENESS_COUNT
};

static bool is_like(const struct review *review, const struct known *known,
                    const struct finding *finding, enum likeness likeness)
{
    const struct finding *stored = &known->stored;
    if (known->finding || stored->kind != finding->kind ||
        known->is_withdrawn != (likeness == WITHDRAWN_FROM_THERE))
        return false;
    bool has_level = fabs(stored->after - finding->after) < (finding->after - finding->before) / 2;
    bool has_start = stored->first.run_id == finding->first.run_id &&
                     (review->series->run_id == 0 || stored->first.hour == finding->first.hour);
    return (has_start || likeness == SAME_LEVEL) &&
           (has_level || likeness == SAME_START || likeness == WITHDRAWN_FROM_THERE);
}

static bool is_matched(const struct review *review, const struct finding *finding)
{
    for (size_t i = 0; i < review->known_count; i++)
        if (review->known[i].finding == finding)
            return true;
    return false;
}

static void match_findings(struct review *review, const struct findings *findings)
{
    for (enum likeness likeness = 0; likeness <= LIKENESS_COUNT; likeness++) {
        for (size_t i = 0; i < findings->count; i++) {
            const struct finding *finding = &findings->items[i];
            if (is_matched(review, finding))
                continue;
            size_t at = likeness < LIKENESS_COUNT ? 0 : review->known_count;
            while (at < review->known_count &&
                   !is_like(review, &review->known[at], finding, likeness))
                at++;
            if (at < review->known_count)
                review->known[at].finding = finding;
            else if (likeness == LIKENESS_COUNT)
                add_known(review, (struct known){.id = (int64_t)(hash_random() >> 1 | 1),
                                                 .finding = finding});
        }
    }
}

/* The workload's GPU time, and the kernel's, in the first bad hour and the next. */
static void store_stake(const struct review *review, const struct known *known)
{
    const struct finding *finding = known->finding;
    database_change(review->writer,
                    "UPDATE regressions SET (seconds_at_stake, share_at_stake) ="
                    " (SELECT own_ns * ?6 / 1e9, own_ns * ?6 / all_ns FROM"
                    "  (SELECT sum(CASE WHEN ?4 IN (0, seen.kernel_id) THEN gpu_ns END) AS own_ns, "
                    "sum(gpu_ns) AS all_ns"
                    "   FROM kernel_runs AS seen CROSS JOIN kernels CROSS JOIN evidence AS e"
                    "   WHERE seen.run_id = ?2 AND kernels.id = seen.kernel_id AND gpu_model = ?5"
                    "   AND e.run_id = ?2 AND e.kernel_id = seen.kernel_id AND hour BETWEEN ?3 AND "
                    "?3 + 1) AS sums"
                    "  WHERE own_ns > 0)"
                    " WHERE id = ?1",
                    VALUES(known->id, finding->first.run_id, finding->first.hour,
                           review->series->kernel_id, review->series->gpu_model, finding->cost));
}

/* The caller frees it. Where ranks differ, the one that most of them have. */
static char *driver_at(const struct review *review, struct place place)
{
    struct rows *row = database_row(
        review->writer,
        "SELECT driver FROM gpu_hours CROSS JOIN drivers WHERE run_id = ?1 AND hour = ?2"
        " AND drivers.id = driver_id AND model_id = (SELECT id FROM gpu_models WHERE gpu_model = "
        "?3)"
        " GROUP BY driver ORDER BY count(*) DESC, driver LIMIT 1",
        VALUES(place.run_id, place.hour, review->series->gpu_model));
    char *driver = row ? column_copy(review->writer, row, 0) : NULL;
    rows_end(row);
    return driver;
}

static double stored_level(const struct finding *finding, double level)
{
    return finding->kind == KIND_DURATION ? round(level) : level;
}

static void store_details(const struct review *review, const struct known *known)
{
    const struct finding *finding = known->finding;
    if (known->stored.first.run_id != 0 && finding->last_good.time_ns < review->series->floor_ns) {
        /* Its runs have expired, and with them the means to say more than this. */
        database_change(review->writer, "UPDATE regressions SET level_after = ?2 WHERE id = ?1",
                        VALUES(known->id, stored_level(finding, finding->after)));
        if (finding->first.time_ns < review->series->floor_ns ||
            finding->first.run_id == known->stored.first.run_id)
            return;
    }
    char *before = driver_at(review, finding->last_good),
         *after = driver_at(review, finding->first);
    bool has_new_driver = before && after && strcmp(before, after) != 0;
    database_change(
        review->writer,
        "INSERT INTO regressions (id, series_id, kind, state, opened_ns, first_run_id, first_hour,"
        " began_ns, last_good_run_id, level_before, level_after, confidence, like_for_like,"
        " counts_all_traffic, is_gradual, driver_before, driver_after)"
        " VALUES (?1, ?2, ?3, 'open', ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)"
        " ON CONFLICT (id) DO UPDATE SET first_run_id = ?5, first_hour = ?6, began_ns = ?7,"
        " last_good_run_id = ?8, level_before = ?9, level_after = ?10, confidence = ?11,"
        " like_for_like = ?12, counts_all_traffic = ?13, is_gradual = ?14, driver_before = ?15,"
        " driver_after = ?16",
        VALUES(known->id, review->series->id, regression_kind_names[finding->kind], review->now_ns,
               finding->first.run_id, finding->first.hour, finding->first.time_ns,
               finding->last_good.run_id, stored_level(finding, finding->before),
               stored_level(finding, finding->after), finding->confidence, finding->like_for_like,
               finding->counts_all_traffic, finding->is_gradual, has_new_driver ? before : NULL,
               has_new_driver ? after : NULL));
    free(before);
    free(after);
    store_stake(review, known);
}

/* A change that was accepted during one run stays accepted when the next run starts with it. */
static void inherit_acceptance(const struct review *review, const struct known *known)
{
    database_change(review->writer,
                    "UPDATE regressions SET accepted_level = level_after WHERE id = ?1"
                    " AND accepted_level ISNULL AND EXISTS (SELECT 1 FROM series"
                    "  CROSS JOIN regressions AS earlier WHERE earlier.series_id = series.id"
                    "  AND kernel_id = ?2 AND run_id = regressions.last_good_run_id"
                    "  AND earlier.kind = regressions.kind AND earlier.state = 'accepted' AND"
                    "  regressions.level_after - earlier.accepted_level"
                    "  < (earlier.accepted_level - earlier.level_before) / 10)",
                    VALUES(known->id, review->series->kernel_id));
}

/* A change within a run ends with that run. Whether it lasts is for the series of runs to say. */
static int64_t find_successor(const struct review *review)
{
    const struct series *series = review->series;
    struct rows *row = database_row(
        review->writer,
        "SELECT run_id, run_ns FROM kernel_runs CROSS JOIN baseline_runs WHERE id = run_id"
        " AND kernel_id = ?1 AND run_ns > (SELECT last_ns + ?3 FROM runs WHERE id = ?2)"
        " AND team = ?4 ORDER BY run_ns, run LIMIT 1",
        VALUES(series->kernel_id, series->run_id, RUN_END_NS, series->team));
    int64_t run_id = row ? column_integer(row, 0) : 0;
    int64_t time_ns = row ? column_integer(row, 1) : INT64_MAX;
    rows_end(row);
    database_change(review->writer, "UPDATE series SET awaits_ns = ?2 WHERE id = ?1",
                    VALUES(series->id, time_ns));
    return run_id;
}

static void confirm(const struct review *review, const struct known *known)
{
    const struct finding *finding = known->finding;
    bool is_settled = finding->changed_ns < review->start_ns && !known->is_withdrawn &&
                      finding->first.run_id == known->stored.first.run_id &&
                      stored_level(finding, finding->after) == known->stored.after;
    if (!is_settled)
        store_details(review, known);
    if (!is_settled && review->series->run_id == 0)
        inherit_acceptance(review, known);
    bool lasts_to_run_end = review->series->run_id != 0 && finding->ended_ns < 0;
    int64_t resolved = lasts_to_run_end ? find_successor(review) : finding->resolved.run_id;
    database_change(review->writer,
                    "UPDATE regressions SET resolved_run_id = nullif(?2, 0),"
                    " ended_ns = nullif(?3, -1), state = CASE WHEN accepted_level NOTNULL"
                    " THEN 'accepted' WHEN ?2 <> 0 THEN 'resolved' ELSE 'open' END WHERE id = ?1",
                    VALUES(known->id, resolved, finding->ended_ns));
}

void verdicts_store(struct database *writer, const struct series *series, int64_t start_ns,
                    const struct findings *findings, int64_t now_ns)
{
    struct review review = {
        .writer = writer, .series = series, .start_ns = start_ns, .now_ns = now_ns};
    load_known(&review);
    if (series->run_id != 0 && review.known_count > 0)
        database_change(writer, "UPDATE series SET awaits_ns = NULL WHERE id = ?1",
                        VALUES(series->id));
    match_findings(&review, findings);
    /* Without the state that stands for the expired runs, nothing disproves what began in them. */
    bool has_lost_floor = start_ns < series->floor_ns;
    for (size_t i = 0; i < review.known_count; i++) {
        const struct known *known = &review.known[i];
        if (known->finding)
            confirm(&review, known);
        else if (known->is_withdrawn || (has_lost_floor && known->began_ns < series->floor_ns))
            continue;
        else
            database_change(writer,
                            "UPDATE regressions SET state = 'withdrawn', resolved_run_id = NULL"
                            " WHERE id = ?1",
                            VALUES(known->id));
        firing_update(writer, known->id, now_ns);
    }
    free(review.known);
}
