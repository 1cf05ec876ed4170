/* The detector goes on from the latest checkpoint before the change. One checkpoint trails the
 * newest observations, so a new run costs a few steps however long the history is. Others stay at
 * intervals, so late data costs the observations after it and not those before. */
#include "series.h"

#include <stdlib.h>

#include "checkpoints.h"
#include "firing.h"
#include "hash.h"
#include "history.h"
#include "observations.h"
#include "rules.h"
#include "stale_series.h"
#include "text.h"
#include "time_links.h"
#include "times.h"
#include "verdicts.h"

#define TRAILING_GAP 4                 /* observations that are cheaper to replay than to save */
#define ITEMS_LIKE_AN_OBSERVATION 1000 /* a larger one counts as several in that gap */
#define LASTING_GAP 64
#define WITHIN_RUN_LIFE_NS DAY_NS

struct replay {
    struct database *writer;
    struct series series;
    int64_t now_ns;
    struct findings accepted;
    struct kernel_rule *kernel_rules;
    struct detector_rules rules;
    struct checkpoint start;
    int64_t end_ns; /* of the first observation that is left out */
    int64_t since_checkpoint, since_lasting;
    struct findings findings;
    struct detector detector;
    struct evidence_list items;
};

static bool is_of_kernels(const struct series *series)
{
    return series->stem_id % 2 == 1;
}

static void save_checkpoint(struct replay *replay, int64_t time_ns)
{
    struct checkpoint checkpoint = replay->start;
    checkpoint.time_ns = time_ns;
    checkpoint.since_lasting = replay->since_lasting;
    checkpoint.expires_ns = replay->series.run_id ? replay->now_ns + WITHIN_RUN_LIFE_NS : 0;
    checkpoints_save(replay->writer, &checkpoint, &replay->detector);
}

static void advance_checkpoint(struct replay *replay, int64_t time_ns)
{
    replay->since_checkpoint = 0;
    if (replay->since_lasting >= LASTING_GAP)
        replay->since_lasting = 0;
    database_send(replay->writer,
                  "DELETE FROM checkpoints WHERE series_id = ?1 AND time_ns >= ?2"
                  " AND since_lasting > 0",
                  VALUES(replay->series.id, replay->start.time_ns));
    save_checkpoint(replay, time_ns);
}

/* Each row is an observation: its run, time and hour, and the run's code and whether its input
 * varies. Then comes the hour from which it has more, or within a run the span's first hour. */
static struct rows *list_observations(const struct replay *replay)
{
    const struct series *series = &replay->series;
    int64_t from_ns = replay->start.time_ns;
    if (series->run_id)
        return database_query(
            replay->writer,
            "SELECT ?1, hour * ?3, hour, code, input_varies,"
            " CASE WHEN hour = start_hour THEN 0 ELSE hour END"
            " FROM judged_runs AS j CROSS JOIN run_hours AS h WHERE j.run_id = ?1 AND h.run_id = ?1"
            " AND hour >= ?2 / ?3 AND (hour = start_hour OR hour > start_hour + 1) ORDER BY h.hour",
            VALUES(series->run_id, from_ns, HOUR_NS));
    return database_query(replay->writer,
                          "SELECT j.run_id, position_ns, start_hour, code, input_varies,"
                          " CASE WHEN last_hour >= later_hour THEN later_hour END" RUNS_OF_SERIES
                          " AND position_ns >= ?6 AND position_ns < ?7 AND " HAS_STEM_OF_SERIES
                          " ORDER BY position_ns, j.commit_ns, time_ns, run",
                          SERIES_VALUES(series,
                                        from_ns > series->first_ns ? from_ns : series->first_ns,
                                        replay->end_ns));
}

/* A server's pace is that of its requests. */
static void observe_time(struct replay *replay, const struct observation *observation)
{
    struct detector *detector = &replay->detector;
    if (observation->input_varies ||
        !database_require_memory(
            replay->writer, detector->time || (detector->time = calloc(1, sizeof *detector->time))))
        return;
    struct time_link link = {0};
    if (detector->time->last.run_id != 0)
        link = time_links_find(replay->writer, replay->series.model_id, detector->time->last.run_id,
                               observation->place.run_id);
    time_track_step(detector->time, replay->rules.thresholds.of[KIND_TIME], observation->place,
                    &link, &replay->findings);
}

static void observe(struct replay *replay, struct observation observation, struct span span)
{
    const struct series *series = &replay->series;
    replay->since_checkpoint++;
    replay->since_lasting++;
    if (series->stem_id == SERIES_OF_TIME) {
        observe_time(replay, &observation);
        return;
    }
    if (series->stem_id)
        observations_of_stem(replay->writer, observation.place.run_id, series->stem_id, span,
                             &replay->items);
    else
        observations_of_workload(replay->writer, observation.place.run_id, series->model_id,
                                 &replay->items);
    replay->since_checkpoint += (int64_t)replay->items.count / ITEMS_LIKE_AN_OBSERVATION;
    observation.items = replay->items.items;
    observation.count = replay->items.count;
    detector_step(&replay->detector, &replay->rules, &observation, &replay->findings);
}

static void observe_later_hours(struct replay *replay, struct observation observation,
                                int64_t from_hour, bool is_brief)
{
    struct rows *rows = database_query(replay->writer,
                                       "SELECT hour FROM run_hours WHERE run_id = ?1 AND hour >= ?2"
                                       " ORDER BY hour LIMIT " LATER_HOURS,
                                       VALUES(observation.place.run_id, from_hour));
    while (rows_next(rows)) {
        int64_t hour = observation.place.hour = column_integer(rows, 0);
        observe(replay, observation, (struct span){SPAN_LATER_HOURS, hour, hour, is_brief});
    }
}

/* A checkpoint cannot part observations of the same time. */
static bool wants_checkpoint(const struct replay *replay, int64_t previous_ns, int64_t time_ns)
{
    bool is_first_stale =
        previous_ns < replay->series.stale_ns && time_ns >= replay->series.stale_ns;
    return time_ns > previous_ns && replay->end_ns == INT64_MAX &&
           (replay->since_lasting >= LASTING_GAP ||
            (is_first_stale && replay->since_checkpoint >= TRAILING_GAP));
}

static void run_detector(struct replay *replay)
{
    int64_t previous_ns = replay->start.time_ns;
    for (struct rows *rows = list_observations(replay); rows_next(rows);) {
        struct observation observation = {
            {column_integer(rows, 0), column_integer(rows, 2), column_integer(rows, 1)},
            .code = column_integer(rows, 3),
            .input_varies = column_integer(rows, 4)};
        int64_t hour = column_integer(rows, 5);
        if (wants_checkpoint(replay, previous_ns, observation.place.time_ns))
            advance_checkpoint(replay, observation.place.time_ns);
        previous_ns = observation.place.time_ns;
        if (replay->series.run_id) {
            observation.code = replay->series.run_id; /* it stays, whatever it is */
            observe(
                replay, observation,
                (struct span){SPAN_HOURS, hour, hour ? hour : observation.place.hour + 1, false});
            continue;
        }
        bool is_brief = hour == observation.place.hour + 1;
        observe(replay, observation, (struct span){.kind = SPAN_OPENINGS, .is_brief = is_brief});
        if (hour != 0 && is_of_kernels(&replay->series))
            observe_later_hours(replay, observation, hour, is_brief);
    }
}

static void load_kernel_rules(struct replay *replay)
{
    const struct series *series = &replay->series;
    size_t count = 0, capacity = 0;
    struct rows *rows = database_query(replay->writer,
                                       "SELECT DISTINCT kernel_id FROM rules WHERE workload = ?1"
                                       " AND kernel_id <> 0 AND team IN ('', ?2) ORDER BY 1",
                                       VALUES(series->workload, series->team));
    while (rows_next(rows)) {
        struct kernel_rule rule = {column_integer(rows, 0), default_thresholds};
        if (history_stem_of(replay->writer, rule.kernel) != series->stem_id ||
            !database_require_memory(replay->writer,
                                     ARRAY_RESERVE(replay->kernel_rules, capacity, count + 1)))
            continue;
        rules_apply(replay->writer, series->team, series->workload, rule.kernel, &rule.thresholds);
        replay->kernel_rules[count++] = rule;
    }
    replay->rules.kernel_rules = replay->kernel_rules;
    replay->rules.kernel_rule_count = count;
}

static int64_t hash_of_rules(const struct series *series, const struct detector_rules *rules)
{
    const double *thresholds = rules->thresholds.of;
    if (!is_of_kernels(series))
        return (int64_t)hash_bytes(HASH_START,
                                   &thresholds[rules->is_workload ? KIND_WORKLOAD : KIND_TIME],
                                   sizeof(double));
    return (int64_t)hash_bytes(hash_bytes(HASH_START, thresholds, KIND_WORKLOAD * sizeof(double)),
                               rules->kernel_rules,
                               rules->kernel_rule_count * sizeof *rules->kernel_rules);
}

/* Fills in a replay that has only its writer and times. The caller calls end_replay. */
static bool begin_replay(struct replay *replay, int64_t id)
{
    struct database *writer = replay->writer;
    struct rows *row = database_row(
        writer,
        "SELECT stem_id, configuration, run_id, first_ns, stale_ns, floor_ns, workload, team,"
        " (SELECT id FROM workloads WHERE workload = series.workload),"
        " (SELECT id FROM gpu_models WHERE gpu_model = series.gpu_model) FROM series WHERE id = ?1",
        VALUES(id));
    if (!row)
        return false;
    struct series *series = &replay->series;
    *series = (struct series){.id = id,
                              .stem_id = column_integer(row, 0),
                              .configuration = column_integer(row, 1),
                              .run_id = column_integer(row, 2),
                              .first_ns = column_integer(row, 3),
                              .stale_ns = column_integer(row, 4),
                              .floor_ns = column_integer(row, 5),
                              .workload = column_copy(writer, row, 6),
                              .workload_id = column_integer(row, 8),
                              .model_id = column_integer(row, 9)};
    text_copy(series->team, sizeof series->team, column_text(row, 7) ? column_text(row, 7) : "");
    rows_end(row);
    replay->accepted = verdicts_accepted(writer, series);
    replay->rules = (struct detector_rules){.is_workload = series->stem_id == 0,
                                            .thresholds = default_thresholds,
                                            .accepted = &replay->accepted,
                                            .is_across_runs = series->run_id == 0};
    rules_apply(writer, series->team, series->workload, 0, &replay->rules.thresholds);
    if (is_of_kernels(series))
        load_kernel_rules(replay);
    replay->start = (struct checkpoint){id, .rules_hash = hash_of_rules(series, &replay->rules)};
    return true;
}

static void load_checkpoint(struct replay *replay, int64_t time_ns)
{
    replay->start.time_ns = time_ns;
    checkpoints_load(replay->writer, &replay->start, replay->series.floor_ns, &replay->detector);
    replay->since_lasting = replay->start.since_lasting;
}

static void end_replay(struct replay *replay)
{
    database_require_memory(replay->writer, !replay->findings.failed && !replay->accepted.failed);
    detector_free(&replay->detector);
    free(replay->findings.items);
    free(replay->accepted.items);
    free(replay->kernel_rules);
    free(replay->items.items);
    free(replay->series.workload);
}

/* Up to two. */
static int64_t count_runs(const struct replay *replay)
{
    return database_integer(replay->writer,
                            "SELECT count(*) FROM (SELECT 1" RUNS_OF_SERIES " AND position_ns >= ?6"
                            " AND " HAS_STEM_OF_SERIES " LIMIT 2) AS some_runs",
                            SERIES_VALUES(&replay->series, replay->series.first_ns));
}

static void store_suspect(const struct replay *replay)
{
    int64_t id = replay->series.id,
            run_id = replay->detector.time ? time_track_suspect(replay->detector.time) : 0;
    int64_t before = database_integer(
        replay->writer, "SELECT suspect_run_id FROM series WHERE id = ?1", VALUES(id));
    if (before == run_id)
        return;
    database_change(replay->writer, "UPDATE series SET suspect_run_id = ?2 WHERE id = ?1",
                    VALUES(id, run_id));
    firing_update_run(replay->writer, before, replay->now_ns);
}

void series_judge(struct database *writer, int64_t id, int64_t now_ns)
{
    struct replay replay = {.writer = writer, .now_ns = now_ns, .end_ns = INT64_MAX};
    struct series *series = &replay.series;
    if (!begin_replay(&replay, id))
        return;
    if (series->stale_ns < series->floor_ns)
        series->stale_ns = series->floor_ns;
    database_send(writer, "DELETE FROM checkpoints WHERE series_id = ?1 AND time_ns > ?2",
                  VALUES(id, series->stale_ns));
    load_checkpoint(&replay, series->stale_ns);
    int64_t runs =
        series->run_id || series->floor_ns || replay.start.time_ns ? 2 : count_runs(&replay);
    if (runs > 1)
        run_detector(&replay);
    detector_list_standing(&replay.detector, &replay.findings);
    int64_t awaits_ns =
        verdicts_store(writer, series, replay.start.time_ns, &replay.findings, now_ns);
    if (series->stem_id == SERIES_OF_TIME)
        store_suspect(&replay);
    database_send(writer,
                  "UPDATE series SET stale_ns = NULL, awaits_ns = nullif(?2, 0) WHERE id = ?1",
                  VALUES(id, awaits_ns));
    if (runs == 0)
        database_send(writer,
                      "DELETE FROM series WHERE id = ?1"
                      " AND NOT EXISTS (SELECT 1 FROM regressions WHERE series_id = ?1)",
                      VALUES(id));
    end_replay(&replay);
}

void series_raise_floor(struct database *writer, int64_t id, int64_t floor_ns, int64_t now_ns)
{
    const struct sql_value *values = VALUES(id, floor_ns);
    if (!database_integer(writer, "SELECT floor_ns < ?2 FROM series WHERE id = ?1", values))
        return;
    if (database_integer(writer, "SELECT stale_ns < ?2 FROM series WHERE id = ?1", values))
        series_judge(writer, id, now_ns);
    struct replay replay = {.writer = writer, .now_ns = now_ns, .end_ns = floor_ns};
    if (!begin_replay(&replay, id))
        return;
    load_checkpoint(&replay, floor_ns);
    run_detector(&replay);
    replay.since_lasting = 0;
    save_checkpoint(&replay, floor_ns);
    database_send(writer, "DELETE FROM checkpoints WHERE series_id = ?1 AND time_ns < ?2", values);
    database_send(writer, "UPDATE series SET floor_ns = ?2 WHERE id = ?1", values);
    end_replay(&replay);
}
