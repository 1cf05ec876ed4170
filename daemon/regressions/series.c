/* The detector goes on from the latest checkpoint before the change. One checkpoint trails the
 * newest observations, so a new run costs a few steps however long the history is. Others stay at
 * intervals, so late data costs the observations after it and not those before. */
#include "series.h"

#include <stdlib.h>
#include <zstd.h>

#include "detector_state.h"
#include "hash.h"
#include "observations.h"
#include "rules.h"
#include "text.h"
#include "times.h"
#include "verdicts.h"

#define TRAILING_GAP 4 /* observations that are cheaper to replay than to save */
#define LASTING_GAP 64
#define WITHIN_RUN_LIFE_NS DAY_NS

struct replay {
    struct database *writer;
    struct series series;
    int64_t now_ns;
    struct findings accepted;
    struct detector_rules rules;
    int64_t rules_hash;
    int64_t start_ns; /* the checkpoint's time, or 0 */
    int64_t end_ns;   /* of the first observation that is left out */
    int64_t since_checkpoint, since_lasting;
    struct findings findings;
    struct detector *detector;
};

static bool unpack_state(struct replay *replay, struct unpacking state)
{
    void *packed = malloc(DETECTOR_STATE_MAX_BYTES);
    if (!database_require_memory(replay->writer, packed))
        return false;
    size_t length = ZSTD_decompress(packed, DETECTOR_STATE_MAX_BYTES, state.at, state.left);
    bool is_sound = !ZSTD_isError(length) &&
                    detector_load(replay->detector, replay->rules.is_workload, packed, length);
    free(packed);
    return is_sound;
}

/* The latest up to `time_ns`. Other thresholds, or other rules of detection, void all but the
 * floor's, which nothing can replace. */
static void load_checkpoint(struct replay *replay, int64_t time_ns)
{
    const struct sql_value *values =
        VALUES(replay->series.id, time_ns, replay->rules_hash, replay->series.floor_ns,
               DETECTOR_VERSION, DETECTOR_STATE_FORMAT);
    for (struct rows *row;
         (row = database_row(
              replay->writer,
              "SELECT id, time_ns, since_lasting,"
              " format = ?6 AND (time_ns = ?4 OR (version = ?5 AND rules_hash = ?3)), state"
              " FROM checkpoints WHERE series_id = ?1 AND time_ns <= ?2"
              " ORDER BY time_ns DESC LIMIT 1",
              values));) {
        if (column_integer(row, 3) && unpack_state(replay, column_bytes(row, 4))) {
            replay->start_ns = column_integer(row, 1);
            replay->since_lasting = column_integer(row, 2);
            rows_end(row);
            return;
        }
        int64_t id = column_integer(row, 0);
        rows_end(row);
        database_change(replay->writer, "DELETE FROM checkpoints WHERE id = ?1", VALUES(id));
    }
    detector_reset(replay->detector, replay->rules.is_workload);
}

static void write_checkpoint(struct replay *replay, int64_t time_ns)
{
    unsigned char bytes[DETECTOR_STATE_MAX_BYTES];
    struct buffer packed = {.data = (char *)bytes};
    packed.length = detector_save(replay->detector, replay->rules.is_workload, bytes);
    size_t room = ZSTD_compressBound(packed.length);
    struct buffer state = {.data = malloc(room)};
    if (state.data)
        state.length = ZSTD_compress(state.data, room, packed.data, packed.length, 1);
    if (packed.failed || !state.data || ZSTD_isError(state.length))
        database_fail(replay->writer, "out of memory");
    database_change(replay->writer,
                    "INSERT INTO checkpoints (series_id, time_ns, version, rules_hash, "
                    "since_lasting, expires_ns,"
                    " state, format) VALUES (?1, ?2, ?3, ?4, ?5, nullif(?6, 0), ?7, ?8) ON "
                    "CONFLICT (series_id, time_ns)"
                    " DO UPDATE SET (version, rules_hash, since_lasting, expires_ns, state, format)"
                    " = (?3, ?4, ?5, nullif(?6, 0), ?7, ?8)",
                    VALUES(replay->series.id, time_ns, DETECTOR_VERSION, replay->rules_hash,
                           replay->since_lasting,
                           replay->series.run_id ? replay->now_ns + WITHIN_RUN_LIFE_NS : 0,
                           unpacking_of(&state), DETECTOR_STATE_FORMAT));
    free(state.data);
}

static void advance_checkpoint(struct replay *replay, int64_t time_ns)
{
    replay->since_checkpoint = 0;
    if (replay->since_lasting >= LASTING_GAP)
        replay->since_lasting = 0;
    database_change(replay->writer,
                    "DELETE FROM checkpoints WHERE series_id = ?1 AND time_ns >= ?2"
                    " AND since_lasting > 0",
                    VALUES(replay->series.id, replay->start_ns));
    write_checkpoint(replay, time_ns);
}

/* Each row is an observation: its run, its time, and its first and last hour. */
static struct rows *list_observations(const struct replay *replay)
{
    const struct series *series = &replay->series;
    const char *sql =
        "SELECT id, first_ns, first_ns / ?5, 0 FROM baseline_runs"
        " WHERE workload = ?4 AND team = ?6 AND first_ns >= ?1 ORDER BY first_ns, run";
    if (series->run_id)
        sql = "SELECT DISTINCT ?3, hour * ?5, hour, greatest(hour, first_hour + 1)"
              " FROM kernel_spans AS span CROSS JOIN baseline_runs CROSS JOIN evidence AS e"
              " WHERE (span.run_id, span.kernel_id) = (?3, ?2) AND id = ?3 AND (e.run_id, "
              "e.kernel_id) = (?3, ?2)"
              " AND hour >= ?1 / ?5 AND hour <> first_hour + 1 ORDER BY hour";
    else if (series->kernel_id)
        sql = "SELECT run_id, run_ns, first_hour, NULL"
              " FROM kernel_spans CROSS JOIN baseline_runs"
              " WHERE id = run_id AND kernel_id = ?2 AND team = ?6 AND run_ns >= ?1 ORDER BY "
              "run_ns, run";
    return database_query(replay->writer, sql,
                          VALUES(replay->start_ns, series->kernel_id, series->run_id,
                                 series->workload, HOUR_NS, series->team));
}

/* A checkpoint cannot part observations of the same time. */
static bool wants_checkpoint(const struct replay *replay, int64_t previous_ns, int64_t time_ns)
{
    bool is_first_stale =
        previous_ns < replay->series.stale_ns && time_ns >= replay->series.stale_ns;
    return time_ns > previous_ns && (replay->since_lasting >= LASTING_GAP ||
                                     (is_first_stale && replay->since_checkpoint >= TRAILING_GAP));
}

static void run_detector(struct replay *replay)
{
    const struct series *series = &replay->series;
    struct evidence_list list = {0};
    int64_t previous_ns = replay->start_ns;
    struct rows *rows = list_observations(replay);
    while (rows_next(rows)) {
        struct place place = {.run_id = column_integer(rows, 0),
                              .time_ns = column_integer(rows, 1),
                              .hour = column_integer(rows, 2)};
        if (place.time_ns >= replay->end_ns)
            break;
        if (replay->end_ns == INT64_MAX && wants_checkpoint(replay, previous_ns, place.time_ns))
            advance_checkpoint(replay, place.time_ns);
        if (series->kernel_id)
            observations_of_kernel(replay->writer, place.run_id, series->kernel_id, place.hour,
                                   series->run_id ? column_integer(rows, 3) : place.hour + 1,
                                   &list);
        else
            observations_of_workload(replay->writer, place.run_id, series->gpu_model, &list);
        detector_step(replay->detector, &replay->rules,
                      &(struct observation){place, list.items, list.count}, &replay->findings);
        previous_ns = place.time_ns;
        replay->since_checkpoint++;
        replay->since_lasting++;
    }
    rows_end(rows);
    free(list.items);
}

/* Fills in a replay that has only its writer, times and detector. Its texts are for end_replay to
 * free. */
static bool begin_replay(struct replay *replay, int64_t id)
{
    struct database *writer = replay->writer;
    struct rows *row = database_row(writer,
                                    "SELECT kernel_id, run_id, stale_ns, floor_ns,"
                                    " workload, gpu_model, team FROM series WHERE id = ?1",
                                    VALUES(id));
    if (!row)
        return false;
    struct series *series = &replay->series;
    *series = (struct series){.id = id,
                              .kernel_id = column_integer(row, 0),
                              .run_id = column_integer(row, 1),
                              .stale_ns = column_integer(row, 2),
                              .floor_ns = column_integer(row, 3),
                              .workload = column_copy(writer, row, 4),
                              .gpu_model = column_copy(writer, row, 5)};
    text_copy(series->team, sizeof series->team, column_text(row, 6) ? column_text(row, 6) : "");
    rows_end(row);
    replay->accepted = verdicts_accepted(writer, series);
    replay->rules = (struct detector_rules){.is_workload = series->kernel_id == 0,
                                            .thresholds = default_thresholds,
                                            .accepted = &replay->accepted};
    rules_apply(writer, series->team, series->workload, series->kernel_id,
                &replay->rules.thresholds);
    const double *thresholds = replay->rules.thresholds.of;
    replay->rules_hash =
        (int64_t)(series->kernel_id
                      ? hash_bytes(HASH_START, thresholds, KIND_WORKLOAD * sizeof(double))
                      : hash_bytes(HASH_START, &thresholds[KIND_WORKLOAD], sizeof(double)));
    return true;
}

static void end_replay(struct replay *replay)
{
    if (replay->findings.failed || replay->accepted.failed)
        database_fail(replay->writer, "out of memory");
    free(replay->findings.items);
    free(replay->accepted.items);
    free(replay->series.workload);
    free(replay->series.gpu_model);
}

void series_judge(struct database *writer, int64_t id, int64_t now_ns)
{
    struct detector detector;
    struct replay replay = {
        .writer = writer, .now_ns = now_ns, .end_ns = INT64_MAX, .detector = &detector};
    struct series *series = &replay.series;
    if (!begin_replay(&replay, id))
        return;
    if (series->stale_ns < series->floor_ns)
        series->stale_ns = series->floor_ns;
    const struct sql_value *values = VALUES(id, series->stale_ns, series->kernel_id, INT64_MAX);
    database_change(writer, "DELETE FROM checkpoints WHERE series_id = ?1 AND time_ns > ?2",
                    values);
    load_checkpoint(&replay, series->stale_ns);
    run_detector(&replay);
    detector_list_standing(replay.detector, &replay.rules, &replay.findings);
    verdicts_store(writer, series, replay.start_ns, &replay.findings, now_ns);
    database_change(writer, "UPDATE series SET stale_ns = NULL WHERE id = ?1", values);
    if (series->run_id == 0)
        database_change(writer,
                        "UPDATE series SET stale_ns = coalesce(stale_ns, ?4)"
                        " WHERE kernel_id = ?3 AND awaits_ns >= ?2",
                        values);
    end_replay(&replay);
}

void series_raise_floor(struct database *writer, int64_t id, int64_t floor_ns, int64_t now_ns)
{
    const struct sql_value *values = VALUES(id, floor_ns);
    if (!database_integer(writer, "SELECT floor_ns < ?2 FROM series WHERE id = ?1", values))
        return;
    if (database_integer(writer, "SELECT stale_ns < ?2 FROM series WHERE id = ?1", values))
        series_judge(writer, id, now_ns);
    struct detector detector;
    struct replay replay = {
        .writer = writer, .now_ns = now_ns, .end_ns = floor_ns, .detector = &detector};
    if (!begin_replay(&replay, id))
        return;
    load_checkpoint(&replay, floor_ns);
    run_detector(&replay);
    replay.since_lasting = 0;
    write_checkpoint(&replay, floor_ns);
    database_change(writer, "DELETE FROM checkpoints WHERE series_id = ?1 AND time_ns < ?2",
                    values);
    database_change(writer, "UPDATE series SET floor_ns = ?2 WHERE id = ?1", values);
    end_replay(&replay);
}
