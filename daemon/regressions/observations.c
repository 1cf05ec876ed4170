#include "observations.h"

#include <stdlib.h>

#define EVIDENCE_COLUMNS                                                                           \
    "key, family, measured, launches, work, conflicts, timed, log_ns, gpu_ns, lost_ns,"            \
    " lost_basis_ns"

/* From a row that starts with EVIDENCE_COLUMNS. */
static void add_shape(struct database *database, struct rows *row, struct evidence_list *shapes)
{
    struct evidence shape = {.key = column_integer(row, 0), .family = (int)column_integer(row, 1)};
    for (int sum = 0; sum < EVIDENCE_SUM_COUNT; sum++)
        shape.sums[sum] = column_real(row, 2 + sum);
    if (shape.family < 0 || shape.family >= FAMILY_COUNT)
        database_fail(database, "stored evidence is damaged");
    else
        database_require_memory(database, evidence_list_add(shapes, &shape));
}

void observations_of_kernel(struct database *database, int64_t run_id, int64_t kernel_id,
                            int64_t first_hour, int64_t last_hour, struct evidence_list *shapes)
{
    struct rows *rows =
        database_query(database,
                       "SELECT " EVIDENCE_COLUMNS " FROM evidence"
                       " WHERE run_id = ?1 AND kernel_id = ?2 AND hour BETWEEN ?3 AND ?4",
                       VALUES(run_id, kernel_id, first_hour, last_hour));
    shapes->count = 0;
    while (rows_next(rows))
        add_shape(database, rows, shapes);
    evidence_list_sort(shapes);
}

/* One pass over the run's evidence, which starts again after each kernel that has later hours. */
void observations_of_workload(struct database *database, int64_t run_id, const char *gpu_model,
                              struct evidence_list *kernels)
{
    static const char from_kernel[] =
        "SELECT " EVIDENCE_COLUMNS ", kernel_id, hour FROM evidence"
        " WHERE run_id = ?1 AND kernel_id > ?2 ORDER BY kernel_id, hour";
    int64_t model_id = database_integer(database, "SELECT id FROM gpu_models WHERE gpu_model = ?1",
                                        VALUES(gpu_model));
    struct rows *models = database_row(database,
                                       "SELECT min(model_id), max(model_id) FROM rollups"
                                       " WHERE subject = 0 AND level IN (0, 3) AND owner = ?1",
                                       VALUES(run_id));
    bool has_other_models =
        !models || column_integer(models, 0) != model_id || column_integer(models, 1) != model_id;
    rows_end(models);
    struct evidence_list shapes = {0};
    kernels->count = 0;
    for (struct rows *row = database_row(database, from_kernel, VALUES(run_id, 0)); row;) {
        int64_t id = column_integer(row, 11), first_hour = column_integer(row, 12);
        shapes.count = 0;
        while (row && column_integer(row, 11) == id && column_integer(row, 12) <= first_hour + 1) {
            add_shape(database, row, &shapes);
            row = rows_next(row) ? row : NULL;
        }
        if (row && column_integer(row, 11) == id)
            row = database_row(database, from_kernel, VALUES(run_id, id));
        if (has_other_models &&
            database_integer(database, "SELECT model_id FROM kernel_keys WHERE id = ?1",
                             VALUES(id)) != model_id)
            continue;
        evidence_list_sort(&shapes);
        struct evidence kernel =
            observation_total(&(struct observation){.items = shapes.items, .count = shapes.count});
        kernel.key = id;
        database_require_memory(database, evidence_list_add(kernels, &kernel));
    }
    free(shapes.items);
}
