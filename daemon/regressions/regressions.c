#include "regressions.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "detection.h"
#include "firing.h"
#include "time_links.h"

#define REGRESSIONS                                                                                \
    "SELECT id, began_ns, nullif(kernel_id, 0), kind, state, workload, gpu_model, name, "          \
    "level_before,"                                                                                \
    " level_after, like_for_like, counts_all_traffic, first_run, first_commit, good_run,"          \
    " good_commit, resolved_run, opened_ns, confidence, is_gradual, is_within_run, is_muted,"      \
    " is_firing, seconds_at_stake, share_at_stake, driver_before, driver_after, blame,"            \
    " team, user_name, cluster, alert_team, alert_user, alert_cluster, cause, is_gone,"            \
    " library_changes, diff, diff_summary, part_of"                                                \
    " FROM regression_details"
#define STAKE_COLUMN 23
#define STAKE "coalesce(seconds_at_stake, -1)"

static struct regression read_row(struct database *reader, struct rows *row, struct map *texts)
{
    return (struct regression){
        .id = column_integer(row, 0),
        .began_ns = column_integer(row, 1),
        .kernel_id = column_count(row, 2),
        .kind = column_keep(reader, texts, row, 3),
        .state = column_keep(reader, texts, row, 4),
        .workload = column_keep(reader, texts, row, 5),
        .gpu_model = column_keep(reader, texts, row, 6),
        .kernel = column_keep(reader, texts, row, 7),
        .before = column_real(row, 8),
        .after = column_real(row, 9),
        .like_for_like = column_integer(row, 10),
        .counts_all_traffic = column_integer(row, 11),
        .first_run = column_keep(reader, texts, row, 12),
        .first_commit = column_keep(reader, texts, row, 13),
        .last_good_run = column_keep(reader, texts, row, 14),
        .last_good_commit = column_keep(reader, texts, row, 15),
        .resolved_run = column_keep(reader, texts, row, 16),
        .opened_ns = column_integer(row, 17),
        .confidence = column_real(row, 18),
        .is_gradual = column_integer(row, 19),
        .is_within_run = column_integer(row, 20),
        .is_muted = column_integer(row, 21),
        .is_firing = column_integer(row, 22),
        .seconds_at_stake = column_real(row, STAKE_COLUMN),
        .share_at_stake = column_real(row, 24),
        .driver_before = column_keep(reader, texts, row, 25),
        .driver_after = column_keep(reader, texts, row, 26),
        .cause = column_keep(reader, texts, row, 27),
        .team = column_keep(reader, texts, row, 28),
        .user = column_keep(reader, texts, row, 29),
        .cluster = column_keep(reader, texts, row, 30),
        .alert_team = column_keep(reader, texts, row, 31),
        .alert_user = column_keep(reader, texts, row, 32),
        .alert_cluster = column_keep(reader, texts, row, 33),
        .alert_cause = column_keep(reader, texts, row, 34),
        .is_gone = column_integer(row, 35),
        .library_changes = column_keep(reader, texts, row, 36),
        .diff = column_keep(reader, texts, row, 37),
        .detail = column_keep(reader, texts, row, 38),
        .part_of = column_count(row, 39),
    };
}

static void add_row(struct database *reader, struct regression_list *list, struct rows *row)
{
    if (row && database_require_memory(reader,
                                       ARRAY_RESERVE(list->items, list->capacity, list->count + 1)))
        list->items[list->count++] = read_row(reader, row, &list->texts);
    if (database_has_failed(reader))
        list->count = 0;
}

void regression_list_add(struct database *reader, struct regression_list *list, int64_t id)
{
    add_row(reader, list, database_row(reader, REGRESSIONS " WHERE id = ?1", VALUES(id)));
}

void regression_list_shorten(struct database *reader, struct regression_list *list)
{
    const char **names = calloc(list->count + 1, sizeof *names);
    size_t count = 0;
    if (!database_require_memory(reader, names))
        return;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].kernel)
            names[count++] = list->items[i].kernel;
    view_shorten_names(reader, &list->texts, names, count);
    for (size_t i = list->count; i-- > 0;)
        if (list->items[i].kernel)
            list->items[i].short_name = names[--count];
    free(names);
}

void regression_list_free(struct regression_list *list)
{
    free(list->items);
    map_free(&list->texts);
    *list = (struct regression_list){0};
}

static enum store_status not_found(int64_t id, struct failure *failure)
{
    failure_set(failure, "there is no regression %016" PRIx64, (uint64_t)id);
    return STORE_NOT_FOUND;
}

void query_regressions(struct view *view, struct list *list, struct regression_list *found)
{
    static const char *const conditions[FILTER_COUNT] = {[FILTER_WORKLOAD] = " AND workload = ?",
                                                         [FILTER_STATE] = " AND state = ?",
                                                         [FILTER_KIND] = " AND kind = ?"};
    const int64_t *after = list->after.keys;
    struct statement sql = {0};
    statement_add(&sql, REGRESSIONS " WHERE 1 = 1", NULL);
    statement_add(&sql,
                  list->filter.texts[FILTER_KIND] ? "" : " AND (part_of ISNULL OR is_firing = 1)",
                  NULL);
    view_filter_teams(view, &sql, "team");
    double stake; /* whose bits are a cursor's first key, in that order */
    memcpy(&stake, after, sizeof stake);
    if (list->after.is_set && list->is_by_stake)
        statement_add(&sql, " AND (" STAKE " < ? OR (" STAKE " = ? AND id > ?))",
                      VALUES(stake, stake, after[1]));
    else if (list->after.is_set)
        statement_add(&sql, " AND began_ns <= ? AND (began_ns <> ? OR id > ?)",
                      VALUES(after[0], after[0], after[1]));
    for (int field = 0; field < FILTER_COUNT; field++)
        if (conditions[field] && list->filter.texts[field])
            statement_add(&sql, conditions[field], VALUES(list->filter.texts[field]));
    statement_add(&sql, list->is_by_stake ? " ORDER BY " STAKE : " ORDER BY began_ns", NULL);
    statement_add(&sql, " DESC, id LIMIT ?", VALUES(list->limit + 1));
    for (struct rows *rows = statement_run(view->reader, &sql); rows_next(rows);) {
        struct cursor place = PLACE(column_integer(rows, 1), column_integer(rows, 0));
        stake = column_real(rows, STAKE_COLUMN);
        stake = isnan(stake) ? -1 : stake;
        if (list->is_by_stake)
            memcpy(place.keys, &stake, sizeof stake);
        if (list_take(list, place))
            add_row(view->reader, found, rows);
    }
}

enum store_status query_regression(struct view *view, int64_t id, struct regression_list *found,
                                   struct failure *failure)
{
    struct rows *row = database_row(view->reader, REGRESSIONS " WHERE id = ?1 AND " IN_SCOPE("?2"),
                                    VALUES(id, view->scope.teams));
    if (!row)
        return not_found(id, failure);
    add_row(view->reader, found, row);
    struct why why = time_links_why_slower(view->reader, id);
    void *words = why.code ? map_add(&found->texts, MAP_TEXT(why.words), 1, NULL) : NULL;
    if (words && found->count > 0) {
        found->items[found->count - 1].why = why.code;
        found->items[found->count - 1].detail = map_key_of(words).text;
    }
    return STORE_OK;
}

bool query_is_judged(struct view *view)
{
    return !database_integer(view->reader, FOLDING_HAS_WORK, NULL) &&
           !database_integer(view->reader, DETECTION_HAS_WORK, NULL);
}

struct acceptance {
    const struct author *author;
    int64_t id;
    bool is_accepted; /* as it is to be */
    char state[16];   /* beforehand; empty if there is no such regression */
};

/* With it go the acceptances within the run before, which it would inherit again. Its series is
 * replayed, since the detector follows an accepted level in another way. */
static void reopen(struct database *writer, int64_t id)
{
    database_change(writer,
                    "UPDATE regressions SET accepted_level = NULL,"
                    " state = CASE WHEN resolved_run_id ISNULL THEN 'open' ELSE 'resolved' END"
                    " WHERE state = 'accepted' AND id IN (SELECT ?1 UNION SELECT earlier.id"
                    "  FROM regression_details AS later CROSS JOIN series"
                    "  CROSS JOIN regressions AS earlier WHERE later.id = ?1 AND NOT is_within_run"
                    "  AND series.stem_id = later.stem_id AND earlier.kernel_id = later.kernel_id"
                    "  AND run_id = later.last_good_run_id"
                    "  AND earlier.series_id = series.id AND earlier.kind = later.kind)",
                    VALUES(id));
    database_change(writer,
                    "UPDATE series SET stale_ns = least(stale_ns,"
                    " (SELECT least(began_ns, (SELECT position_ns FROM judged_runs"
                    "  WHERE run_id = first_run_id)) FROM regressions WHERE id = ?1))"
                    " WHERE id = (SELECT series_id FROM regressions WHERE id = ?1)",
                    VALUES(id));
}

/* The detector took the new level for the normal one when it opened the regression. */
static void change_state(struct database *writer, const struct acceptance *acceptance, int64_t id)
{
    if (acceptance->is_accepted)
        database_change(
            writer,
            "UPDATE regressions SET state = 'accepted', accepted_level = level_after WHERE id = ?1",
            VALUES(id));
    else
        reopen(writer, id);
    firing_update(writer, id, acceptance->author->now_ns);
}

static void set_accepted(struct database *writer, void *context)
{
    struct acceptance *acceptance = context;
    const struct author *author = acceptance->author;
    struct rows *row = database_row(writer,
                                    "SELECT state, team, workload, nullif(kernel_id, 0)"
                                    " FROM regression_details WHERE id = ?1 AND " IN_SCOPE("?2"),
                                    VALUES(acceptance->id, author->scope.teams));
    const char *state = row ? column_text(row, 0) : NULL;
    snprintf(acceptance->state, sizeof acceptance->state, "%s", state ? state : "");
    if (strcmp(acceptance->state, acceptance->is_accepted ? "open" : "accepted") != 0)
        return;
    change_log_add(writer, author,
                   &(struct logged_change){.action = acceptance->is_accepted ? "accept" : "reopen",
                                           .team = column_text(row, 1),
                                           .workload = column_text(row, 2),
                                           .kernel_id = column_count(row, 3),
                                           .regression_id = acceptance->id});
    rows_end(row);
    for (int64_t part = 0;
         (part = database_integer(writer,
                                  "SELECT min(id) FROM regression_details"
                                  " WHERE first_run_id = (SELECT first_run_id FROM regressions"
                                  " WHERE id = ?1) AND id > ?2 AND state = ?3 AND part_of = ?1",
                                  VALUES(acceptance->id, part, acceptance->state)));)
        change_state(writer, acceptance, part);
    change_state(writer, acceptance, acceptance->id);
}

enum store_status regression_set_accepted(struct store *store, const struct author *author,
                                          int64_t id, bool is_accepted, struct failure *failure)
{
    struct acceptance acceptance = {.author = author, .id = id, .is_accepted = is_accepted};
    enum store_status status = store_write(store, set_accepted, &acceptance, failure);
    if (status != STORE_OK || strcmp(acceptance.state, "accepted") == 0 ||
        strcmp(acceptance.state, "open") == 0)
        return status;
    if (!*acceptance.state)
        return not_found(id, failure);
    failure_set(failure, "regression %016" PRIx64 " is %s; only an %s", (uint64_t)id,
                acceptance.state,
                is_accepted ? "open one can be accepted" : "accepted one can be reopened");
    return STORE_WRONG_STATE;
}
