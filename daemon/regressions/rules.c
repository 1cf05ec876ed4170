#include "rules.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "history.h"

#define FIELDS "conflicts, duration, lost_share, time_per_work, muted" /* as in struct rule */
#define HAS_KEY " WHERE workload = ?1 AND kernel_id = ?2 AND team = ?3"

const char *const rule_field_names[RULE_FIELD_COUNT] = {
    [KIND_CONFLICTS] = "degree_threshold",
    [KIND_DURATION] = "duration_threshold",
    [KIND_WORKLOAD] = "share_threshold",
    [KIND_TIME] = "time_threshold",
    [RULE_MUTED] = "muted",
};

bool rules_apply(struct database *database, const char *team, const char *workload,
                 int64_t kernel_id, struct thresholds *thresholds)
{
    bool is_muted = false;
    struct rows *rows =
        database_query(database,
                       "SELECT " FIELDS " FROM rules WHERE workload = ?1 AND kernel_id IN (0, ?2)"
                       " AND team IN ('', ?3) ORDER BY kernel_id, team",
                       VALUES(workload, kernel_id, team));
    while (rows_next(rows)) {
        for (int kind = 0; kind < KIND_COUNT; kind++)
            if (!isnan(column_real(rows, kind)))
                thresholds->of[kind] = column_real(rows, kind);
        if (!isnan(column_real(rows, RULE_MUTED)))
            is_muted = column_integer(rows, RULE_MUTED);
    }
    return is_muted;
}

struct rule_change {
    const struct author *author;
    const struct rule *given;
    unsigned fields;
    struct rule result;
    struct map texts; /* of the result */
    char team[TEAM_NAME_BYTES];
    enum store_status status;
    struct failure refusal;
};

static int64_t stored_kernel_id(const struct rule *rule)
{
    return rule->kernel_id == NOT_MEASURED ? 0 : rule->kernel_id;
}

/* Fills in the kernel's workload, name and GPU model. */
static bool find_kernel(struct database *writer, struct rule_change *change)
{
    struct rule *result = &change->result;
    const char *workload = change->given->workload;
    struct rows *row =
        database_row(writer,
                     "SELECT workload, name, gpu_model FROM kernels WHERE id = ?1"
                     " AND EXISTS (SELECT 1 FROM kernel_runs CROSS JOIN runs WHERE kernel_id = ?1"
                     "  AND runs.id = run_id AND team = coalesce(?3, team) AND " IN_SCOPE("?2") ")",
                     VALUES(result->kernel_id, change->author->scope.teams, change->given->team));
    if (!row)
        return FAIL(&change->refusal, "there is no kernel %016" PRIx64,
                    (uint64_t)result->kernel_id);
    result->workload = column_keep(writer, &change->texts, row, 0);
    result->kernel = column_keep(writer, &change->texts, row, 1);
    result->gpu_model = column_keep(writer, &change->texts, row, 2);
    return !workload || (result->workload && strcmp(workload, result->workload) == 0) ||
           FAIL(&change->refusal, "that kernel is not in workload %.200s", workload);
}

/* Where a member names none of their teams, it is the one that runs the workload or the kernel. */
static enum store_status find_team(struct database *writer, struct rule_change *change)
{
    struct rule *result = &change->result;
    struct scope scope = change->author->scope;
    result->team = change->given->team;
    if (result->team && !scope_has(scope, result->team)) {
        failure_set(&change->refusal, "there is no team %s among yours", result->team);
        return STORE_NOT_FOUND;
    }
    if (result->team || !scope.teams)
        return STORE_OK;
    struct rows *row =
        database_row(writer,
                     "SELECT count(DISTINCT team), min(team) FROM runs WHERE workload = ?1 AND "
                     "(?2 = 0 OR id IN (SELECT run_id FROM kernel_runs WHERE kernel_id = ?2))"
                     " AND " IN_SCOPE("?3"),
                     VALUES(result->workload, stored_kernel_id(result), scope.teams));
    char other[TEAM_NAME_BYTES];
    if (row && column_integer(row, 0) == 1)
        result->team = column_keep(writer, &change->texts, row, 1);
    else if (scope_take(&scope, change->team) && !scope_take(&scope, other))
        result->team = change->team;
    rows_end(row);
    failure_set(&change->refusal, "you are in several teams; name the one that the rule is for");
    return result->team ? STORE_OK : STORE_AMBIGUOUS;
}

static void describe_value(struct buffer *text, int field, double value)
{
    if (isnan(value))
        buffer_append_text(text, "unset");
    else if (field == RULE_MUTED)
        buffer_append_text(text, value != 0 ? "true" : "false");
    else
        buffer_format(text, "%g%%", 100 * value);
}

static void record_change(struct database *writer, const struct author *author,
                          const struct rule *rule, const double *before)
{
    struct buffer detail = {0};
    const char *action = "rule";
    for (int field = 0; field < RULE_FIELD_COUNT; field++) {
        double value = rule->values[field];
        if (value == before[field] || (isnan(value) && isnan(before[field])))
            continue;
        if (field == RULE_MUTED && (value == 1 || value == 0 || before[field] == 1))
            action = value == 1 ? "mute" : "unmute";
        buffer_format(&detail, "%s%s from ", detail.length ? ", " : "", rule_field_names[field]);
        describe_value(&detail, field, before[field]);
        buffer_append_text(&detail, " to ");
        describe_value(&detail, field, value);
    }
    if (database_require_memory(writer, !detail.failed) && detail.length > 0)
        change_log_add(writer, author,
                       &(struct logged_change){.action = action,
                                               .team = rule->team,
                                               .workload = rule->workload,
                                               .kernel_id = rule->kernel_id,
                                               .regression_id = NOT_MEASURED,
                                               .detail = detail.data});
    buffer_free(&detail);
}

/* Stores the rule's values for the change's fields, and fills in its others. */
static void store_rule(struct database *writer, const struct rule_change *change, struct rule *rule)
{
    double *values = rule->values, before[RULE_FIELD_COUNT];
    const char *team = rule->team ? rule->team : "";
    struct rows *row = database_row(writer, "SELECT " FIELDS " FROM rules" HAS_KEY,
                                    VALUES(rule->workload, stored_kernel_id(rule), team));
    bool sets_any = false;
    for (int field = 0; field < RULE_FIELD_COUNT; field++) {
        before[field] = row ? column_real(row, field) : NAN;
        if (!(change->fields >> field & 1))
            values[field] = before[field];
        sets_any |= !isnan(values[field]);
    }
    rows_end(row);
    database_change(writer,
                    sets_any ? "INSERT INTO rules (workload, kernel_id, team, " FIELDS ")"
                               " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"
                               " ON CONFLICT (workload, kernel_id, team)"
                               " DO UPDATE SET (" FIELDS ") = (?4, ?5, ?6, ?7, ?8)"
                             : "DELETE FROM rules" HAS_KEY,
                    VALUES(rule->workload, stored_kernel_id(rule), team, values[KIND_CONFLICTS],
                           values[KIND_DURATION], values[KIND_WORKLOAD], values[KIND_TIME],
                           values[RULE_MUTED]));
    record_change(writer, change->author, rule, before);
}

static void clear_for_teams(struct database *writer, struct rule_change *change)
{
    struct rule rule = change->result;
    rule.team = "";
    for (struct rows *row;
         (row = database_row(writer,
                             "SELECT team FROM rules WHERE workload = ?1 AND"
                             " kernel_id = ?2 AND team > ?3 ORDER BY team LIMIT 1",
                             VALUES(rule.workload, stored_kernel_id(&rule), rule.team)));) {
        rule.team = column_keep(writer, &change->texts, row, 0);
        rows_end(row);
        for (int field = 0; field < RULE_FIELD_COUNT; field++)
            rule.values[field] = NAN;
        store_rule(writer, change, &rule);
    }
}

static void change_rule(struct database *writer, void *context)
{
    struct rule_change *change = context;
    struct rule *rule = &change->result;
    *rule = *change->given;
    change->status = rule->kernel_id == NOT_MEASURED || find_kernel(writer, change)
                         ? find_team(writer, change)
                         : STORE_NOT_FOUND;
    if (change->status != STORE_OK)
        return;
    if (!rule->team)
        clear_for_teams(writer, change);
    store_rule(writer, change, rule);
    /* Only a series whose own thresholds are set is replayed, or one whose kernel's rule must pass
     * to its later names. The hours of past runs are left alone, unless they have a regression. */
    bool sets_kernels = change->fields & (1U << KIND_CONFLICTS | 1U << KIND_DURATION) ||
                        stored_kernel_id(rule) != 0;
    bool sets_whole = change->fields & (1U << KIND_WORKLOAD | 1U << KIND_TIME);
    database_change(writer,
                    "UPDATE series SET stale_ns = CASE WHEN (stem_id NOT IN (0, 2) AND ?3 = 1)"
                    " OR (stem_id IN (0, 2) AND ?4 = 1) THEN 0 ELSE coalesce(stale_ns, ?5) END"
                    " WHERE workload = ?1 AND ?2 IN (0, stem_id) AND team = coalesce(?6, team)"
                    " AND (run_id = 0 OR awaits_ns NOTNULL)",
                    VALUES(rule->workload, history_stem_of(writer, stored_kernel_id(rule)),
                           sets_kernels, sets_whole, INT64_MAX, rule->team));
}

enum store_status rules_set(struct store *store, const struct author *author,
                            const struct rule *rule, unsigned fields, rule_visitor *visit,
                            void *context, struct failure *failure)
{
    struct rule_change change = {.author = author, .given = rule, .fields = fields};
    enum store_status status = store_write(store, change_rule, &change, failure);
    if (status == STORE_OK && change.status != STORE_OK) {
        *failure = change.refusal;
        status = change.status;
    }
    if (status == STORE_OK)
        visit(context, &change.result);
    map_free(&change.texts);
    return status;
}

void query_rules(struct view *view, struct list *list, rule_visitor *visit)
{
    /* clang-format off */
    struct rows *rows = database_query(view->reader,
        "SELECT r.id, team, r.workload, nullif(kernel_id, 0), name, gpu_model, " FIELDS
        " FROM rules AS r LEFT JOIN kernels ON kernels.id = kernel_id"
        " WHERE r.id > ?1 AND r.workload = coalesce(?2, r.workload)"
        " AND (" IN_SCOPE("?3") " OR (team = '' AND " BEARS_ON_SCOPE("?3") "))"
        " ORDER BY r.id LIMIT ?4",
        VALUES(list->after.keys[0], list->filter.texts[FILTER_WORKLOAD], view->scope.teams,
               list->limit + 1));
    /* clang-format on */
    while (rows_next(rows)) {
        struct rule rule = {.team = column_text(rows, 1),
                            .workload = column_text(rows, 2),
                            .kernel_id = column_count(rows, 3),
                            .kernel = column_text(rows, 4),
                            .gpu_model = column_text(rows, 5)};
        for (int field = 0; field < RULE_FIELD_COUNT; field++)
            rule.values[field] = column_real(rows, 6 + field);
        if (list_take(list, PLACE(column_integer(rows, 0))))
            visit(list->context, &rule);
    }
}
