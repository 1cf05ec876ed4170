#include "judge.h"

#include <stdlib.h>
#include <time.h>

#include "detection.h"
#include "times.h"

#define SLICE_NS (20 * MILLISECOND_NS)
#define BETWEEN_SLICES_NS (10 * MILLISECOND_NS)
#define BUSY_REST_FACTOR 4 /* times the slice's length */
#define IDLE_NS (50 * MILLISECOND_NS)
#define REST_FACTOR 20 /* times the round's length */
#define PATIENCE_NS (3 * SECOND_NS)
#define MAX_REST_NS SECOND_NS

struct judge {
    struct ingest *ingest;
    worker_log *log;
    struct worker worker;
    struct judging_round round;
    int64_t round_start_ns;
    bool is_failing; /* and has said so */
};

static int64_t back_off(struct judge *judge, struct failure *failure)
{
    failure_set(failure, "cannot look for regressions, and will keep trying: %s", failure->message);
    if (!judge->is_failing && store_leads(judge->ingest->store))
        judge->log(failure->message);
    judge->is_failing = true;
    return MAX_REST_NS;
}

static int64_t take_turn(void *context)
{
    struct judge *judge = context;
    struct failure failure;
    if (!store_leads(judge->ingest->store))
        return IDLE_NS;
    if (judge->round.is_over) {
        int64_t has_work;
        if (store_read_integer(judge->ingest->store, DETECTION_HAS_WORK, &has_work, &failure) !=
            STORE_OK)
            return back_off(judge, &failure);
        if (!has_work)
            return IDLE_NS;
        judge->round = (struct judging_round){0};
        judge->round_start_ns = time_monotonic_ns();
    }
    judge->round.is_hurried = folding_is_busy(judge->ingest->folding);
    if (detection_judge(judge->ingest->store, &judge->round, time_now_ns(), SLICE_NS, &failure) !=
        STORE_OK)
        return back_off(judge, &failure);
    judge->is_failing = false;
    int64_t rest_ns = BETWEEN_SLICES_NS;
    if (judge->round.is_over)
        rest_ns = (time_monotonic_ns() - judge->round_start_ns) * REST_FACTOR;
    else if (judge->round.is_hurried)
        rest_ns = judge->round.slice_took_ns * BUSY_REST_FACTOR;
    return rest_ns < MAX_REST_NS ? rest_ns : MAX_REST_NS;
}

struct judge *judge_start(struct ingest *ingest, worker_log *log, struct failure *failure)
{
    struct judge *judge = malloc(sizeof *judge);
    if (!judge) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *judge = (struct judge){.ingest = ingest, .log = log, .round.is_over = true};
    if (worker_start(&judge->worker, take_turn, judge, failure))
        return judge;
    free(judge);
    return NULL;
}

void judge_await_run(struct judge *judge, const char *run)
{
    struct failure ignored; /* the check will meet it too */
    for (int64_t until_ns = time_monotonic_ns() + PATIENCE_NS;
         judge && time_monotonic_ns() < until_ns;) {
        struct database *reader = store_begin_lookup(judge->ingest->store);
        bool has_work = database_integer(
            reader,
            "SELECT 1 FROM baseline_runs AS own WHERE run = ?1 AND commit_id ISNULL AND (EXISTS"
            " (SELECT 1 FROM changed_kernels WHERE run_id = own.id) OR EXISTS"
            " (SELECT 1 FROM series WHERE stale_ns NOTNULL AND workload = own.workload)) LIMIT 1",
            VALUES(run));
        store_end_read(judge->ingest->store, reader, &ignored);
        if (!has_work)
            return;
        nanosleep(&(struct timespec){.tv_nsec = BETWEEN_SLICES_NS}, NULL);
    }
}

void judge_stop(struct judge *judge)
{
    if (judge)
        worker_stop(&judge->worker);
    free(judge);
}
