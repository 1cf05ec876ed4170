/* One run leads: the head's newest, or the base if only that is named as a run. Of the runs that
 * a side's name stands for, it takes those that were given the same problem as that one. */
#include "query_diff.h"

#include <string.h>

#include "diff.h"
#include "query_search.h"
#include "run_choice.h"
#include "selection.h"
#include "stored_side.h"
#include "text.h"
#include "times.h"

#define SEARCHED_RUNS 1000 /* the latest that have the name */
#define MOST_READ 16       /* of those, to see whether they do the same work */

enum name_kind {
    NAME_RUN,
    NAME_BRANCH,
    NAME_COMMIT,
    NAME_PERIOD,
};

struct candidates {
    enum name_kind kind;
    struct side_source period;            /* without a run */
    struct coded_run runs[SEARCHED_RUNS]; /* newest first */
    bool is_counted[SEARCHED_RUNS];       /* it has a stretch */
    size_t count;
};

struct lead {
    struct coded_run run;
    struct diff_side side;
};

#define LIST_RUNS(condition, order)                                                                \
    "SELECT id, commit_id, branch, EXISTS (SELECT 1 FROM stretches WHERE run_id = runs.id"         \
    "  AND time_ns >= ?5 AND (time_ns < ?6 OR ?6 = 0))"                                            \
    " FROM (SELECT * FROM runs WHERE " condition " AND " SCOPE_IN_3                                \
    "  ORDER BY first_ns DESC LIMIT ?4) AS runs ORDER BY " order "first_ns DESC, run DESC"
#define SCOPE_IN_3 IN_SCOPE("?3")
#define IN_PERIOD "workload = ?1 AND first_ns < ?6 AND last_ns >= ?5"

static bool list_runs(struct view *view, enum name_kind kind, const char *sql, const char *name,
                      const char *workload, struct candidates *found)
{
    struct rows *rows = database_query(view->reader, sql,
                                       VALUES(workload, name, view->scope.teams, SEARCHED_RUNS,
                                              found->period.since_ns, found->period.until_ns));
    for (found->kind = kind; rows_next(rows); found->count++) {
        found->runs[found->count] = (struct coded_run){
            column_integer(rows, 0), code_of(column_text(rows, 1), column_text(rows, 2))};
        found->is_counted[found->count] = column_integer(rows, 3);
    }
    return found->count > 0;
}

/* FROM..TO, where no FROM is the start and no TO is now. */
static bool parse_period(const char *name, int64_t now_ns, struct side_source *period)
{
    char from[BATCH_MAX_ID_BYTES + 1];
    text_copy(from, sizeof from, name);
    char *to = strstr(from, "..");
    if (!to)
        return false;
    *to = '\0';
    period->until_ns = now_ns;
    return (!*from || time_parse_moment(from, now_ns, &period->since_ns)) &&
           (!to[2] || time_parse_moment(to + 2, now_ns, &period->until_ns)) && period->until_ns > 0;
}

static enum store_status find_in_workload(struct view *view, const char *name, const char *workload,
                                          struct candidates *found, struct failure *failure)
{
    if (list_runs(view, NAME_BRANCH, LIST_RUNS("workload = ?1 AND " ON_BRANCH, POSITION " DESC, "),
                  name, workload, found))
        return STORE_OK;
    if (list_runs(view, NAME_COMMIT, LIST_RUNS("workload = ?1 AND " AT_COMMIT, ""), name, workload,
                  found))
        return run_choice_is_one_commit(view, workload, name, failure) ? STORE_OK : STORE_AMBIGUOUS;
    struct side_source *period = &found->period;
    bool is_period = parse_period(name, view->now_ns, period);
    if (is_period &&
        (list_runs(view, NAME_PERIOD, LIST_RUNS(IN_PERIOD " AND (" IS_BASELINE ")", ""), name,
                   workload, found) ||
         list_runs(view, NAME_PERIOD, LIST_RUNS(IN_PERIOD, ""), name, workload, found)))
        return STORE_OK;
    failure_set(failure, "workload %.200s has no %s %.200s%s", workload,
                is_period ? "run in the period" : "run, branch, commit or period (FROM..TO)", name,
                is_period && period->since_ns >= period->until_ns ? ", which ends before it begins"
                                                                  : "");
    return STORE_NOT_FOUND;
}

/* `head_id` is 0 while the head is looked for. */
static enum store_status find_candidates(struct view *view, const char *name, const char *workload,
                                         int64_t head_id, struct candidates *found,
                                         struct failure *failure)
{
    if (list_runs(view, NAME_RUN, LIST_RUNS("workload = coalesce(?1, workload) AND run = ?2", ""),
                  name, workload, found)) {
        failure_set(failure,
                    "several workloads or teams have a run %s; name the workload or the team",
                    name);
        return found->count > 1 ? STORE_AMBIGUOUS : STORE_OK;
    }
    found->runs[0].id = query_base_of_job(view, name, head_id);
    found->count = found->runs[0].id != 0;
    if (found->count > 0)
        return STORE_OK;
    failure_set(failure,
                "there is no run %.200s; for a commit, a branch or a period, name the workload",
                name);
    return workload ? find_in_workload(view, name, workload, found, failure) : STORE_NOT_FOUND;
}

static struct side_source source_of(const struct candidates *found, size_t at)
{
    struct side_source source = found->period;
    source.run_id = found->runs[at].id;
    return source;
}

static void keep_runs(struct candidates *found, const bool *is_kept)
{
    size_t count = 0;
    for (size_t i = 0; i < found->count; i++) {
        found->runs[count] = found->runs[i];
        found->is_counted[count] = found->is_counted[i];
        count += is_kept[i];
    }
    found->count = count;
}

static void keep_latest_commit(struct candidates *found)
{
    bool is_kept[SEARCHED_RUNS];
    for (size_t i = 0; i < found->count; i++)
        is_kept[i] = found->kind != NAME_BRANCH || found->runs[i].code == found->runs[0].code;
    keep_runs(found, is_kept);
}

static bool has_run(const struct named_side *named, int64_t id)
{
    for (size_t i = 0; i < named->run_count; i++)
        if (named->ids[i] == id)
            return true;
    return false;
}

/* Leaves out the runs with other settings, and those that the `other` side has whole. */
static void keep_comparable(struct database *reader, struct candidates *found,
                            const struct lead *lead, const struct named_side *other)
{
    bool is_kept[SEARCHED_RUNS];
    struct run_settings settings;
    run_settings_learn(reader, &settings, lead->run, found->runs, found->count);
    for (size_t i = 0; i < found->count; i++)
        is_kept[i] = (found->kind == NAME_PERIOD || !has_run(other, found->runs[i].id)) &&
                     !run_settings_differ(reader, &settings, found->runs[i].id);
    keep_runs(found, is_kept);
}

static size_t newest_counted(const struct candidates *found)
{
    for (size_t i = 0; i < found->count; i++)
        if (found->is_counted[i])
            return i;
    return 0;
}

static bool shares_a_model(struct database *reader, int64_t run_id, int64_t other_id)
{
    return database_integer(
        reader,
        "SELECT 1 FROM stretches WHERE run_id = ?1"
        " AND model_id IN (SELECT model_id FROM stretches WHERE run_id = ?2) LIMIT 1",
        VALUES(run_id, other_id));
}

/* Whether the run does the same work as the side, on the same GPU model. */
static bool fits(struct database *reader, struct side_source source, struct diff_side *other)
{
    struct diff_side side = {0};
    struct diff diff;
    stored_side_add_stretches(reader, source, &side);
    bool is_fit = database_require_memory(reader, diff_sides(&side, other, &diff)) && !diff.lack &&
                  !diff.is_across_models;
    diff_free(&diff);
    diff_side_free(&side);
    return is_fit;
}

static void add_run(struct database *reader, struct side_source source, struct named_side *named)
{
    struct rows *row =
        database_row(reader, "SELECT run FROM runs WHERE id = ?1", VALUES(source.run_id));
    const char *run = row ? column_text(row, 0) : NULL;
    named->ids[named->run_count] = source.run_id;
    text_copy(named->runs[named->run_count++], sizeof *named->runs, run ? run : "");
    rows_end(row);
    stored_side_add(reader, source, &named->side);
}

/* Of a branch, those of the latest commit that has any. If none fits, the newest shows why. */
static void add_fitting(struct database *reader, const struct candidates *found, struct lead *lead,
                        struct named_side *named)
{
    int64_t code = 0;
    for (size_t i = 0, read = 0; found->count > 1 && i < found->count && read < MOST_READ &&
                                 named->run_count < DIFF_MOST_RUNS;
         i++) {
        if (!found->is_counted[i] ||
            (found->kind == NAME_BRANCH && named->run_count > 0 && found->runs[i].code != code) ||
            !shares_a_model(reader, found->runs[i].id, lead->run.id))
            continue;
        read++;
        code = found->runs[i].code;
        if (fits(reader, source_of(found, i), &lead->side))
            add_run(reader, source_of(found, i), named);
    }
    if (named->run_count == 0)
        add_run(reader, source_of(found, newest_counted(found)), named);
}

static bool fill_side(struct database *reader, struct candidates *found, struct lead *lead,
                      struct named_side *named, const struct named_side *other,
                      struct failure *failure)
{
    if (found->kind != NAME_RUN)
        keep_comparable(reader, found, lead, other);
    if (found->count > 0)
        add_fitting(reader, found, lead, named);
    return found->count > 0 ||
           FAIL(
               failure,
               "%.200s has no other run with the labels of %.200s; name two runs to compare them anyway",
               named->name, other->name);
}

enum store_status query_diff(struct view *view, const char *workload, struct named_side *base,
                             struct named_side *head, struct failure *failure)
{
    struct candidates bases = {0}, heads = {0};
    enum store_status status = find_candidates(view, head->name, workload, 0, &heads, failure);
    if (status != STORE_OK ||
        (status = find_candidates(view, base->name, workload, heads.runs[0].id, &bases, failure)) !=
            STORE_OK)
        return status;
    keep_latest_commit(&heads);
    const struct candidates *leading =
        bases.kind == NAME_RUN && heads.kind != NAME_RUN ? &bases : &heads;
    size_t at = newest_counted(leading);
    struct lead lead = {.run = leading->runs[at]};
    if (bases.count > 1 || heads.count > 1)
        stored_side_add_stretches(view->reader, source_of(leading, at), &lead.side);
    bool is_found = leading == &bases
                        ? fill_side(view->reader, &bases, &lead, base, head, failure) &&
                              fill_side(view->reader, &heads, &lead, head, base, failure)
                        : fill_side(view->reader, &heads, &lead, head, base, failure) &&
                              fill_side(view->reader, &bases, &lead, base, head, failure);
    diff_side_free(&lead.side);
    return is_found ? STORE_OK : STORE_NOT_FOUND;
}
