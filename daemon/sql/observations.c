#include "observations.h"

#include <stdlib.h>

void observations_add(struct database *writer, int64_t run_id, int64_t kernel_id, int64_t hour,
                      const struct evidence *evidence)
{
    struct sql_value values[5 + EVIDENCE_SUM_COUNT + 1] = {
        SQL_INTEGER(run_id), SQL_INTEGER(kernel_id), SQL_INTEGER(hour), SQL_INTEGER(evidence->key),
        SQL_INTEGER(evidence->family)};
    for (int sum = 0; sum < EVIDENCE_SUM_COUNT; sum++)
        values[5 + sum] = SQL_REAL(evidence->sums[sum]);
    database_change(
        writer,
        "INSERT INTO evidence VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)"
        " ON CONFLICT (run_id, kernel_id, hour, key) DO UPDATE SET measured = measured + ?6,"
        " launches = launches + ?7, work = work + ?8, conflicts = conflicts + ?9,"
        " timed = timed + ?10, log_ns = log_ns + ?11, gpu_ns = gpu_ns + ?12,"
        " lost_ns = lost_ns + ?13, lost_basis_ns = lost_basis_ns + ?14",
        values);
}

void observations_of_kernel(struct database *database, int64_t run_id, int64_t kernel_id,
                            int64_t first_hour, int64_t last_hour, struct evidence_list *shapes)
{
    sqlite3_stmt *rows = database_query(
        database,
        "SELECT key, family, measured, launches, work, conflicts, timed, log_ns, gpu_ns, lost_ns,"
        " lost_basis_ns FROM evidence"
        " WHERE run_id = ?1 AND kernel_id = ?2 AND hour BETWEEN ?3 AND ?4",
        SQL_VALUES(SQL_INTEGER(run_id), SQL_INTEGER(kernel_id), SQL_INTEGER(first_hour),
                   SQL_INTEGER(last_hour)));
    shapes->count = 0;
    while (database_next(database, rows)) {
        struct evidence shape = {.key = sqlite3_column_int64(rows, 0),
                                 .family = sqlite3_column_int(rows, 1)};
        for (int sum = 0; sum < EVIDENCE_SUM_COUNT; sum++)
            shape.sums[sum] = sqlite3_column_double(rows, 2 + sum);
        if (shape.family < 0 || shape.family >= FAMILY_COUNT)
            database_fail(database, "stored evidence is damaged");
        else if (!evidence_list_add(shapes, &shape))
            database_fail(database, "out of memory");
    }
    evidence_list_sort(shapes);
}

void observations_of_workload(struct database *database, int64_t run_id, const char *gpu_model,
                              struct evidence_list *kernels)
{
    struct evidence_list shapes = {0};
    sqlite3_stmt *rows =
        database_query(database,
                       "SELECT kernel_id, public_id, first_hour FROM kernel_spans"
                       " CROSS JOIN kernels ON id = kernel_id WHERE run_id = ?1 AND gpu_model = ?2",
                       SQL_VALUES(SQL_INTEGER(run_id), SQL_TEXT(gpu_model)));
    kernels->count = 0;
    while (database_next(database, rows)) {
        int64_t hour = sqlite3_column_int64(rows, 2);
        observations_of_kernel(database, run_id, sqlite3_column_int64(rows, 0), hour, hour + 1,
                               &shapes);
        struct evidence kernel =
            observation_total(&(struct observation){.items = shapes.items, .count = shapes.count});
        kernel.key = sqlite3_column_int64(rows, 1);
        if (!evidence_list_add(kernels, &kernel))
            database_fail(database, "out of memory");
    }
    free(shapes.items);
}
