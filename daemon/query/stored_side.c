#include "stored_side.h"

#include <stdlib.h>
#include <string.h>

#include "batch_reader.h"
#include "compression.h"
#include "rollups.h"
#include "stretches.h"
#include "times.h"

#define MOST_STRETCHES 24

#define HAS_SOURCE                                                                                 \
    " WHERE run_id = ?1 AND ?2 IN (0, model_id) AND time_ns >= ?3 AND (time_ns < ?4 OR ?4 = 0)"

struct side_source stored_side_opening(struct database *database, int64_t run_id, int64_t model_id)
{
    int64_t first_ns = database_integer(
        database, "SELECT min(time_ns) FROM stretches WHERE run_id = ?1", VALUES(run_id));
    return (struct side_source){run_id, model_id, 0, first_ns ? first_ns + STRETCH_OPENING_NS : 0};
}

/* One that cannot be read is left out, unless the run's sum needs it. */
static void add_stretch(struct database *database, int64_t id, struct diff_side *side)
{
    size_t length;
    struct batch *batch = NULL;
    struct failure ignored;
    struct rows *row =
        database_row(database, "SELECT batch, is_exact FROM stretches WHERE id = ?1", VALUES(id));
    char *text = row ? compression_undo(database, column_bytes(row, 0), &length) : NULL;
    if (text && batch_read(text, length, &batch, &ignored) == BATCH_READ_OK)
        diff_side_add_batch(side, batch);
    else
        side->lacks_exact |= row && column_integer(row, 1);
    rows_end(row);
    batch_read_free(batch);
    free(text);
}

void stored_side_add_stretches(struct database *database, struct side_source source,
                               struct diff_side *side)
{
    size_t exact_count = 0;
    /* Every lane has its turn, and the remainder scatters the times. */
    struct rows *rows =
        database_query(database,
                       "SELECT id, is_exact FROM (SELECT id, is_exact, lane, row_number() OVER"
                       " (PARTITION BY lane, is_exact ORDER BY time_ns % 1000003, time_ns) AS turn "
                       "FROM stretches" HAS_SOURCE ") AS numbered ORDER BY is_exact, turn, lane",
                       VALUES(source.run_id, source.model_id, source.since_ns, source.until_ns));
    for (size_t count = 0; rows_next(rows);) {
        bool is_exact = column_integer(rows, 1);
        exact_count += is_exact;
        if (is_exact ? count == 0 : count++ < MOST_STRETCHES)
            add_stretch(database, column_integer(rows, 0), side);
    }
    side->lacks_exact |= exact_count > STRETCH_MOST_EXACT;
    database_require_memory(database, !side->failed);
}

static void read_dimensions(const char *json, int64_t dimensions[3])
{
    for (int axis = 0; axis < 3; axis++) {
        json = json ? strpbrk(json, "[,") : NULL;
        dimensions[axis] = json ? strtoll(++json, NULL, 10) : NOT_MEASURED;
    }
}

static void add_rows(struct database *database, struct side_source source, struct diff_side *side)
{
    bool is_whole = source.until_ns == 0;
    const struct sql_value *values = VALUES(
        source.run_id, source.model_id, source.since_ns / HOUR_NS,
        is_whole ? END_OF_HOURS : source.until_ns / HOUR_NS, is_whole ? LEVEL_ALL : LEVEL_HOUR);
    struct rows *rows =
        database_query(database,
                       "SELECT key, name, grid, block, shared_bytes, (SELECT id FROM kernel_keys"
                       " WHERE name_id = k.name_id AND workload_id = runs.workload_id"
                       " AND model_id = r.model_id), {k.@} FROM runs CROSS JOIN rollups AS r"
                       " CROSS JOIN rollup_kernels AS k CROSS JOIN names CROSS JOIN shapes"
                       " WHERE runs.id = ?1 AND subject = 0 AND level IN (0, ?5) AND owner = ?1"
                       " AND hour BETWEEN ?3 AND ?4 AND ?2 IN (0, model_id)"
                       " AND k.kernel_list = r.kernel_list AND names.id = name_id"
                       " AND shapes.id = shape_id",
                       values);
    while (rows_next(rows) && column_text(rows, 0) && column_text(rows, 1)) {
        struct batch_kernel launch = {.shared_bytes = column_count(rows, 4)};
        read_dimensions(column_text(rows, 2), launch.grid);
        read_dimensions(column_text(rows, 3), launch.block);
        struct side_shape *shape =
            diff_side_shape(side, column_text(rows, 0), column_text(rows, 1), &launch);
        if (!database_require_memory(database, shape))
            return;
        struct figures figures = column_figures(rows, 6);
        figures_add(&shape->figures, &figures);
        shape->kernel->id = column_count(rows, 5);
    }
    rows = database_query(database,
                          "SELECT clock_count, clock_sum_mhz FROM run_hours"
                          " WHERE run_id = ?1 AND hour BETWEEN ?3 AND ?4",
                          values);
    while (rows_next(rows)) {
        side->clock_count += (double)column_integer(rows, 0);
        side->clock_sum_mhz += (double)column_integer(rows, 1);
    }
}

void stored_side_add(struct database *database, struct side_source source, struct diff_side *side)
{
    stored_side_add_stretches(database, source, side);
    add_rows(database, source, side);
}
