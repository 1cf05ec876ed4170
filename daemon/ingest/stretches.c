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

#define OF_ITS_RUN " FROM stretches WHERE run_id = ?1"
#define IS_OPENING "(SELECT coalesce(min(time_ns), ?3)" OF_ITS_RUN ") > ?3 - ?7"
#define OF_HOUR OF_ITS_RUN " AND lane = ?2 AND is_exact = 0 AND time_ns >= ?3 / ?8 * ?8"
#define MOST_IN_HOUR "CASE WHEN " IS_OPENING " THEN ?9 ELSE 1 END"

/* An hour keeps its earliest and a run its lowest lanes, so what stays does not depend on the order
 * in which the batches came. No statement here makes the writer wait for an answer. */
void stretches_add(struct database *writer, const struct batch *batch, int64_t run_id,
                   int64_t model_id, const struct buffer *packed)
{
    if (packed->length == 0)
        return;
    const struct sql_value *values =
        VALUES(run_id, diff_lane_of(&batch->source), batch->time_ns, batch->method == METHOD_EXACT,
               model_id, unpacking_of(packed), STRETCH_OPENING_NS, HOUR_NS, MOST_IN_OPENING_HOUR,
               MOST_LANES, STRETCH_MOST_EXACT);
    /* clang-format off */
    database_send(writer,
        "INSERT INTO stretches (run_id, lane, time_ns, is_exact, model_id, batch)"
        " SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE CASE WHEN ?4 = 1"
        "  THEN (SELECT count(*)" OF_ITS_RUN " AND is_exact = 1) <= ?11"
        "  ELSE (SELECT count(*)" OF_HOUR " AND time_ns <= ?3) < " MOST_IN_HOUR " END"
        " AND (SELECT count(DISTINCT lane)" OF_ITS_RUN " AND lane < ?2) < ?10", values);
    database_send(writer,
        "DELETE FROM stretches WHERE id IN (SELECT id" OF_HOUR " AND time_ns / ?8 = ?3 / ?8"
        "  ORDER BY time_ns LIMIT 100 OFFSET (SELECT " MOST_IN_HOUR "))", values);
    database_send(writer,
        "DELETE" OF_ITS_RUN " AND lane >= (SELECT DISTINCT lane" OF_ITS_RUN
        "  ORDER BY lane LIMIT 1 OFFSET ?10)", values);
    database_send(writer,
        "INSERT INTO changed_kernels SELECT ?1, " CHANGED_STRETCHES " WHERE " IS_OPENING
        " AND EXISTS (SELECT 1" OF_ITS_RUN " AND lane = ?2 AND time_ns = ?3) ON CONFLICT DO NOTHING",
        values);
    /* clang-format on */
}
