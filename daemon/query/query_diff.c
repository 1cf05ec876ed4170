#include "query_diff.h"

#include <string.h>

#include "diff.h"
#include "selection.h"
#include "stored_side.h"
#include "text.h"
#include "times.h"

#define MOST_CANDIDATES 16
#define LEAST_COMMIT_DIGITS 7

struct candidates {
    struct side_source items[MOST_CANDIDATES]; /* newest first */
    size_t count;
};

#define IN_VIEW " WHERE workload = coalesce(?2, workload) AND " IN_SCOPE("?3")
#define BEST_FIRST                                                                                 \
    " ORDER BY EXISTS (SELECT 1 FROM stretches WHERE run_id = runs.id AND time_ns >= ?5"           \
    " AND (time_ns < ?6 OR ?6 = 0)) DESC, first_ns DESC LIMIT ?4"
#define OF_WORKLOAD_IN_VIEW "SELECT id FROM runs WHERE workload = ?2 AND " IN_SCOPE("?3")
#define OF_BRANCH OF_WORKLOAD_IN_VIEW " AND branch = ?1"
#define OF_COMMIT OF_WORKLOAD_IN_VIEW " AND commit_id = ?1" BEST_FIRST
#define OF_COMMIT_BY_START                                                                         \
    OF_WORKLOAD_IN_VIEW " AND substr(commit_id, 1, length(?1)) = ?1" BEST_FIRST
#define IN_PERIOD OF_WORKLOAD_IN_VIEW " AND first_ns < ?6 AND last_ns >= ?5"

static bool list_runs(struct view *view, const char *sql, const char *name, const char *workload,
                      struct side_source period, struct candidates *found)
{
    struct rows *rows = database_query(view->reader, sql,
                                       VALUES(name, workload, view->scope.teams, MOST_CANDIDATES,
                                              period.since_ns, period.until_ns));
    while (rows_next(rows)) {
        period.run_id = column_integer(rows, 0);
        found->items[found->count++] = period;
    }
    return found->count > 0;
}

/* FROM..TO, where no TO is now. */
static bool parse_period(const char *name, int64_t now_ns, struct side_source *period)
{
    char from[BATCH_MAX_ID_BYTES + 1];
    text_copy(from, sizeof from, name);
    char *to = strstr(from, "..");
    if (!to)
        return false;
    *to = '\0';
    period->until_ns = now_ns;
    return time_parse_moment(from, now_ns, &period->since_ns) &&
           (!to[2] || time_parse_moment(to + 2, now_ns, &period->until_ns)) && period->until_ns > 0;
}

static enum store_status find_candidates(struct view *view, const char *name, const char *workload,
                                         struct candidates *found, struct failure *failure)
{
    struct side_source all = {0}, period = {0};
    if (list_runs(view, "SELECT id FROM runs" IN_VIEW " AND run = ?1 LIMIT ?4", name, workload, all,
                  found) &&
        found->count > 1) {
        failure_set(failure,
                    "several workloads or teams have a run %s; name the workload or the team",
                    name);
        return STORE_AMBIGUOUS;
    }
    if (found->count == 0 && !workload) {
        failure_set(failure,
                    "there is no run %.200s; for a commit, a branch or a period, name the workload",
                    name);
        return STORE_NOT_FOUND;
    }
    const char *of_branch =
        OF_BRANCH " AND coalesce(commit_id, '') = (SELECT coalesce(commit_id, '') FROM runs"
                  " WHERE id = (" OF_BRANCH " ORDER BY first_ns DESC LIMIT 1))" BEST_FIRST;
    const char *of_commit = strlen(name) < LEAST_COMMIT_DIGITS ? OF_COMMIT : OF_COMMIT_BY_START;
    if (found->count > 0 || list_runs(view, of_branch, name, workload, all, found) ||
        list_runs(view, of_commit, name, workload, all, found))
        return STORE_OK;
    bool is_period = parse_period(name, view->now_ns, &period);
    if (is_period && (list_runs(view, IN_PERIOD " AND (" IS_BASELINE ")" BEST_FIRST, name, workload,
                                period, found) ||
                      list_runs(view, IN_PERIOD BEST_FIRST, name, workload, period, found)))
        return STORE_OK;
    failure_set(failure, "workload %.200s has no %s %.200s%s", workload,
                is_period ? "run in the period" : "run, branch, commit or period (FROM..TO)", name,
                is_period && period.since_ns >= period.until_ns ? ", which ends before it begins"
                                                                : "");
    return STORE_NOT_FOUND;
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
    named->first_id = named->run_count == 0 ? source.run_id : named->first_id;
    text_copy(named->runs[named->run_count++], sizeof *named->runs, run ? run : "");
    rows_end(row);
    stored_side_add(reader, source, &named->side);
}

/* A side pools the runs that fit the head's newest. If none does, its own newest shows why. */
static void add_fitting(struct database *reader, const struct candidates *found,
                        struct diff_side *newest, struct named_side *named)
{
    for (size_t i = 0; found->count > 1 && i < found->count && named->run_count < DIFF_MOST_RUNS;
         i++)
        if (fits(reader, found->items[i], newest))
            add_run(reader, found->items[i], named);
    if (named->run_count == 0)
        add_run(reader, found->items[0], named);
}

enum store_status query_diff(struct view *view, const char *workload, struct named_side *base,
                             struct named_side *head, struct failure *failure)
{
    struct candidates bases = {0}, heads = {0};
    struct diff_side newest = {0};
    enum store_status status = find_candidates(view, base->name, workload, &bases, failure);
    if (status != STORE_OK ||
        (status = find_candidates(view, head->name, workload, &heads, failure)) != STORE_OK)
        return status;
    if (bases.count > 1 || heads.count > 1)
        stored_side_add_stretches(view->reader, heads.items[0], &newest);
    add_fitting(view->reader, &bases, &newest, base);
    add_fitting(view->reader, &heads, &newest, head);
    diff_side_free(&newest);
    return STORE_OK;
}
