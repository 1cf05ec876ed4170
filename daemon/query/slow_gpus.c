#include "slow_gpus.h"

#include "times.h"

#define LATEST_RUNS 5
#define MIN_SLOW_RUNS 2
#define COUNTED_NS (30 * 24 * HOUR_NS)
#define NAMED_NS (7 * 24 * HOUR_NS) /* after its latest run, as it may have been taken out */

#define SLOWDOWNS_IN_SCOPE                                                                         \
    " FROM slowdowns CROSS JOIN runs WHERE runs.id = +run_id AND time_ns >= ?1 AND " IN_SCOPE("?"  \
                                                                                              "2")

/* None unless it was the straggler in the latest. */
static struct slow_gpu count_slow_runs(struct view *view, int64_t gpu_id)
{
    struct slow_gpu gpu = {0};
    struct rows *rows =
        database_query(view->reader,
                       "SELECT is_straggler, slowdown, time_ns" SLOWDOWNS_IN_SCOPE
                       " AND gpu_id = ?3 ORDER BY time_ns DESC, run_id DESC LIMIT ?4",
                       VALUES(view->now_ns - COUNTED_NS, view->scope.teams, gpu_id, LATEST_RUNS));
    if (rows_next(rows) && column_integer(rows, 0) &&
        column_integer(rows, 2) >= view->now_ns - NAMED_NS) {
        gpu = (struct slow_gpu){.runs = 1, .slowdown = column_real(rows, 1)};
        while (rows_next(rows))
            gpu.runs += column_integer(rows, 0);
    }
    rows_end(rows);
    return gpu;
}

void slow_gpus_find(struct slow_gpus *slow, struct view *view)
{
    struct database *reader = view->reader;
    struct rows *rows = database_query(
        reader,
        "SELECT gpus.id, gpu_uuid, host FROM (SELECT +gpu_id AS gpu_id" SLOWDOWNS_IN_SCOPE
        " AND is_straggler = 1 GROUP BY 1 HAVING count(*) >= ?3 AND max(time_ns) >= ?4) AS slow"
        " CROSS JOIN gpus CROSS JOIN hosts WHERE gpus.id = gpu_id AND hosts.id = host_id"
        " ORDER BY 3, 2",
        VALUES(view->now_ns - COUNTED_NS, view->scope.teams, MIN_SLOW_RUNS,
               view->now_ns - NAMED_NS));
    while (rows_next(rows)) {
        int64_t id = column_integer(rows, 0);
        struct slow_gpu gpu = count_slow_runs(view, id);
        if (gpu.runs < MIN_SLOW_RUNS)
            continue;
        gpu.uuid = column_keep(reader, &slow->texts, rows, 1);
        gpu.host = column_keep(reader, &slow->texts, rows, 2);
        struct slow_gpu *kept = map_add(&slow->by_id, MAP_BYTES(id), sizeof gpu, NULL);
        if (database_require_memory(reader, kept))
            *kept = gpu;
    }
}

void slow_gpus_free(struct slow_gpus *slow)
{
    map_free(&slow->by_id);
    map_free(&slow->texts);
}
