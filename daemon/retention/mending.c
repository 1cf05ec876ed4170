/* What refers to a lost row is deleted, or the row gets a stand-in, so that its id is not given to
 * something else. A run that lacks figures says so, and the totals are made again from the runs. */
#include "mending.h"

#include <string.h>

#include "catalog_rows.h"
#include "launch_log.h"
#include "rollups.h"

#define LOST(id) "'(lost ' || " id " || ')'"
#define STAND_INS(table, columns, values, ids)                                                     \
    "INSERT INTO " table " (id, " columns ") SELECT id, " values " FROM (" ids                     \
    " EXCEPT SELECT id FROM " table ") WHERE id > 0"
#define WITHOUT_RUN(table) "DELETE FROM " table " WHERE run_id NOT IN (SELECT id FROM runs)"
#define WITHOUT_KERNEL(table)                                                                      \
    "DELETE FROM " table " WHERE kernel_id <> 0 AND kernel_id NOT IN (SELECT id FROM kernel_keys)"
#define LAUNCHES_OF_RUN(level, column, more)                                                       \
    "(SELECT total(" column ".launches) FROM rollups AS r " more                                   \
    " WHERE subject = 0 AND level IN (0, " level ") AND owner = runs.id)"
#define KERNEL_ROWS "JOIN rollup_kernels AS k USING (kernel_list)"
#define SAME_SOURCE " AND model_id = r.model_id AND method = r.method AND driver_id = r.driver_id"
#define FIGURE_TABLES " runs rollups rollup_kernels gpu_hours "

/* The rollups still have their workloads, GPU models and names, from which their ids follow. */
static void add_lost_kernels(struct database *writer)
{
    struct rows *rows = database_query(
        writer,
        "SELECT workload_id, model_id, workload, gpu_model, key, name_id"
        " FROM (SELECT workload_id, model_id, name_id FROM runs"
        " JOIN rollups ON subject = 0 AND level IN (0, 3) AND owner = runs.id"
        " JOIN rollup_kernels USING (kernel_list) EXCEPT SELECT workload_id, model_id, name_id"
        " FROM kernel_keys) JOIN workloads ON workloads.id = workload_id"
        " JOIN gpu_models ON gpu_models.id = model_id JOIN names ON names.id = name_id",
        NULL);
    while (rows_next(rows)) {
        const char *workload = column_text(rows, 2), *gpu_model = column_text(rows, 3),
                   *key = column_text(rows, 4);
        struct catalog_source source = {.workload_id = column_integer(rows, 0),
                                        .model_id = column_integer(rows, 1)};
        if (workload && gpu_model && key)
            catalog_add_kernels(writer, &source,
                                &(struct wanted_kernel){catalog_kernel_id(workload, gpu_model, key),
                                                        .name_id = column_integer(rows, 5)},
                                1);
    }
}

/* The two below are ordered by what no index has, so that all is read before a row is added. */

/* A run's GPUs still have its figures, though not by kernel. */
static void add_lost_hours(struct database *writer)
{
    struct rows *rows = database_query(
        writer,
        "SELECT 0, 1, r.run_id, r.hour, r.model_id, r.method, r.host_id, r.driver_id, 0, r.last_ns,"
        " {r.@} FROM gpu_hours AS r JOIN runs ON runs.id = r.run_id WHERE NOT EXISTS (SELECT 1 FROM"
        " rollups WHERE subject = 0 AND level IN (0, 1) AND owner = r.run_id AND hour = r.hour"
        " AND host_id = r.host_id" SAME_SOURCE ") ORDER BY r.last_ns",
        NULL);
    while (rows_next(rows)) {
        struct rollup hour = rollups_read(rows);
        rollups_add_rollup(writer, hour.key, &hour);
    }
}

/* Its days, and its sum over all time, follow from its hours. */
static void add_lost_rollups(struct database *writer)
{
    add_lost_hours(writer);
    for (enum rollup_level level = LEVEL_DAY; level <= LEVEL_ALL; level++) {
        struct rows *rows = database_query(
            writer,
            "SELECT " ROLLUP_COLUMNS " FROM rollups AS r WHERE r.subject = 0 AND r.level = 1"
            " AND NOT EXISTS (SELECT 1 FROM rollups WHERE subject = 0 AND level = ?1"
            " AND owner = r.owner AND hour = r.hour / ?2 * ?2" SAME_SOURCE ") ORDER BY r.last_ns",
            VALUES((int64_t)level, level == LEVEL_DAY ? HOURS_PER_DAY : END_OF_HOURS));
        while (rows_next(rows)) {
            struct rollup hour = rollups_read(rows);
            rollups_add_rollup(writer, rollup_key_at(hour.key, level), &hour);
        }
    }
}

/* clang-format off */
static const struct {
    const char *tables; /* of which one must have lost rows; NULL for any */
    const char *sql;
    void (*call)(struct database *writer); /* in its place */
} steps[] = {
    {NULL, "INSERT INTO upkeep SELECT 0, 0, 0, 0 WHERE NOT EXISTS (SELECT 1 FROM upkeep)", NULL},
    {NULL, "INSERT INTO alert_settings SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM alert_settings)", NULL},
    {NULL, "DELETE FROM unfolded WHERE id NOT IN (SELECT id FROM arrivals)", NULL},

    {" workloads ", "INSERT INTO workloads (id, workload) SELECT workload_id, workload FROM runs"
                    " WHERE TRUE ON CONFLICT DO NOTHING", NULL},
    {" workloads ", STAND_INS("workloads", "workload", LOST("id"),
                              "SELECT workload_id AS id FROM kernel_keys"), NULL},
    {" workloads ", "UPDATE workloads SET kernel_count = greatest(kernel_count,"
                    " (SELECT max(number) + 1 FROM kernel_keys WHERE workload_id = workloads.id))", NULL},
    {" gpu_models ", STAND_INS("gpu_models", "gpu_model", LOST("id"),
                               "SELECT model_id AS id FROM rollups UNION SELECT model_id FROM kernel_keys"), NULL},
    {" drivers ", STAND_INS("drivers", "driver", LOST("id"), "SELECT driver_id AS id FROM gpu_hours"), NULL},
    {" hosts ", STAND_INS("hosts", "host", LOST("id"),
                          "SELECT host_id AS id FROM gpu_hours UNION SELECT host_id FROM arrivals"), NULL},
    {" gpus ", STAND_INS("gpus", "gpu_uuid, known_by_host, gpu_model", LOST("id") ", '', " LOST("id"),
                         "SELECT gpu_id AS id FROM gpu_hours UNION SELECT gpu_id FROM arrivals"), NULL},
    {" names ", STAND_INS("names", "hash, name, key", "0, " LOST("id") ", " LOST("id"),
                          "SELECT name_id AS id FROM kernel_keys UNION SELECT name_id FROM rollup_kernels"), NULL},
    {" shapes ", STAND_INS("shapes", "grid, block, shared_bytes", "'null', 'null', -1 - id",
                           "SELECT shape_id AS id FROM rollup_kernels"), NULL},
    {" symbols ", "DELETE FROM kernel_symbols WHERE symbol_id NOT IN (SELECT id FROM symbols)", NULL},

    {" kernel_keys ", NULL, add_lost_kernels},
    {" kernel_keys ", WITHOUT_KERNEL("kernel_runs"), NULL},
    {" kernel_keys ", WITHOUT_KERNEL("changed_kernels"), NULL},
    {" kernel_keys ", WITHOUT_KERNEL("stem_runs"), NULL},
    {" kernel_keys ", WITHOUT_KERNEL("regressions"), NULL},
    {NULL, "DELETE FROM regressions WHERE series_id NOT IN (SELECT id FROM series)", NULL},
    {NULL, "DELETE FROM checkpoints WHERE series_id NOT IN (SELECT id FROM series)", NULL},
    {NULL, "DELETE FROM outbox WHERE regression_id <> 0"
           " AND regression_id NOT IN (SELECT id FROM regressions)", NULL},

    /* The daemon removes the rest of a lost run as it does that of a deleted one. */
    {" runs removed_runs ",
     "INSERT INTO removed_runs SELECT run_id, 0 FROM (SELECT run_id FROM gpu_hours UNION"
     " SELECT owner FROM rollups WHERE subject = 0 EXCEPT SELECT id FROM runs) WHERE TRUE"
     " ON CONFLICT DO NOTHING", NULL},
    {" runs ", WITHOUT_RUN("kernel_runs"), NULL},
    {" runs ", WITHOUT_RUN("changed_kernels"), NULL},
    {" runs ", WITHOUT_RUN("run_hours"), NULL},
    {" runs ", WITHOUT_RUN("judged_runs"), NULL},
    {" runs ", WITHOUT_RUN("stem_runs"), NULL},
    {" runs ", WITHOUT_RUN("batch_ids"), NULL},
    {" runs ", WITHOUT_RUN("compared_runs"), NULL},
    {" runs ", WITHOUT_RUN("slowdowns"), NULL},
    {" runs ", WITHOUT_RUN("stretches"), NULL},
    {" runs ", WITHOUT_RUN("time_links"), NULL},
    {" runs ", WITHOUT_RUN("version_changes"), NULL},
    {" runs ", WITHOUT_RUN("held_evidence"), NULL},
    {" runs ", "UPDATE series SET stale_ns = 0", NULL},

    {" launch_pieces ",
     "DELETE FROM launches WHERE (position + length - 1) / ?1 - position / ?1 + 1 <>"
     " (SELECT count(*) FROM launch_pieces"
     "  WHERE id BETWEEN position / ?1 AND (position + launches.length - 1) / ?1)", NULL},
    {" launch_pieces launches ",
     "UPDATE runs SET held_launches ="
     " (SELECT coalesce(sum(launch_count), 0) FROM launches WHERE run_id = runs.id)", NULL},

    {" rollup_kernels ", "UPDATE rollups SET kernel_list = 0 WHERE kernel_list <> 0 AND NOT EXISTS"
                         " (SELECT 1 FROM rollup_kernels WHERE kernel_list = rollups.kernel_list)", NULL},
    {" rollups ", "DELETE FROM rollup_kernels WHERE kernel_list NOT IN (SELECT kernel_list FROM rollups)", NULL},
    {" rollups ", NULL, add_lost_rollups},
    {FIGURE_TABLES,
     "INSERT INTO problems SELECT id, 'damaged_batch', 'the database was damaged, so some launches"
     " are left out' FROM runs WHERE EXISTS (SELECT 1 FROM (SELECT"
     " " LAUNCHES_OF_RUN("1", "r", "") " AS launches"
     " UNION SELECT " LAUNCHES_OF_RUN("2", "r", "") " UNION SELECT " LAUNCHES_OF_RUN("3", "r", "")
     " UNION SELECT " LAUNCHES_OF_RUN("1", "k", KERNEL_ROWS)
     " UNION SELECT " LAUNCHES_OF_RUN("2", "k", KERNEL_ROWS)
     " UNION SELECT " LAUNCHES_OF_RUN("3", "k", KERNEL_ROWS) ")"
     " WHERE launches <> (SELECT total(launches) FROM gpu_hours WHERE run_id = runs.id))"
     " ON CONFLICT DO NOTHING", NULL},
    {FIGURE_TABLES " stale_rollups ",
     "INSERT INTO stale_rollups SELECT 1, subject, owner, hour FROM rollups"
     " WHERE subject > 0 AND level < 2"
     " UNION SELECT 1, 1, workload_id, hour FROM gpu_hours JOIN runs ON runs.id = run_id"
     " UNION SELECT 1, 2, 0, hour FROM gpu_hours UNION SELECT 1, 3, host_id, hour FROM gpu_hours"
     " UNION SELECT 1, 4, gpu_id, hour FROM gpu_hours WHERE TRUE ON CONFLICT DO NOTHING", NULL},

    {" kernel_runs ", "INSERT INTO kernel_runs (run_id, kernel_id, run_ns)"
                      " SELECT DISTINCT run_id, kernel_id, runs.first_ns FROM evidence JOIN runs"
                      " ON runs.id = run_id WHERE kernel_id IN (SELECT id FROM kernel_keys)"
                      " ON CONFLICT DO NOTHING", NULL},
    {" run_hours ", "INSERT INTO run_hours (run_id, hour, first_ns, batches) SELECT run_id, hour,"
                    " max(min(runs.first_ns), hour * 3600000000000), 1 FROM evidence JOIN runs"
                    " ON runs.id = run_id GROUP BY run_id, hour ON CONFLICT DO NOTHING", NULL},
    {" series regressions checkpoints changed_kernels run_hours judged_runs stem_runs ",
     "INSERT INTO changed_kernels SELECT run_id, kernel_id, 0 FROM kernel_runs WHERE TRUE"
     " ON CONFLICT (run_id, kernel_id) DO UPDATE SET hour = 0", NULL},
};
/* clang-format on */

static bool shares_a_word(const char *left, const char *right)
{
    for (; left[0] && left[1]; left += strcspn(left + 1, " ") + 1)
        if (memmem(right, strlen(right), left, strcspn(left + 1, " ") + 2))
            return true;
    return false;
}

static void mend(struct database *writer, void *lossy)
{
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (steps[i].tables && !shares_a_word(lossy, steps[i].tables))
            continue;
        if (steps[i].sql)
            database_change(writer, steps[i].sql, VALUES(LAUNCH_PIECE_BYTES));
        else
            steps[i].call(writer);
    }
}

enum store_status mending_mend(struct store *store, const char *lossy, struct failure *failure)
{
    return store_write(store, mend, (void *)lossy, failure);
}
