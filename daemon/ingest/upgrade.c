/* Each transaction converts some rows and deletes them, so a daemon that is killed goes on where it
 * was. A run's rollups of days and of all time are made again from its hours, which gives them the
 * driver that they lacked. */
#include "upgrade.h"

#include <stdlib.h>

#include "rollups.h"
#include "times.h"

#define SLICE_NS (500 * MILLISECOND_NS)

#define OLD_METHOD "CASE g.method WHEN 'sampled' THEN 0 WHEN 'exact' THEN 1 ELSE 2 END"

struct slice {
    int64_t row_count;
    bool is_done;
};

static struct total old_total(struct database *writer, struct rows *row, int column)
{
    struct total total = {column_integer(row, column), figures_empty()};
    if (!unpack_figures(column_bytes(row, column + 1), &total.figures))
        database_fail(writer, "stored figures are damaged; restore a backup");
    return total;
}

static bool convert_rollup(struct database *writer, struct kernel_lines *lines)
{
    struct rows *row = database_row(
        writer,
        "SELECT scope, level, owner, hour, model_id, method, host_id, (SELECT drivers.id"
        "  FROM old_gpu_hours AS g CROSS JOIN drivers USING (driver) WHERE scope = 0 AND level < 2"
        "  AND run_id = owner AND g.hour = r.hour AND +g.host_id = r.host_id"
        "  AND " OLD_METHOD " = r.method), part, breakdown_id, last_ns, figures,"
        " (SELECT lines FROM old_breakdowns WHERE id = breakdown_id) FROM old_rollups AS r",
        NULL);
    if (!row)
        return false;
    struct rollup_key key = {column_integer(row, 0), column_integer(row, 1), column_integer(row, 2),
                             column_integer(row, 3), column_integer(row, 4), column_integer(row, 5),
                             column_integer(row, 6), column_integer(row, 7)};
    const struct sql_value *old =
        VALUES(key.subject, key.level, key.owner, key.hour, key.model_id, key.method, key.host_id,
               column_integer(row, 8), column_integer(row, 9));
    struct total total = old_total(writer, row, 10);
    lines->count = 0;
    if (!kernel_lines_unpack(lines, column_bytes(row, 12)))
        database_fail(writer, "stored figures are damaged; restore a backup");
    rows_end(row);
    database_require_memory(writer, !lines->lacks_memory);
    kernel_lines_sort(lines);
    if (key.subject != OF_RUN || key.level == LEVEL_FRESH)
        rollups_add(writer, key, &total, lines, (struct kernel_note){0});
    else if (key.level == LEVEL_HOUR)
        rollups_add_settled(writer, key, &total, lines);
    database_change(writer, "DELETE FROM old_breakdowns WHERE id = ?9", old);
    return database_change(writer,
                           "DELETE FROM old_rollups WHERE (scope, level, owner, hour, model_id,"
                           " method, host_id, part) = (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                           old);
}

static bool convert_gpu_hour(struct database *writer)
{
    struct rows *row = database_row(
        writer,
        "SELECT run_id, hour, (SELECT gpu_models.id FROM gpus JOIN gpu_models USING (gpu_model)"
        "  WHERE gpus.id = gpu_id), " OLD_METHOD ", host_id,"
        " (SELECT id FROM drivers WHERE driver = g.driver), gpu_id, rank, last_ns, figures"
        " FROM old_gpu_hours AS g ORDER BY run_id, hour, gpu_id, method, host_id, rank",
        NULL);
    if (!row)
        return false;
    struct rollup_key key = {OF_RUN,
                             LEVEL_HOUR,
                             column_integer(row, 0),
                             column_integer(row, 1),
                             column_integer(row, 2),
                             column_integer(row, 3),
                             column_integer(row, 4),
                             column_integer(row, 5)};
    int64_t gpu_id = column_integer(row, 6), rank = column_integer(row, 7);
    struct total total = old_total(writer, row, 8);
    rows_end(row);
    gpu_hours_add(writer, key, gpu_id, rank, &total);
    return database_change(
        writer,
        "DELETE FROM old_gpu_hours WHERE (run_id, hour, gpu_id, method, host_id,"
        " rank) = (?1, ?2, ?3, ?4, ?5, ?6)",
        VALUES(key.owner, key.hour, gpu_id, batch_method_names[key.method], key.host_id, rank));
}

/* How busy a kernel kept shared memory and DRAM was known by run alone. It goes to the run's first
 * hour, and to no shape. */
static bool convert_finding(struct database *writer)
{
    struct rows *row = database_row(
        writer, "SELECT kernel_id, run_id, seconds, shared_seconds, dram_seconds FROM old_findings",
        NULL);
    if (!row)
        return false;
    int64_t run_id = column_integer(row, 1);
    const struct sql_value *old = VALUES(column_integer(row, 0), run_id);
    struct total none = total_empty();
    struct kernel_line line = {.total = none};
    line.total.figures.seconds[ESTIMATE_UNITS_BASIS] = column_real(row, 2);
    line.total.figures.seconds[ESTIMATE_SHARED] = column_real(row, 3);
    line.total.figures.seconds[ESTIMATE_DRAM] = column_real(row, 4);
    rows_end(row);
    row = database_row(writer,
                       "SELECT r.hour, r.model_id, method, host_id, driver_id, workload_id, name_id"
                       " FROM kernel_keys AS k CROSS JOIN rollups AS r"
                       " WHERE k.id = ?1 AND subject = 0 AND level IN (0, 1) AND owner = ?2"
                       " AND r.model_id = k.model_id AND EXISTS (SELECT 1 FROM rollup_kernels"
                       " WHERE kernel_list = r.kernel_list AND name_id = k.name_id)",
                       old);
    if (row) {
        struct rollup_key key = {OF_RUN,
                                 LEVEL_HOUR,
                                 run_id,
                                 column_integer(row, 0),
                                 column_integer(row, 1),
                                 column_integer(row, 2),
                                 column_integer(row, 3),
                                 column_integer(row, 4)};
        struct kernel_lines lines = {&line, .count = 1};
        int64_t workload_id = column_integer(row, 5);
        line.kernel.name_id = column_integer(row, 6);
        rows_end(row);
        rollups_add_settled(writer, key, &none, &lines);
        key.subject = OF_WORKLOAD;
        key.owner = workload_id;
        rollups_add_settled(writer, key, &none, &lines);
    }
    return database_change(writer, "DELETE FROM old_findings WHERE kernel_id = ?1 AND run_id = ?2",
                           old);
}

static void convert_slice(struct database *writer, void *context)
{
    struct slice *slice = context;
    struct kernel_lines lines = {0};
    int64_t until_ns = time_monotonic_ns() + SLICE_NS;
    for (*slice = (struct slice){0}; !slice->is_done && time_monotonic_ns() < until_ns;) {
        slice->is_done = !convert_rollup(writer, &lines) && !convert_gpu_hour(writer) &&
                         !convert_finding(writer);
        slice->row_count += !slice->is_done;
    }
    free(lines.items);
}

static void finish(struct database *writer, void *context)
{
    static const char *const statements[] = {
        "DROP TABLE old_rollups", "DROP TABLE old_breakdowns", "DROP TABLE old_gpu_hours",
        "DROP TABLE old_series",  "DROP TABLE old_findings",   "DELETE FROM upgrade"};
    (void)context;
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        database_change(writer, statements[i], NULL);
}

bool upgrade_rollups(struct store *store, upgrade_progress *report, struct failure *failure)
{
    int64_t all = 0, left = 0;
    enum store_status status =
        store_read_integer(store, "SELECT row_count + 1 FROM upgrade", &all, failure);
    if (status != STORE_OK || all == 0)
        return status == STORE_OK;
    status = store_read_integer(
        store,
        "SELECT (SELECT count(*) FROM old_rollups) + (SELECT count(*) FROM old_findings)"
        " + count(*) + 1 FROM old_gpu_hours",
        &left, failure);
    for (struct slice slice = {0}; status == STORE_OK && !slice.is_done; left -= slice.row_count) {
        if (!report((int)(100 * (all - left) / all)))
            return FAIL(failure, "the upgrade was stopped, and goes on at the next start");
        status = store_write(store, convert_slice, &slice, failure);
    }
    if (status != STORE_OK || store_write(store, finish, NULL, failure) != STORE_OK)
        return FAIL(failure, "cannot upgrade the database: %s", failure->message);
    report(100);
    return true;
}
