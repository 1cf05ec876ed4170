#include "rules.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define FIELDS "conflicts, duration, lost_share, muted" /* as in struct rule */

bool rules_apply(struct database *database, const char *workload, int64_t kernel_id,
                 struct thresholds *thresholds)
{
    bool is_muted = false;
    struct rows *rows =
        database_query(database,
                       "SELECT " FIELDS " FROM rules WHERE workload = ?1 AND kernel_id IN (0, ?2)"
                       " ORDER BY kernel_id",
                       VALUES(workload, kernel_id));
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
    const struct rule *given;
    unsigned fields;
    struct rule result;
    struct map texts; /* of the result */
    bool is_found;
    struct failure refusal;
};

/* Fills in the kernel's workload, name and GPU model. */
static bool find_kernel(struct database *writer, struct rule_change *change)
{
    struct rule *result = &change->result;
    const char *workload = change->given->workload;
    struct rows *row = database_row(writer,
                                    "SELECT workload, name, gpu_model FROM kernels WHERE id = ?1"
                                    " AND EXISTS (SELECT 1 FROM kernel_runs WHERE kernel_id = ?1)",
                                    VALUES(result->kernel_id));
    if (!row)
        return FAIL(&change->refusal, "there is no kernel %016" PRIx64,
                    (uint64_t)result->kernel_id);
    result->workload = column_keep(writer, &change->texts, row, 0);
    result->kernel = column_keep(writer, &change->texts, row, 1);
    result->gpu_model = column_keep(writer, &change->texts, row, 2);
    return !workload || (result->workload && strcmp(workload, result->workload) == 0) ||
           FAIL(&change->refusal, "that kernel is not in workload %.200s", workload);
}

static void change_rule(struct database *writer, void *context)
{
    struct rule_change *change = context;
    int64_t kernel_id = change->given->kernel_id == NOT_MEASURED ? 0 : change->given->kernel_id;
    change->is_found = change->given->kernel_id == NOT_MEASURED || find_kernel(writer, change);
    if (!change->is_found)
        return;
    const char *workload = change->result.workload;
    double *values = change->result.values;
    struct rows *row =
        database_row(writer, "SELECT " FIELDS " FROM rules WHERE workload = ?1 AND kernel_id = ?2",
                     VALUES(workload, kernel_id));
    bool sets_any = false;
    for (int field = 0; field < RULE_FIELD_COUNT; field++) {
        double stored = row ? column_real(row, field) : NAN;
        values[field] = change->fields >> field & 1 ? change->given->values[field] : stored;
        sets_any |= !isnan(values[field]);
    }
    rows_end(row);
    database_change(writer,
                    sets_any ? "INSERT INTO rules (workload, kernel_id, " FIELDS ")"
                               " VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (workload, kernel_id)"
                               " DO UPDATE SET (" FIELDS ") = (?3, ?4, ?5, ?6)"
                             : "DELETE FROM rules WHERE workload = ?1 AND kernel_id = ?2",
                    VALUES(workload, kernel_id, values[KIND_CONFLICTS], values[KIND_DURATION],
                           values[KIND_WORKLOAD], values[RULE_MUTED]));
    /* Only a series whose own thresholds are set is replayed. The hours of past runs are left
     * alone, unless a regression among them is open. */
    bool sets_kernels = change->fields & (1U << KIND_CONFLICTS | 1U << KIND_DURATION);
    bool sets_share = change->fields & 1U << KIND_WORKLOAD;
    database_change(writer,
                    "UPDATE series SET stale_ns = CASE WHEN (kernel_id <> 0 AND ?3 = 1)"
                    " OR (kernel_id = 0 AND ?4 = 1) THEN 0 ELSE coalesce(stale_ns, ?5) END"
                    " WHERE workload = ?1 AND ?2 IN (0, kernel_id)"
                    " AND (run_id = 0 OR awaits_ns NOTNULL)",
                    VALUES(workload, kernel_id, sets_kernels, sets_share, INT64_MAX));
}

enum store_status rules_set(struct store *store, const struct rule *rule, unsigned fields,
                            rule_visitor *visit, void *context, struct failure *failure)
{
    struct rule_change change = {.given = rule, .fields = fields, .result = *rule};
    enum store_status status = store_write(store, change_rule, &change, failure);
    if (status == STORE_OK && !change.is_found) {
        *failure = change.refusal;
        status = STORE_NOT_FOUND;
    }
    if (status == STORE_OK)
        visit(context, &change.result);
    map_free(&change.texts);
    return status;
}

void query_rules(struct view *view, struct list *list, rule_visitor *visit)
{
    struct rows *rows = database_query(
        view->reader,
        "SELECT rules.id, rules.workload, nullif(kernel_id, 0), name, gpu_model, " FIELDS
        " FROM rules LEFT JOIN kernels ON kernels.id = kernel_id"
        " WHERE rules.id > ?1 AND (?2 ISNULL OR rules.workload = ?2)"
        " AND (?3 ISNULL OR EXISTS (SELECT 1 FROM runs WHERE workload = rules.workload AND team = "
        "?3"
        "  AND (rules.kernel_id = 0 OR id IN (SELECT run_id FROM kernel_runs WHERE kernel_id = "
        "rules.kernel_id))))"
        " ORDER BY rules.id LIMIT ?4",
        VALUES(list->after.keys[0], list->filter.texts[FILTER_WORKLOAD], view->scope.team,
               list->limit + 1));
    while (rows_next(rows)) {
        struct rule rule = {.workload = column_text(rows, 1),
                            .kernel_id = column_count(rows, 2),
                            .kernel = column_text(rows, 3),
                            .gpu_model = column_text(rows, 4)};
        for (int field = 0; field < RULE_FIELD_COUNT; field++)
            rule.values[field] = column_real(rows, 5 + field);
        if (list_take(list, PLACE(column_integer(rows, 0))))
            visit(list->context, &rule);
    }
}
