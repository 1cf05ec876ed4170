#include "reassignment.h"

#include <stdlib.h>
#include <string.h>

#include "runs.h"
#include "text.h"
#include "times.h"

#define POLL_NS (200 * MILLISECOND_NS)
#define PASS_GAP_NS MINUTE_NS /* users' groups change without the file */

#define OF_OLD_TEAM " WHERE workload = ?1 AND team = ?2"
#define SERIES_KEY "stem_id, configuration, run_id, workload, gpu_model"

struct candidate {
    const char *workload;
    struct run_owner owner; /* its team is the new one, or empty if there is none */
};

/* The candidates of one workload, which move in one transaction. */
struct move {
    const char *old_team;
    const struct candidate *first, *end;
};

/* Where the workload changes hands as a whole, nothing needs to be judged again. */
static void hand_over_series(struct database *writer, const struct sql_value *values)
{
    database_change(writer, "UPDATE series SET team = ?3" OF_OLD_TEAM, values);
    database_change(writer, "UPDATE changes SET team = ?3" OF_OLD_TEAM " AND regression_id <> 0",
                    values);
}

/* Else each regression goes with its first run, and both teams' series are replayed. */
static void split_series(struct database *writer, const struct sql_value *values)
{
    static const char *const statements[] = {
        "UPDATE series SET team = ?3" OF_OLD_TEAM
        " AND (SELECT team FROM runs WHERE id = run_id) = ?3",
        "INSERT INTO series (" SERIES_KEY ", team, newest_run_id) SELECT " SERIES_KEY ", ?3, 0"
        " FROM series" OF_OLD_TEAM " AND run_id = 0 AND EXISTS (SELECT 1 FROM regressions"
        "  JOIN runs ON runs.id = first_run_id WHERE series_id = series.id AND runs.team = ?3)"
        " ON CONFLICT DO NOTHING",
        "UPDATE regressions SET series_id = (SELECT heir.id FROM series AS heir JOIN series"
        "  USING (" SERIES_KEY ") WHERE series.id = series_id AND heir.team = ?3)"
        " WHERE series_id IN (SELECT id FROM series" OF_OLD_TEAM " AND run_id = 0)"
        " AND (SELECT team FROM runs WHERE id = first_run_id) = ?3",
        "UPDATE changes SET team = ?3" OF_OLD_TEAM
        " AND (SELECT team FROM regression_details WHERE id = regression_id) = ?3",
        "UPDATE series SET stale_ns = 0 WHERE workload = ?1 AND team IN (?2, ?3) AND run_id = 0",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        database_change(writer, statements[i], values);
    struct rows *runs = database_query(
        writer, "SELECT id FROM runs WHERE workload = ?1 AND team IN (?2, ?3)", values);
    while (rows_next(runs))
        runs_note_change(writer, column_integer(runs, 0));
}

static bool is_first_of_its_team(const struct move *move, const struct candidate *candidate)
{
    const struct candidate *each = move->first;
    while (strcmp(each->owner.team, candidate->owner.team) != 0)
        each++;
    return each == candidate && *candidate->owner.team;
}

/* Returns how many runs moved. One stays where the team has a run of its name already. */
static int move_runs(struct database *writer, const struct move *move, const char *team)
{
    int count = 0;
    for (const struct candidate *each = move->first; each < move->end; each++)
        if (strcmp(each->owner.team, team) == 0)
            count += database_change(
                writer,
                "UPDATE runs SET team = ?3" OF_OLD_TEAM
                " AND coalesce(user_name, '') = coalesce(?4, '')"
                " AND coalesce(account, '') = coalesce(?5, '')"
                " AND coalesce(namespace, '') = coalesce(?6, '') AND NOT EXISTS (SELECT 1"
                "  FROM runs AS twin WHERE twin.run = runs.run AND workload = ?1 AND team = ?3)",
                VALUES(each->workload, move->old_team, team, each->owner.user, each->owner.account,
                       each->owner.namespace));
    return count;
}

static void move_workload(struct database *writer, void *context)
{
    const struct move *move = context;
    bool is_split = false;
    for (const struct candidate *each = move->first; each < move->end; each++) {
        const struct sql_value *values = VALUES(each->workload, move->old_team, each->owner.team);
        if (!is_first_of_its_team(move, each) || move_runs(writer, move, each->owner.team) == 0)
            continue;
        is_split |= database_integer(writer,
                                     "SELECT EXISTS (SELECT 1 FROM runs" OF_OLD_TEAM ") OR EXISTS"
                                     " (SELECT 1 FROM series WHERE workload = ?1 AND team = ?3)",
                                     values) != 0;
        if (is_split)
            split_series(writer, values);
        else
            hand_over_series(writer, values);
    }
}

/* The rules and the record, which may be about workloads that have no runs. */
static void hand_over_decisions(struct database *writer, void *values)
{
    database_change(
        writer,
        "INSERT INTO rules (team, workload, kernel_id, conflicts, duration,"
        " lost_share, time_per_work, muted) SELECT ?2, workload, kernel_id, conflicts, duration,"
        " lost_share, time_per_work, muted FROM rules WHERE team = ?1 ON CONFLICT DO NOTHING",
        values);
    database_change(writer, "UPDATE changes SET team = ?2 WHERE team = ?1", values);
}

static void delete_old_rules(struct database *writer, void *values)
{
    database_change(writer, "DELETE FROM rules WHERE team = ?1", values);
}

/* Of what has `team` now, by its owner if that is none, and else by a renaming alone. */
static void place(struct teams *teams, const char *team, struct run_owner *owner)
{
    text_copy(owner->team, sizeof owner->team, team);
    owner->has_fixed_team = *team;
    teams_place(teams, owner);
    if (strcmp(owner->team, team) == 0) /* the file has changed back meanwhile */
        *owner->team = '\0';
}

static enum store_status reassign_team(struct reassignment *reassignment, const char *old_team,
                                       struct failure *failure)
{
    struct candidate *items = NULL;
    size_t count = 0, capacity = 0;
    struct map texts = {0};
    struct database *reader = store_begin_read(reassignment->store, (struct give_up){0});
    struct rows *rows = database_query(
        reader,
        "SELECT DISTINCT workload, user_name, account, namespace FROM runs WHERE team = ?1"
        " ORDER BY workload",
        VALUES(old_team));
    while (rows_next(rows) &&
           database_require_memory(reader, ARRAY_RESERVE(items, capacity, count + 1)))
        items[count++] = (struct candidate){column_keep(reader, &texts, rows, 0),
                                            {.user = column_keep(reader, &texts, rows, 1),
                                             .account = column_keep(reader, &texts, rows, 2),
                                             .namespace = column_keep(reader, &texts, rows, 3)}};
    enum store_status status = store_end_read(reassignment->store, reader, failure);
    for (size_t first = 0, end = 0;
         status == STORE_OK && first < count && !reassignment->worker.is_stopping; first = end) {
        bool moves_any = false;
        for (; end < count && items[end].workload == items[first].workload; end++) {
            place(reassignment->teams, old_team, &items[end].owner);
            moves_any |= *items[end].owner.team != '\0';
        }
        if (moves_any)
            status = store_write_as_leader(reassignment->store, move_workload,
                                           &(struct move){old_team, items + first, items + end},
                                           failure);
    }
    map_free(&texts);
    free(items);
    return status;
}

/* Both names have the rules while the runs move, so that what was muted does not fire meanwhile. */
static enum store_status rename_team(struct reassignment *reassignment, const char *old_team,
                                     struct failure *failure)
{
    struct store *store = reassignment->store;
    struct run_owner heir = {0};
    place(reassignment->teams, old_team, &heir);
    if (!*heir.team)
        return STORE_OK;
    void *names = (void *)VALUES(old_team, heir.team);
    if (store_write_as_leader(store, hand_over_decisions, names, failure) != STORE_OK ||
        reassign_team(reassignment, old_team, failure) != STORE_OK)
        return STORE_FAILED;
    return reassignment->worker.is_stopping
               ? STORE_OK
               : store_write_as_leader(store, delete_old_rules, names, failure);
}

static enum store_status report_lost_teams(struct reassignment *reassignment,
                                           struct failure *failure)
{
    struct database *reader = store_begin_read(reassignment->store, (struct give_up){0});
    struct rows *rows = database_query(
        reader, "SELECT DISTINCT team FROM runs WHERE team <> '' AND has_fixed_team = 0", NULL);
    while (rows_next(rows)) {
        const char *team = column_text(rows, 0);
        struct failure note;
        if (!team || teams_has(reassignment->teams, team))
            continue;
        failure_set(&note,
                    "team %s has runs but is no longer in the teams file; to give them to another "
                    "team, add \"formerly\": \"%s\" to that",
                    team, team);
        reassignment->teams->log(note.message);
    }
    return store_end_read(reassignment->store, reader, failure);
}

static bool make_pass(struct reassignment *reassignment, struct failure *failure)
{
    char team[TEAM_NAME_BYTES];
    struct buffer former = {0};
    int64_t version_before = reassignment->version;
    reassignment->version = teams_version(reassignment->teams);
    reassignment->due_ns = time_monotonic_ns() + PASS_GAP_NS;
    teams_add_former_names(reassignment->teams, &former);
    enum store_status status = reassign_team(reassignment, "", failure);
    for (struct scope rest = {former.data};
         status == STORE_OK && rest.teams && scope_take(&rest, team);)
        status = rename_team(reassignment, team, failure);
    buffer_free(&former);
    if (status == STORE_OK && reassignment->version != version_before)
        status = report_lost_teams(reassignment, failure);
    return status == STORE_OK ||
           FAIL(failure, "cannot give runs their teams: %s", failure->message);
}

static int64_t take_turn(void *context)
{
    struct reassignment *reassignment = context;
    struct failure failure;
    if (store_leads(reassignment->store) &&
        (teams_version(reassignment->teams) != reassignment->version ||
         time_monotonic_ns() >= reassignment->due_ns) &&
        !make_pass(reassignment, &failure))
        reassignment->teams->log(failure.message);
    return POLL_NS;
}

bool reassignment_start(struct reassignment *reassignment, struct store *store, struct teams *teams,
                        struct failure *failure)
{
    *reassignment = (struct reassignment){.store = store, .teams = teams};
    return teams_version(teams) == 0 ||
           ((!store_leads(store) || make_pass(reassignment, failure)) &&
            worker_start(&reassignment->worker, take_turn, reassignment, failure));
}
