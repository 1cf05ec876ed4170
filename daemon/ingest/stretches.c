#include "stretches.h"

#include <stdlib.h>

#include "compression.h"
#include "diff_side.h"
#include "times.h"

#define MOST_LANES 8
#define MOST_IN_OPENING_HOUR 6 /* of a lane; later hours have one */

struct buffer stretches_pack(const struct batch *batch)
{
    static const struct batch_problem partial = {.code = DIFF_PARTIAL_CODE};
    struct batch kept = {.id = batch->id,
                         .time_ns = batch->time_ns,
                         .method = batch->method,
                         .run = {.id = batch->run.id, .workload = batch->run.workload},
                         .source = batch->source,
                         .columns = COLUMN_BIT(COLUMN_KERNEL),
                         .problems = &partial,
                         .problem_count = diff_batch_is_partial(batch),
                         .stretch = batch->stretch};
    struct buffer text = {0}, packed = {0};
    bool is_exact = batch->method == METHOD_EXACT;
    kept.source.library_count = 0;
    text.failed = is_exact && !diff_stretch_of_rows(batch, &kept.stretch);
    if (text.failed || kept.stretch.span_ns > 0 || kept.problem_count > 0) {
        batch_write(&text, &kept);
        packed = compression_apply(&text);
    }
    if (is_exact)
        free((void *)kept.stretch.kernels);
    buffer_free(&text);
    return packed;
}

/* What stays does not depend on the order in which the batches came. */
static void thin_out(struct database *writer, int64_t run_id, int64_t lane, int64_t time_ns,
                     bool is_opening)
{
    database_send(writer,
                  "DELETE FROM stretches WHERE id IN (SELECT id FROM stretches WHERE run_id = ?1 "
                  "AND lane = ?2"
                  " AND time_ns >= ?3 AND time_ns < ?3 + ?4 AND is_exact = 0 ORDER BY time_ns "
                  "LIMIT 100 OFFSET ?5)",
                  VALUES(run_id, lane, time_ns / HOUR_NS * HOUR_NS, HOUR_NS,
                         is_opening ? MOST_IN_OPENING_HOUR : 1));
    database_send(
        writer,
        "DELETE FROM stretches WHERE run_id = ?1 AND lane >= (SELECT DISTINCT lane FROM stretches"
        " WHERE run_id = ?1 ORDER BY lane LIMIT 1 OFFSET ?2)",
        VALUES(run_id, MOST_LANES));
}

void stretches_add(struct database *writer, const struct batch *batch, int64_t run_id,
                   int64_t model_id, const struct buffer *packed)
{
    if (packed->length == 0)
        return;
    int64_t lane = diff_lane_of(&batch->source);
    bool is_exact = batch->method == METHOD_EXACT;
    struct rows *row = database_row(
        writer,
        "SELECT count(DISTINCT CASE WHEN lane < ?2 THEN lane END), coalesce(sum(is_exact), 0),"
        " coalesce(min(time_ns), ?3) FROM stretches WHERE run_id = ?1",
        VALUES(run_id, lane, batch->time_ns));
    if (!row)
        return;
    bool is_wanted = column_integer(row, 0) < MOST_LANES &&
                     (!is_exact || column_integer(row, 1) <= STRETCH_MOST_EXACT);
    bool is_opening = batch->time_ns - column_integer(row, 2) < STRETCH_OPENING_NS;
    rows_end(row);
    if (!is_wanted)
        return;
    database_send(writer,
                  "INSERT INTO stretches (run_id, lane, time_ns, is_exact, model_id, batch) VALUES "
                  "(?1, ?2, ?3, ?4, ?5, ?6)",
                  VALUES(run_id, lane, batch->time_ns, is_exact, model_id, unpacking_of(packed)));
    thin_out(writer, run_id, lane, batch->time_ns, is_opening);
    if (is_opening)
        database_send(writer,
                      "INSERT INTO changed_kernels VALUES (?1, " CHANGED_STRETCHES
                      ") ON CONFLICT DO NOTHING",
                      VALUES(run_id));
}
