#include "straggler_watch.h"

#include <stdlib.h>

#include "run_speeds.h"
#include "times.h"

#define RUNS_AT_ONCE 16
#define TURN_NS (50 * MILLISECOND_NS) /* after this, no further run is begun */
#define REST_FACTOR 30                /* times a turn's reading */
#define MIN_REST_NS SECOND_NS
#define HEARD_HOURS 2
#define WAIT_FACTOR 3 /* times a run's age, until it is compared again */
#define MAX_WAIT_NS HOUR_NS

struct compared_run {
    int64_t id, last_ns, held_launches, created_ns;
};

struct found {
    const struct compared_run *run;
    int64_t gpu_id;
    double slowdown;
};

struct turn {
    struct database *reader;
    int64_t now_ns;
    struct compared_run runs[RUNS_AT_ONCE];
    size_t run_count; /* that have been compared; the next is at hand */
    struct found *found;
    size_t found_count, found_capacity;
};

/* Those that have changed and waited longest. A wait that is too long was set by a wrong clock. */
static size_t find_runs(struct turn *turn)
{
    size_t count = 0;
    struct rows *rows = database_query(
        turn->reader,
        "SELECT id, runs.last_ns, runs.held_launches, created_ns FROM runs"
        " LEFT JOIN compared_runs AS was ON was.run_id = runs.id WHERE heard_hour >= ?1"
        " AND (was.run_id ISNULL AND runs.held_launches > 0 OR (due_ns <= ?2 OR due_ns > ?3)"
        " AND (runs.last_ns <> was.last_ns OR runs.held_launches > was.held_launches))"
        " ORDER BY coalesce(due_ns, created_ns) LIMIT ?4",
        VALUES(turn->now_ns / HOUR_NS - HEARD_HOURS, turn->now_ns, turn->now_ns + MAX_WAIT_NS,
               RUNS_AT_ONCE));
    while (rows_next(rows))
        turn->runs[count++] =
            (struct compared_run){column_integer(rows, 0), column_integer(rows, 1),
                                  column_integer(rows, 2), column_integer(rows, 3)};
    return count;
}

static void keep_slowdown(void *context, int64_t gpu_id, double slowdown)
{
    struct turn *turn = context;
    if (database_require_memory(
            turn->reader, ARRAY_RESERVE(turn->found, turn->found_capacity, turn->found_count + 1)))
        turn->found[turn->found_count++] =
            (struct found){&turn->runs[turn->run_count], gpu_id, slowdown};
}

static void compare_runs(struct turn *turn)
{
    const struct selection all = {.reader = turn->reader, .end_hour = END_OF_HOURS, .method = ANY};
    size_t count = find_runs(turn);
    int64_t end_ns = time_monotonic_ns() + TURN_NS;
    for (; turn->run_count < count && time_monotonic_ns() < end_ns &&
           !database_has_failed(turn->reader);
         turn->run_count++) {
        struct run_speeds speeds;
        run_speeds_open(&speeds, &all, turn->runs[turn->run_count].id);
        run_speeds_visit(&speeds, keep_slowdown, turn);
        run_speeds_close(&speeds);
    }
}

/* A run may have been deleted since it was read. */
static void write_turn(struct database *writer, void *context)
{
    const struct turn *turn = context;
    for (const struct compared_run *run = turn->runs; run < turn->runs + turn->run_count; run++) {
        if (!database_integer(writer, "SELECT 1 FROM runs WHERE id = ?1", VALUES(run->id)))
            continue;
        int64_t age_ns = turn->now_ns - run->created_ns;
        int64_t wait_ns =
            age_ns < 0 || age_ns > MAX_WAIT_NS / WAIT_FACTOR ? MAX_WAIT_NS : age_ns * WAIT_FACTOR;
        int64_t time_ns = run->last_ns < turn->now_ns ? run->last_ns : turn->now_ns;
        database_send(writer,
                      "INSERT INTO compared_runs VALUES (?1, ?2, ?3, ?4) ON CONFLICT (run_id)"
                      " DO UPDATE SET last_ns = ?2, held_launches = ?3, due_ns = ?4",
                      VALUES(run->id, run->last_ns, run->held_launches, turn->now_ns + wait_ns));
        database_send(writer, "UPDATE slowdowns SET time_ns = ?2 WHERE run_id = ?1",
                      VALUES(run->id, time_ns));
        for (size_t i = 0; i < turn->found_count; i++) {
            const struct found *found = &turn->found[i];
            if (found->run == run)
                database_send_row(
                    writer,
                    "INSERT INTO slowdowns VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (run_id, gpu_id)"
                    " DO UPDATE SET slowdown = excluded.slowdown,"
                    " is_straggler = excluded.is_straggler",
                    VALUES(run->id, found->gpu_id, time_ns, found->slowdown,
                           slowdown_is_straggling(found->slowdown)));
        }
    }
}

static bool is_stopping(void *context)
{
    const struct straggler_watch *watch = context;
    return watch->worker.is_stopping;
}

static int64_t take_turn(void *context)
{
    struct straggler_watch *watch = context;
    if (!store_leads(watch->store))
        return MIN_REST_NS;
    struct failure failure, write_failure;
    struct turn turn = {store_begin_read(watch->store, (struct give_up){is_stopping, watch}),
                        .now_ns = time_now_ns()};
    int64_t start_ns = time_monotonic_ns();
    compare_runs(&turn);
    int64_t rest_ns = (time_monotonic_ns() - start_ns) * REST_FACTOR;
    bool is_read = store_end_read(watch->store, turn.reader, &failure) == STORE_OK;
    /* The run that could not be read, which is the last, is noted without its slowdowns, or a
     * damaged one would hold up all others. What cannot be written is tried again, and /healthz
     * shows it. */
    while (!is_read && turn.found_count > 0 &&
           turn.found[turn.found_count - 1].run == &turn.runs[turn.run_count - 1])
        turn.found_count--;
    if (turn.run_count > 0 && !is_stopping(watch))
        store_write_as_leader(watch->store, write_turn, &turn, &write_failure);
    free(turn.found);
    if (!is_read && !watch->is_failing && !is_stopping(watch) && store_leads(watch->store)) {
        failure_set(&failure, "cannot look for stragglers, and will keep trying: %s",
                    failure.message);
        watch->log(failure.message);
    }
    watch->is_failing = !is_read;
    bool has_more = turn.run_count == RUNS_AT_ONCE;
    return has_more || rest_ns > MIN_REST_NS ? rest_ns : MIN_REST_NS;
}

bool straggler_watch_start(struct straggler_watch *watch, struct store *store, worker_log *log,
                           struct failure *failure)
{
    *watch = (struct straggler_watch){.store = store, .log = log};
    return worker_start(&watch->worker, take_turn, watch, failure);
}
