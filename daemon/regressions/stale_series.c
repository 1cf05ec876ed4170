#include "stale_series.h"

#include "times.h"

/* `key` is the series' stem, configuration and run, and then its stale time. */
#define MAKE_STALE(key, stems, condition)                                                          \
    "INSERT INTO series AS old (workload, gpu_model, team, newest_run_id, first_ns, stem_id,"      \
    " configuration, run_id, stale_ns) SELECT workload, gpu_model, team, ?1, position_ns, " key    \
    " FROM judged_runs AS j CROSS JOIN runs CROSS JOIN (" stems ") AS s CROSS JOIN gpu_models"     \
    " WHERE j.run_id = ?1 AND runs.id = ?1 AND gpu_models.id = model_id AND position_ns >= 0"      \
    " AND " condition " ON CONFLICT (stem_id, run_id, workload, configuration, gpu_model, team)"   \
    " DO UPDATE SET stale_ns = least(old.stale_ns, excluded.stale_ns),"                            \
    " first_ns = least(old.first_ns, excluded.first_ns),"                                          \
    " newest_run_id = greatest(old.newest_run_id, ?1)"                                             \
    " WHERE old.stale_ns ISNULL OR old.stale_ns > excluded.stale_ns OR old.newest_run_id < ?1"     \
    " OR old.first_ns > excluded.first_ns"

#define ALL_STEMS "SELECT DISTINCT stem_id, model_id FROM stem_runs WHERE run_id = ?1"
#define ALL_MODELS "SELECT DISTINCT model_id FROM stem_runs WHERE run_id = ?1"

#define COUNTED_MODELS "SELECT DISTINCT model_id FROM stretches WHERE run_id = ?1"
#define HAS_CHANGED_OPENING                                                                        \
    "EXISTS (SELECT 1 FROM changed_kernels WHERE run_id = ?1 AND hour <= start_hour + 1)"

#define CHANGES                                                                                    \
    " FROM changed_kernels AS c CROSS JOIN stem_runs AS s"                                         \
    " WHERE c.run_id = ?1 AND s.run_id = ?1 AND s.kernel_id = c.kernel_id"
#define CHANGED_STEMS                                                                              \
    "SELECT stem_id, model_id, min(hour) AS hour, min(hour - opening_hour) AS "                    \
    "past_opening" CHANGES " GROUP BY stem_id, model_id"
#define CHANGED_MODELS "SELECT DISTINCT model_id" CHANGES " AND hour <= opening_hour"

#define HAS_LATER_HOURS "last_hour > start_hour + 1"
#define IS_AMONG_LATER_HOURS                                                                       \
    "last_hour >= later_hour AND s.hour <= coalesce((SELECT hour FROM run_hours WHERE run_id = ?1" \
    " AND hour >= later_hour ORDER BY hour LIMIT 1 OFFSET " LATER_HOURS "), last_hour)"

/* A run may end a verdict by being there at all, or by lacking a kernel. */
#define WAKE_AWAITING                                                                              \
    "UPDATE series SET stale_ns = ?3 WHERE stale_ns ISNULL"                                        \
    " AND workload = (SELECT workload FROM runs WHERE id = ?1)"                                    \
    " AND awaits_ns >= (SELECT position_ns FROM judged_runs WHERE run_id = ?1)"

static void run_all(struct database *writer, const char *const *statements, int64_t run_id)
{
    for (; *statements; statements++)
        database_send(writer, *statements, VALUES(run_id, HOUR_NS, INT64_MAX));
}

void stale_series_of_run(struct database *writer, int64_t run_id)
{
    static const char *const statements[] = {
        MAKE_STALE("stem_id, configuration, 0, position_ns", ALL_STEMS, "1 = 1"),
        MAKE_STALE("0, configuration, 0, position_ns", ALL_MODELS, "1 = 1"),
        MAKE_STALE("2, configuration, 0, position_ns", COUNTED_MODELS, "1 = 1"),
        MAKE_STALE("stem_id, 0, ?1, 0", ALL_STEMS, HAS_LATER_HOURS),
        WAKE_AWAITING,
        NULL,
    };
    run_all(writer, statements, run_id);
}

void stale_series_of_changes(struct database *writer, int64_t run_id)
{
    static const char *const statements[] = {
        MAKE_STALE("stem_id, configuration, 0, position_ns", CHANGED_STEMS,
                   "(past_opening <= 0 OR (" IS_AMONG_LATER_HOURS "))"),
        MAKE_STALE("0, configuration, 0, position_ns", CHANGED_MODELS, "1 = 1"),
        MAKE_STALE("2, configuration, 0, position_ns", COUNTED_MODELS, HAS_CHANGED_OPENING),
        MAKE_STALE("stem_id, 0, ?1, CASE WHEN hour > start_hour + 1 THEN hour * ?2 ELSE 0 END",
                   CHANGED_STEMS, HAS_LATER_HOURS),
        WAKE_AWAITING,
        NULL,
    };
    run_all(writer, statements, run_id);
}
