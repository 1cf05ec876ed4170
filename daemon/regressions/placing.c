#include "placing.h"

#include <stdlib.h>

#include "hash.h"
#include "stale_series.h"
#include "stored_traits.h"

/* A long run speaks for its code at once if it follows another long one with other code, as a
 * service's releases do. Any other may be on a slow node, and has to last this long. */
#define HOURS_OF_OPENING 2
#define HOURS_OF_PROOF 48

#define VARIED_MEMORY 32 /* runs; a short one may not show that its input varies */

#define OF_LANE                                                                                    \
    " FROM judged_runs AS j CROSS JOIN runs WHERE runs.id = j.run_id AND j.workload_id = ?1"       \
    " AND team = ?2"
#define BEFORE_RUN                                                                                 \
    " AND +lane = ?3 AND (+time_ns, run) < (?4, (SELECT run FROM runs WHERE id = ?5))"
#define PLACED_COLUMNS                                                                             \
    "SELECT run_id, time_ns, start_hour, is_long, j.commit_ns, position_ns, later_hour,"           \
    " input_varies, code, configuration, traits, run"

struct placed_run {
    int64_t id, time_ns, start_hour, is_long, commit_ns;
    int64_t position_ns, later_hour, input_varies;
    int64_t name_hash;
    bool has_traits;
};

/* In the order of time. */
struct placing {
    struct database *writer;
    struct lane lane;
    struct placed_run *runs;
    struct run_traits *traits;
    size_t count, run_capacity, traits_capacity;
};

static void load_runs(struct placing *placing, const char *sql, int64_t from_ns)
{
    struct lane lane = placing->lane;
    struct rows *row = database_query(placing->writer, sql,
                                      VALUES(lane.workload_id, lane.team, lane.id, from_ns,
                                             CONFIGURATION_MEMORY + CONFIGURATION_LOOK_AHEAD));
    while (rows_next(row) &&
           database_require_memory(
               placing->writer,
               ARRAY_RESERVE(placing->runs, placing->run_capacity, placing->count + 1) &&
                   ARRAY_RESERVE(placing->traits, placing->traits_capacity, placing->count + 1))) {
        struct run_traits *traits = &placing->traits[placing->count];
        traits->code = column_integer(row, 8);
        traits->configuration = column_integer(row, 9);
        placing->runs[placing->count++] = (struct placed_run){
            column_integer(row, 0),
            column_integer(row, 1),
            column_integer(row, 2),
            column_integer(row, 3),
            column_integer(row, 4),
            column_integer(row, 5),
            column_integer(row, 6),
            column_integer(row, 7),
            (int64_t)hash_text(HASH_START, column_text(row, 11)),
            stored_traits_unpack(column_bytes(row, 10), traits),
        };
    }
}

/* A rerun goes with its commit's other runs, and a commit that git dates before ones that have run
 * goes before the first of those. */
static int64_t find_position(const struct placing *placing, size_t at)
{
    const struct placed_run *run = &placing->runs[at];
    int64_t code = placing->traits[at].code;
    if (code == 0 ||
        (at > 0 && placing->traits[at - 1].code == code && run[-1].position_ns == run[-1].time_ns))
        return run->time_ns;
    const struct sql_value *values =
        VALUES(placing->lane.workload_id, placing->lane.team, placing->lane.id, run->time_ns,
               run->id, code, run->commit_ns);
    int64_t position_ns = database_integer(placing->writer,
                                           "SELECT position_ns" OF_LANE BEFORE_RUN
                                           " AND code = ?6 ORDER BY position_ns DESC LIMIT 1",
                                           values);
    if (position_ns > 0)
        return database_integer(
                   placing->writer,
                   "SELECT 1" OF_LANE " AND lane = ?3 AND time_ns > ?4"
                   " AND time_ns <= ?5 AND position_ns = time_ns AND code NOT IN (0, ?6)"
                   " AND (time_ns, run) < (?5, (SELECT run FROM runs WHERE id = ?7))"
                   " LIMIT 1",
                   VALUES(placing->lane.workload_id, placing->lane.team, placing->lane.id,
                          position_ns, run->time_ns, code, run->id))
                   ? position_ns
                   : run->time_ns;
    if (run->commit_ns > 0)
        position_ns = database_integer(placing->writer,
                                       "SELECT min(position_ns)" OF_LANE BEFORE_RUN
                                       " AND j.commit_ns > ?7 AND position_ns = time_ns",
                                       values);
    return position_ns > 0 ? position_ns - 1 : run->time_ns;
}

static void place_run(struct placing *placing, size_t at, bool has_moved)
{
    struct placed_run *run = &placing->runs[at], old = *run;
    struct run_traits *traits = &placing->traits[at];
    const struct run_traits *before = configuration_find(placing->traits, placing->count, at);
    int64_t old_configuration = traits->configuration;
    if (before)
        traits->configuration = before->configuration;
    else if (at > 0)
        traits->configuration = (int64_t)hash_mix((uint64_t)(placing->lane.id ^ run->name_hash));
    else if (has_moved)
        traits->configuration = placing->lane.id;
    bool is_release = before && placing->runs[before - placing->traits].is_long &&
                      (traits->code == 0 || traits->code != before->code);
    run->later_hour = run->start_hour + (is_release ? 1
                                         : before   ? HOURS_OF_PROOF
                                                    : HOURS_OF_OPENING);
    run->input_varies = false;
    for (size_t back = 0; back <= at && back <= VARIED_MEMORY; back++)
        run->input_varies |= (traits - back)->configuration == traits->configuration &&
                             traits_input_varies(traits - back);
    if (has_moved)
        run->position_ns = find_position(placing, at);
    if (traits->configuration == old_configuration && run->position_ns == old.position_ns &&
        run->later_hour == old.later_hour && run->input_varies == old.input_varies)
        return;
    if (old.position_ns >= 0)
        stale_series_of_run(placing->writer, run->id);
    database_send(placing->writer,
                  "UPDATE judged_runs SET configuration = ?2, position_ns = ?3, later_hour = ?4,"
                  " input_varies = ?5 WHERE run_id = ?1",
                  VALUES(run->id, traits->configuration, run->position_ns, run->later_hour,
                         run->input_varies));
    stale_series_of_run(placing->writer, run->id);
}

/* Later runs may show that a label of earlier ones is a setting. */
static size_t first_to_place(const struct placing *placing, size_t first_changed)
{
    size_t first =
        first_changed > CONFIGURATION_LOOK_AHEAD ? first_changed - CONFIGURATION_LOOK_AHEAD : 0;
    size_t seen = first > CONFIGURATION_LOOK_BACK ? first - CONFIGURATION_LOOK_BACK : 0;
    while (seen < placing->count && placing->traits[seen].label_count == 0)
        seen++;
    return seen < placing->count ? first : first_changed;
}

void placing_renew(struct database *writer, struct lane lane, int64_t from_ns)
{
    struct placing placing = {.writer = writer, lane};
    load_runs(&placing,
              "SELECT * FROM (" PLACED_COLUMNS OF_LANE " AND lane = ?3 AND time_ns < ?4"
              " ORDER BY time_ns DESC, run DESC LIMIT ?5) AS latest ORDER BY time_ns, run",
              from_ns);
    size_t first_changed = placing.count;
    load_runs(&placing,
              PLACED_COLUMNS OF_LANE " AND lane = ?3 AND time_ns >= ?4 ORDER BY time_ns, run",
              from_ns);
    for (size_t i = 0; placing.count > 1 && i < placing.count; i++)
        if (!placing.runs[i].has_traits)
            stored_traits_renew(writer, placing.runs[i].id, &placing.traits[i]);
    for (size_t i = first_to_place(&placing, first_changed); i < placing.count; i++)
        place_run(&placing, i, i >= first_changed);
    free(placing.runs);
    free(placing.traits);
}
