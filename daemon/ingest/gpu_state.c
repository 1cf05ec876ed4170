#include "gpu_state.h"

#include <string.h>

#include "times.h"

/* One window may leave all its launches in doubt. For this long, that is no sign of trouble. */
#define GRACE_NS (5 * MINUTE_NS)

/* These are about one window, one kernel or one command, and say nothing of whether the next
 * window can be measured. */
static bool is_passing(const struct batch_problem *problem)
{
    static const char *const codes[] = {
        "bad_setting", "ended_early", "exact_ended",      "launch_stuck",     "launches_lost",
        "no_lineinfo", "none_chosen", "other_traffic",    "spool_full",       "lines_missing",
        "window_lost", "no_batches",  "unreadable_batch", "addresses_failed", "graph_unexplained"};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (strcmp(problem->code, codes[i]) == 0)
            return true;
    return false;
}

void gpu_state_choose_problem(struct arrival *arrival, const struct batch *batch, bool is_measured)
{
    for (size_t i = batch->problem_count; i-- > 0;) {
        bool lasts = !is_passing(&batch->problems[i]);
        if (lasts || !arrival->problem.code || is_passing(&arrival->problem))
            arrival->problem = batch->problems[i];
        arrival->is_blocked |= lasts && !is_measured;
    }
}

/* A job's windows have durations. A run with --lines has none, and an import says nothing of what
 * the GPU can do now. */
static bool lacks_counters(const struct arrival *arrival, const struct figures *figures)
{
    return arrival->method == METHOD_SAMPLED && figures->sums[SUM_DURATION_NS] != NOT_MEASURED;
}

void gpu_state_update(struct database *writer, const struct arrival *arrival,
                      const struct figures *figures, int64_t seen_ns)
{
    const struct catalog_source *source = &arrival->source;
    const struct batch_problem *problem = &arrival->problem;
    const struct sql_value *values =
        VALUES(source->gpu_id, seen_ns, problem->code, problem->message, arrival->run_id);
#define SET_PROBLEM                                                                                \
    "UPDATE gpus SET last_ns = greatest(last_ns, ?2), problem_code = ?3, problem_message = ?4,"    \
    " problem_run_id = ?5"
    if (figures->measured_launches > 0) {
        database_send(writer,
                      SET_PROBLEM ", is_blocked = 0, counted_ns = ?2"
                                  " WHERE id = ?1 AND last_ns <= ?2",
                      values);
    } else if (arrival->is_blocked) {
        /* It may come after later batches, which do not repeat it. */
        database_send(writer,
                      SET_PROBLEM ", is_blocked = 1 WHERE id = ?1 AND (last_ns <= ?2"
                                  " OR (counted_ns < ?2 AND problem_code ISNULL))",
                      values);
    } else {
        if (lacks_counters(arrival, figures))
            database_send(writer,
                          "UPDATE gpus SET is_blocked = 1, problem_code = NULL,"
                          " problem_message = NULL WHERE id = ?1 AND last_ns <= ?2"
                          " AND counted_ns < ?3 AND coalesce(is_blocked, 0) = 0",
                          VALUES(source->gpu_id, seen_ns, seen_ns - GRACE_NS));
        if (!database_change(writer,
                             SET_PROBLEM " WHERE id = ?1 AND last_ns <= ?2"
                                         " AND coalesce(is_blocked, 0) = 0",
                             values))
            database_send(writer, "UPDATE gpus SET last_ns = ?2 WHERE id = ?1 AND last_ns < ?2",
                          VALUES(source->gpu_id, seen_ns));
    }
    /* Setting the host rewrites its index even where it is the same. */
    database_send(writer,
                  "UPDATE gpus SET host_id = ?3 WHERE id = ?1 AND last_ns = ?2"
                  " AND coalesce(host_id, 0) <> ?3",
                  VALUES(source->gpu_id, seen_ns, source->host_id));
}
