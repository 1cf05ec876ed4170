/* Each transaction leaves work that is whole, so a daemon that is killed goes on where it was. */
#include "upgrade_series.h"

#include <stdlib.h>

#include "checkpoints.h"
#include "compression.h"
#include "detector_state.h"
#include "history.h"
#include "runs.h"
#include "times.h"

#define SLICE_NS (500 * MILLISECOND_NS)

struct slice {
    int64_t last_run_id, reached_run_id; /* a change may be run again */
    bool is_done;
};

/* Adds the kernel's state at its floor to its stem's, and moves that to the later of the two. */
static void join_floors(struct database *writer, int64_t old_id, int64_t id, int64_t kernel_id)
{
    const struct sql_value *values = VALUES(-old_id, id);
    int64_t floor_ns =
        database_integer(writer, "SELECT floor_ns FROM series WHERE id = ?2", values);
    struct checkpoint checkpoint = {.series_id = id, floor_ns};
    struct detector detector = {0};
    checkpoints_load(writer, &checkpoint, floor_ns, &detector);
    struct rows *row =
        database_row(writer, "SELECT state FROM checkpoints WHERE series_id = ?1", values);
    size_t length;
    void *bytes = row ? compression_undo(writer, column_bytes(row, 0), &length) : NULL;
    rows_end(row);
    if (bytes)
        detector_load_first_format(&detector, kernel_id, bytes, length);
    database_change(writer, "DELETE FROM checkpoints WHERE series_id IN (?1, ?2)", values);
    database_change(writer,
                    "UPDATE series SET floor_ns = greatest(floor_ns,"
                    " (SELECT floor_ns FROM old_series WHERE id = -?1)) WHERE id = ?2",
                    values);
    checkpoint.time_ns =
        database_integer(writer, "SELECT floor_ns FROM series WHERE id = ?2", values);
    if (detector.count > 0 || detector.share)
        checkpoints_save(writer, &checkpoint, &detector);
    detector_free(&detector);
    free(bytes);
}

static bool convert_series(struct database *writer)
{
    struct rows *row = database_row(writer, "SELECT id, kernel_id, floor_ns FROM old_series", NULL);
    if (!row)
        return false;
    int64_t old_id = column_integer(row, 0), kernel_id = column_integer(row, 1);
    bool has_floor = column_integer(row, 2) > 0;
    rows_end(row);
    int64_t id = database_find_or_add(
        writer,
        "SELECT series.id FROM old_series AS old CROSS JOIN series USING (workload, gpu_model,"
        " run_id) WHERE old.id = ?1 AND stem_id = ?2",
        "INSERT INTO series (workload, gpu_model, stem_id, configuration, run_id, stale_ns,"
        " newest_run_id) SELECT workload, gpu_model, ?2, 0, run_id, 0, 0 FROM old_series"
        " WHERE id = ?1",
        VALUES(old_id, history_stem_of(writer, kernel_id)));
    database_change(writer, "UPDATE regressions SET series_id = ?2 WHERE series_id = ?1",
                    VALUES(-old_id, id));
    if (has_floor)
        join_floors(writer, old_id, id, kernel_id);
    return database_change(writer, "DELETE FROM old_series WHERE id = ?1", VALUES(old_id));
}

/* All runs need their place before any series is judged, or it would lack some. */
static bool take_next_run(struct database *writer, struct slice *slice)
{
    int64_t id = database_integer(writer,
                                  "SELECT min(id) FROM runs WHERE id > ?1"
                                  " AND id NOT IN (SELECT run_id FROM judged_runs)",
                                  VALUES(slice->reached_run_id));
    if (id == 0)
        return false;
    slice->reached_run_id = id;
    runs_note_change(writer, id);
    history_take_run(writer, id);
    return true;
}

static void convert_slice(struct database *writer, void *context)
{
    struct slice *slice = context;
    int64_t until_ns = time_monotonic_ns() + SLICE_NS;
    slice->reached_run_id = slice->last_run_id;
    do
        slice->is_done = !convert_series(writer) && !take_next_run(writer, slice);
    while (!slice->is_done && time_monotonic_ns() < until_ns);
}

bool upgrade_series(struct store *store, upgrade_progress *report, struct failure *failure)
{
    int64_t is_under_way = 0;
    enum store_status status =
        store_read_integer(store, "SELECT 1 FROM upgrade", &is_under_way, failure);
    for (struct slice slice = {.is_done = !is_under_way}; status == STORE_OK && !slice.is_done;
         slice.last_run_id = slice.reached_run_id) {
        if (!report(0))
            return FAIL(failure, "the upgrade was stopped, and goes on at the next start");
        status = store_write(store, convert_slice, &slice, failure);
    }
    return status == STORE_OK || FAIL(failure, "cannot upgrade the database: %s", failure->message);
}
