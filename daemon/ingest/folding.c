/* Urgent arrivals are folded as soon as they are stored. The rest wait for a round, which folds all
 * that has arrived, run by run; one begins every few seconds. Sweeping, handing evidence over and
 * settling are chores, which while there are rounds get only a small share of the writer. */
#include "folding.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "fold.h"
#include "held_evidence.h"
#include "rollups.h"
#include "times.h"

/* Rounds are further apart where they would take more than a share of the writer's time. More
 * batches then go into each row that is written. */
#define LEAST_ROUND_NS (3500 * MILLISECOND_NS)
#define MOST_ROUND_NS (30 * SECOND_NS)
#define ROUND_PER_WORK 4

#define SLICE_NS (10 * MILLISECOND_NS)
#define MAX_SLICE_NS (200 * MILLISECOND_NS)

#define BUSY_REST_FACTOR 6 /* times the length of a slice of chores */
#define IDLE_NS (500 * MILLISECOND_NS)
#define LATE_BATCH_NS (5 * MINUTE_NS) /* an hour is settled this long after its end */
#define READ_PATIENCE_NS (5 * SECOND_NS)
#define MAX_READ_PAUSE_NS (20 * MILLISECOND_NS)
#define SHARED_LOOK_NS (25 * MILLISECOND_NS) /* for the urgent arrivals of other daemons */

#define COUNT_BACKLOG "SELECT count(*) FROM unfolded"

/* The runs with the id `?`, and their workloads' latest runs of the baseline. */
#define COMPARED_RUNS                                                                              \
    "run_id IN (SELECT id FROM runs WHERE run = ? UNION SELECT id FROM (SELECT id"                 \
    " FROM baseline_runs WHERE workload IN (SELECT workload FROM runs WHERE run = ?)"              \
    " ORDER BY first_ns DESC LIMIT 16) AS latest)"

/* Lives on the stack of the thread that waits. */
struct wanted_run {
    const char *id;
    struct failure *failure;
    enum store_status status;
    bool is_served;
    struct wanted_run *next;
};

/* A list of arrivals, folded in slices. A change may be run again, so it reads `next` and leaves
 * `reached`. */
struct pass {
    struct store *store;
    const char *condition, *run; /* as for arrivals_list; the first is NULL once they are listed */
    bool holds_evidence;
    int64_t slice_ns, slice_took_ns;
    struct arrival_list list;
    size_t next, reached;
    struct fold_result result;
};

struct folding {
    struct store *store;
    worker_log *log;
    struct worker worker;
    _Atomic int64_t backlog;
    atomic_bool is_busy, has_urgent;
    atomic_bool is_failing; /* and has said so */

    /* The thread's own. */
    int64_t now_ns;
    struct pass round;
    int64_t round_ns, round_work_ns; /* of the latest round */
    bool has_more_chores;
    int64_t chores_took_ns, damaged_in_chores;
    int64_t round_due_ns, chores_due_ns, count_due_ns; /* monotonic */

    pthread_mutex_t mutex; /* for all below */
    pthread_cond_t served;
    struct wanted_run *wanted;
};

static bool is_over(const struct pass *pass)
{
    return !pass->condition && pass->next == pass->list.count;
}

static void fold_slice(struct database *writer, void *context)
{
    struct pass *pass = context;
    struct fold_rules rules = {store_options_of(pass->store)->run_quota, pass->holds_evidence};
    int64_t start_ns = time_monotonic_ns();
    pass->slice_took_ns = 0;
    if (pass->condition)
        arrivals_list(writer, pass->condition, pass->run, &pass->list);
    pass->result = (struct fold_result){0};
    for (pass->reached = pass->next; pass->reached < pass->list.count;) {
        size_t left = pass->list.count - pass->reached;
        size_t count = left < STATEMENT_IDS ? left : STATEMENT_IDS;
        fold_arrivals(writer, &pass->list.ids[pass->reached], count, &rules, &pass->result);
        arrivals_sweep(writer);
        pass->reached += count;
        pass->slice_took_ns = time_monotonic_ns() - start_ns;
        if (pass->slice_took_ns >= pass->slice_ns)
            return;
    }
    if (pass->run)
        pass->result.damaged += held_evidence_release(writer, COMPARED_RUNS, pass->run);
}

static void count_damaged(struct folding *folding, int64_t count)
{
    store_count(folding->store, COUNTER_DAMAGED, count);
    if (count > 0 && folding->log)
        folding->log("a stored batch is damaged and was set aside; its run has the problem "
                     "damaged_batch. Check the disk");
}

static enum store_status go_on(struct folding *folding, struct pass *pass, struct failure *failure)
{
    if ((pass->run ? store_write : store_write_as_leader)(folding->store, fold_slice, pass,
                                                          failure) != STORE_OK)
        return STORE_FAILED;
    pass->condition = NULL;
    pass->next = pass->reached;
    folding->backlog -= pass->result.batches;
    store_count(folding->store, COUNTER_LAUNCHES_PAST_QUOTA, pass->result.launches_past_quota);
    count_damaged(folding, pass->result.damaged);
    return STORE_OK;
}

static enum store_status fold_whole(struct folding *folding, const char *condition, const char *run,
                                    struct failure *failure)
{
    struct pass pass = {folding->store, condition, run, .slice_ns = MAX_SLICE_NS / 4};
    enum store_status status = STORE_OK;
    while (status == STORE_OK && !is_over(&pass))
        status = go_on(folding, &pass, failure);
    if (status == STORE_OK && run && pass.list.count > 0) /* its last slice may have run out */
        status = go_on(folding, &pass, failure);
    free(pass.list.ids);
    return status;
}

static void serve_wanted_runs(struct folding *folding)
{
    pthread_mutex_lock(&folding->mutex);
    struct wanted_run *wanted = folding->wanted;
    folding->wanted = NULL;
    pthread_mutex_unlock(&folding->mutex);

    for (struct wanted_run *each = wanted; each; each = each->next)
        each->status = fold_whole(folding, COMPARED_RUNS, each->id, each->failure);

    pthread_mutex_lock(&folding->mutex);
    for (; wanted; wanted = wanted->next)
        wanted->is_served = true;
    pthread_cond_broadcast(&folding->served);
    pthread_mutex_unlock(&folding->mutex);
}

enum store_status folding_do_urgent(struct folding *folding, struct failure *failure)
{
    int64_t has_any = atomic_exchange(&folding->has_urgent, false) || folding->is_failing;
    if (!has_any && store_is_shared(folding->store) &&
        store_read_integer(folding->store, "SELECT max(id) FROM unfolded WHERE urgency > 0",
                           &has_any, failure) != STORE_OK)
        return STORE_FAILED;
    return has_any ? fold_whole(folding, "urgency > 0", NULL, failure) : STORE_OK;
}

/* Other daemons add to it, or fold it. */
static void count_backlog(struct folding *folding)
{
    int64_t backlog;
    struct failure ignored; /* writing will meet it too */
    if (!store_is_shared(folding->store) || time_monotonic_ns() < folding->count_due_ns)
        return;
    if (store_read_integer(folding->store, COUNT_BACKLOG, &backlog, &ignored) == STORE_OK)
        folding->backlog = backlog;
    folding->count_due_ns = time_monotonic_ns() + IDLE_NS;
}

/* A round that is late takes ever more of the writer, which slows ingest to what can be folded. */
static enum store_status go_on_with_round(struct folding *folding, struct failure *failure)
{
    struct pass *round = &folding->round;
    int64_t clock_ns = time_monotonic_ns();
    bool begins = is_over(round) || round->condition;
    if (begins && (clock_ns < folding->round_due_ns || folding->backlog <= 0))
        return STORE_OK;
    if (begins) {
        round->condition = "urgency = 0";
        round->next = 0;
        folding->round_ns = (int64_t)fmin(
            fmax(ROUND_PER_WORK * (double)folding->round_work_ns, LEAST_ROUND_NS), MOST_ROUND_NS);
        folding->round_work_ns = 0;
    }
    int64_t late_ns = begins ? 0 : clock_ns - (folding->round_due_ns - folding->round_ns / 2);
    int64_t slice_ns = SLICE_NS + (late_ns > 0 ? late_ns / 20 : 0);
    round->slice_ns = slice_ns < MAX_SLICE_NS ? slice_ns : MAX_SLICE_NS;
    enum store_status status = go_on(folding, round, failure);
    folding->round_work_ns += round->slice_took_ns;
    if (status == STORE_OK && begins && round->list.count > 0)
        folding->round_due_ns = clock_ns + folding->round_ns;
    return status;
}

static void chores_slice(struct database *writer, void *context)
{
    struct folding *folding = context;
    int64_t start_ns = time_monotonic_ns(), now_ns = folding->now_ns;
    bool sweeps = true, releases = true, settles = true;
    folding->damaged_in_chores = 0;
    do {
        sweeps = sweeps && arrivals_sweep(writer);
        releases =
            releases && held_evidence_release_due(writer, folding->is_busy ? now_ns : INT64_MAX,
                                                  &folding->damaged_in_chores);
        settles = settles && rollups_settle_before(writer, (now_ns - LATE_BATCH_NS) / HOUR_NS);
        folding->has_more_chores = sweeps || releases || settles;
        folding->chores_took_ns = time_monotonic_ns() - start_ns;
    } while (folding->has_more_chores && folding->chores_took_ns < SLICE_NS);
}

static enum store_status do_chores(struct folding *folding, struct failure *failure)
{
    enum store_status status =
        store_write_as_leader(folding->store, chores_slice, folding, failure);
    count_damaged(folding, status == STORE_OK ? folding->damaged_in_chores : 0);
    int64_t rest_ns = folding->chores_took_ns * (folding->is_busy ? BUSY_REST_FACTOR : 1);
    bool goes_on = status == STORE_OK && folding->has_more_chores && rest_ns < IDLE_NS;
    folding->chores_due_ns = time_monotonic_ns() + (goes_on ? rest_ns : IDLE_NS);
    return status;
}

static int64_t take_turn(void *context)
{
    struct folding *folding = context;
    struct failure failure;
    serve_wanted_runs(folding);
    count_backlog(folding);
    if (!store_leads(folding->store)) {
        folding->is_failing = false;
        folding->round.next = folding->round.list.count;
        return 4 * SHARED_LOOK_NS;
    }
    folding->now_ns = time_now_ns();
    bool has_failed = folding_do_urgent(folding, &failure) != STORE_OK;
    has_failed |= go_on_with_round(folding, &failure) != STORE_OK;
    int64_t clock_ns = time_monotonic_ns(), due_ns = folding->round_due_ns;
    folding->is_busy = !is_over(&folding->round) || clock_ns < due_ns + IDLE_NS;
    has_failed |= clock_ns >= folding->chores_due_ns && do_chores(folding, &failure) != STORE_OK;
    if (has_failed && !folding->is_failing && store_leads(folding->store)) {
        failure_set(&failure, "cannot add batches up, and will keep trying: %s", failure.message);
        folding->log(failure.message);
    }
    folding->is_failing = has_failed;
    if (has_failed || !is_over(&folding->round))
        return has_failed ? IDLE_NS : 0;
    if (due_ns < clock_ns || due_ns > folding->chores_due_ns)
        due_ns = folding->chores_due_ns;
    int64_t rest_ns = due_ns - time_monotonic_ns();
    return store_is_shared(folding->store) && rest_ns > SHARED_LOOK_NS ? SHARED_LOOK_NS : rest_ns;
}

enum store_status folding_do_all(struct folding *folding, int64_t now_ns, struct failure *failure)
{
    enum store_status status = fold_whole(folding, "urgency >= 0", NULL, failure);
    folding->now_ns = now_ns;
    for (folding->has_more_chores = true; status == STORE_OK && folding->has_more_chores;)
        status = do_chores(folding, failure);
    return status;
}

struct folding *folding_create(struct store *store, struct failure *failure)
{
    int64_t backlog;
    if (store_read_integer(store, COUNT_BACKLOG, &backlog, failure) != STORE_OK)
        return NULL;
    struct folding *folding = malloc(sizeof *folding);
    if (!folding) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    /* Urgent arrivals may be left from before. */
    *folding = (struct folding){.store = store,
                                .backlog = backlog,
                                .round = {.store = store, .holds_evidence = true},
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .served = PTHREAD_COND_INITIALIZER,
                                .has_urgent = true};
    return folding;
}

bool folding_start(struct folding *folding, worker_log *log, struct failure *failure)
{
    folding->log = log;
    return worker_start(&folding->worker, take_turn, folding, failure);
}

void folding_destroy(struct folding *folding)
{
    if (!folding)
        return;
    worker_stop(&folding->worker);
    free(folding->round.list.ids);
    free(folding);
}

void folding_note_arrival(struct folding *folding, enum urgency urgency)
{
    folding->backlog++;
    if (urgency == URGENCY_NONE)
        return;
    folding->has_urgent = true;
    worker_wake(&folding->worker);
}

/* The database is asked, as the batch may have come through one daemon and be folded by another. */
void folding_await(struct folding *folding)
{
    struct failure ignored; /* the read will meet it too */
    int64_t last_id = INT64_MAX, until_ns = time_monotonic_ns() + READ_PATIENCE_NS;
    for (long pause_ns = MILLISECOND_NS / 2; folding->worker.is_running && !folding->is_failing;
         pause_ns += pause_ns < MAX_READ_PAUSE_NS ? pause_ns / 2 : 0) {
        struct database *reader = store_begin_lookup(folding->store);
        last_id = database_integer(
            reader, "SELECT max(id) FROM unfolded WHERE urgency > 0 AND urgency = ?1 AND id <= ?2",
            VALUES(URGENCY_AWAITED, last_id));
        store_end_read(folding->store, reader, &ignored);
        if (last_id == 0 || time_monotonic_ns() > until_ns)
            return;
        nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
    }
}

enum store_status folding_await_run(struct folding *folding, const char *id,
                                    struct failure *failure)
{
    int64_t has_any;
    enum store_status status =
        store_read_integer(folding->store, FOLDING_HAS_WORK, &has_any, failure);
    if (status != STORE_OK || !has_any || !folding->worker.is_running)
        return status;
    pthread_mutex_lock(&folding->mutex);
    struct wanted_run wanted = {.id = id, .failure = failure, .next = folding->wanted};
    folding->wanted = &wanted;
    worker_wake(&folding->worker);
    while (!wanted.is_served)
        pthread_cond_wait(&folding->served, &folding->mutex);
    pthread_mutex_unlock(&folding->mutex);
    return wanted.status;
}

int64_t folding_backlog(const struct folding *folding)
{
    return folding->backlog;
}

bool folding_is_busy(const struct folding *folding)
{
    return folding->is_busy;
}
