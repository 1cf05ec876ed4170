/* The writer has a thread, which commits all the changes that wait as one transaction. So they
 * share one sync, and the busier the daemon the larger the groups. */
#include "store.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "sqlite/sqlite_backup.h"
#include "sqlite/sqlite_file.h"
#include "times.h"

#define READER_COUNT 7                /* of which the last is only for lookups */
#define UNHEALTHY_NS (10 * SECOND_NS) /* after a change has failed */
#define MAX_BYTES_LOOKED_THROUGH (256 * MEBIBYTE)

#define CROWD 3 /* changes in one group */
#define GATHER_STEP_NS (2 * MILLISECOND_NS)
#define MOST_GATHER_STEPS 10

const struct store_options store_unlimited = {
    .launch_life_ns = INT64_MAX,
    .launch_cap_bytes = INT64_MAX,
    .database_cap_bytes = INT64_MAX,
    .history_life_ns = INT64_MAX,
    .run_quota = INT64_MAX,
    .silence_ns = 5 * MINUTE_NS,
    .prompt_burst = 2000,
    .young_burst = 200,
};

/* Lives on its caller's stack. */
struct waiting_change {
    store_change *change;
    void *context;
    struct failure *failure; /* NULL for a task that runs between two transactions */
    bool needs_lead, is_committed;
    sem_t done;
    struct waiting_change *next;
};

struct reader {
    struct database *database;
    int64_t read_number; /* of the read under way; 0 while it is free */
};

struct store {
    const struct store_options *options;
    struct engine *engine;
    _Atomic int64_t counters[COUNTER_COUNT];
    atomic_bool is_backing_up, leads;
    _Atomic int64_t catalog_epoch;

    pthread_t thread;
    bool has_thread;
    struct database *writer;               /* the thread's, as are the next three */
    int64_t reconnect_count, shared_epoch; /* as they were at its latest transaction */
    bool has_ended_epoch;                  /* in the transaction under way */

    pthread_mutex_t mutex; /* for all below */
    pthread_cond_t change_waits, reader_free;
    bool is_closing;
    struct waiting_change *waiting, **waiting_end;
    struct reader readers[READER_COUNT];
    int64_t read_count;
    struct failure write_failure;
    int64_t unhealthy_until_ns; /* monotonic */
};

static void await_readers(void *context, int64_t patience_ns)
{
    struct store *store = context;
    int64_t until_ns = time_now_ns() + patience_ns;
    struct timespec until = {until_ns / SECOND_NS, until_ns % SECOND_NS};
    pthread_mutex_lock(&store->mutex);
    int64_t latest = store->read_count;
    for (const struct reader *each = store->readers; each < store->readers + READER_COUNT; each++)
        while (each->read_number != 0 && each->read_number <= latest &&
               pthread_cond_timedwait(&store->reader_free, &store->mutex, &until) == 0)
            continue;
    pthread_mutex_unlock(&store->mutex);
}

/* Another daemon may have deleted from the catalog, and another server may lack its latest rows. */
static void catch_up(struct store *store)
{
    struct database *writer = store->writer;
    int64_t epoch = database_integer(writer, "SELECT catalog_epoch FROM upkeep", NULL);
    if (epoch != store->shared_epoch || writer->reconnect_count != store->reconnect_count)
        store->catalog_epoch++;
    store->shared_epoch = epoch;
    store->reconnect_count = writer->reconnect_count;
}

/* From `first` up to, but not including, `end`. */
static bool commit(struct store *store, struct waiting_change *first,
                   const struct waiting_change *end)
{
    struct database *writer = store->writer;
    struct failure failure = {"another daemon leads now"};
    database_begin(writer, (struct give_up){0});
    if (store_is_shared(store))
        catch_up(store);
    bool leads = writer->leads;
    for (struct waiting_change *each = first; each != end; each = each->next)
        if (each->failure && (leads || !each->needs_lead))
            each->change(writer, each->context);
    bool is_committed = database_end(writer, &failure);
    store->leads = store->leads && writer->leads;
    /* Up to the commit, readers could still find the rows that were deleted. */
    store->catalog_epoch += store->has_ended_epoch;
    store->has_ended_epoch = false;
    for (struct waiting_change *each = first; each != end; each = each->next) {
        each->is_committed = is_committed && (leads || !each->needs_lead);
        if (!each->is_committed && each->failure)
            *each->failure = failure;
    }
    return is_committed;
}

/* One change that fails must not take the others with it, and tidying may have made room. But a
 * commit whose server was lost may have happened, and is not for this thread to repeat. */
static void try_singly(struct store *store, struct waiting_change *group)
{
    struct database *writer = store->writer;
    bool is_worth_it = group->next || writer->lacks_room;
    writer->kind->tidy(writer, true, await_readers, store);
    for (struct waiting_change *each = group; each && is_worth_it; each = each->next) {
        if (!each->failure || writer->is_cut_off || commit(store, each, each->next))
            continue;
        if (writer->lacks_room)
            writer->kind->tidy(writer, true, await_readers, store);
    }
}

/* A request's change that gets through shows that writing works, so one that can never be made does
 * not take a working daemon out of service. A lost server or lead shows in other ways. */
static void note_outcome(struct store *store, const struct waiting_change *change)
{
    const struct database *writer = store->writer;
    pthread_mutex_lock(&store->mutex);
    if (change->is_committed && !change->needs_lead) {
        store->unhealthy_until_ns = 0;
    } else if (!change->is_committed && !writer->is_cut_off &&
               (writer->leads || !change->needs_lead)) {
        store->write_failure = *change->failure;
        store->unhealthy_until_ns = time_monotonic_ns() + UNHEALTHY_NS;
    }
    pthread_mutex_unlock(&store->mutex);
}

static void commit_group(struct store *store, struct waiting_change *group)
{
    const struct waiting_change *first_change = group;
    while (first_change && !first_change->failure)
        first_change = first_change->next;
    if (first_change && !commit(store, group, NULL))
        try_singly(store, group);
    for (struct waiting_change *each = group; each; each = each->next) {
        if (!each->failure)
            each->change(store->writer, each->context);
        else
            note_outcome(store, each);
    }
}

/* A commit writes many pages however few changes it has. So it waits a little while requests keep
 * coming, unless the leader has work, which takes longer than that. The caller holds the mutex. */
static void gather(struct store *store)
{
    struct waiting_change **seen_end = &store->waiting;
    for (int step = 0; step < MOST_GATHER_STEPS && *seen_end; step++) {
        for (; *seen_end; seen_end = &(*seen_end)->next)
            if ((*seen_end)->needs_lead)
                return;
        pthread_mutex_unlock(&store->mutex);
        nanosleep(&(struct timespec){.tv_nsec = GATHER_STEP_NS}, NULL);
        pthread_mutex_lock(&store->mutex);
    }
}

/* NULL once the store closes. */
static struct waiting_change *await_group(struct store *store, bool is_crowded)
{
    pthread_mutex_lock(&store->mutex);
    while (!store->waiting && !store->is_closing)
        pthread_cond_wait(&store->change_waits, &store->mutex);
    if (is_crowded)
        gather(store);
    struct waiting_change *group = store->waiting;
    store->waiting = NULL;
    store->waiting_end = &store->waiting;
    pthread_mutex_unlock(&store->mutex);
    return group;
}

static void *write_changes(void *context)
{
    struct store *store = context;
    size_t count = 0;
    for (struct waiting_change *group; (group = await_group(store, count >= CROWD));) {
        count = 0;
        commit_group(store, group);
        for (struct waiting_change *next; group; group = next, count++) {
            next = group->next;
            sem_post(&group->done);
        }
        store->engine->kind->tidy(store->writer, false, await_readers, store);
    }
    return NULL;
}

static bool connect_all(struct store *store, const char *name, struct failure *failure)
{
    if (!(store->writer = engine_open_writer(name, failure)))
        return false;
    store->engine = store->writer->engine;
    store->leads = !store_is_shared(store);
    for (int i = 0; i < READER_COUNT; i++) {
        store->readers[i].database = store->engine->kind->connect(store->engine, false, failure);
        if (!store->readers[i].database)
            return FAIL(failure, "cannot open the database: %s", failure->message);
    }
    int error = pthread_create(&store->thread, NULL, write_changes, store);
    store->has_thread = error == 0;
    return error == 0 || FAIL(failure, "cannot start a thread: %s", strerror(error));
}

struct store *store_open(const char *name, const struct store_options *options,
                         struct failure *failure)
{
    struct store *store = malloc(sizeof *store);
    if (!store) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *store = (struct store){.options = options,
                            .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .change_waits = PTHREAD_COND_INITIALIZER,
                            .reader_free = PTHREAD_COND_INITIALIZER,
                            .waiting_end = &store->waiting};
    if (connect_all(store, name, failure))
        return store;
    store_close(store);
    return NULL;
}

const struct store_options *store_options_of(const struct store *store)
{
    return store->options;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    pthread_mutex_lock(&store->mutex);
    store->is_closing = true;
    pthread_cond_signal(&store->change_waits);
    pthread_mutex_unlock(&store->mutex);
    if (store->has_thread)
        pthread_join(store->thread, NULL);
    for (int i = 0; i < READER_COUNT && store->readers[i].database; i++)
        store->engine->kind->disconnect(store->readers[i].database);
    engine_close_writer(store->writer);
    free(store);
}

static bool take_turn(struct store *store, struct waiting_change mine)
{
    sem_init(&mine.done, 0, 0);
    pthread_mutex_lock(&store->mutex);
    *store->waiting_end = &mine;
    store->waiting_end = &mine.next;
    pthread_mutex_unlock(&store->mutex);
    pthread_cond_signal(&store->change_waits);
    while (sem_wait(&mine.done) != 0)
        continue;
    sem_destroy(&mine.done);
    return mine.is_committed;
}

static enum store_status write_change(struct store *store, struct waiting_change change)
{
    if (take_turn(store, change))
        return STORE_OK;
    store_count(store, COUNTER_WRITE_FAILURES, store->leads || !change.needs_lead);
    failure_set(change.failure, "cannot write to the database: %s", change.failure->message);
    return STORE_FAILED;
}

enum store_status store_write(struct store *store, store_change *change, void *context,
                              struct failure *failure)
{
    return write_change(store, (struct waiting_change){change, context, .failure = failure});
}

enum store_status store_write_as_leader(struct store *store, store_change *change, void *context,
                                        struct failure *failure)
{
    return write_change(store,
                        (struct waiting_change){change, context, failure, .needs_lead = true});
}

bool store_is_shared(const struct store *store)
{
    return store->engine->kind->is_shared;
}

struct claim {
    struct store *store;
    bool has_lock;
};

static void claim_lead(struct database *writer, void *context)
{
    struct claim *claim = context;
    claim->store->leads = claim->store->leads && writer->leads;
    writer->kind->claim_lead(writer);
    claim->has_lock = writer->leads;
    claim->store->leads = claim->store->leads && writer->leads;
}

bool store_claim_lead(struct store *store)
{
    struct claim claim = {.store = store};
    take_turn(store, (struct waiting_change){claim_lead, .context = &claim});
    return claim.has_lock;
}

static void begin_leading(struct database *writer, void *store)
{
    ((struct store *)store)->leads = writer->leads;
}

void store_begin_leading(struct store *store)
{
    take_turn(store, (struct waiting_change){begin_leading, .context = store});
}

bool store_leads(const struct store *store)
{
    return store->leads;
}

int64_t store_catalog_epoch(const struct store *store)
{
    return store->catalog_epoch;
}

void store_end_catalog_epoch(struct store *store, struct database *writer)
{
    database_change(writer, "UPDATE upkeep SET catalog_epoch = catalog_epoch + 1", NULL);
    store->catalog_epoch++;
    store->has_ended_epoch = true;
}

/* Takes one of the readers from `first` to `last`. */
static struct database *begin_read(struct store *store, int first, int last, struct give_up give_up)
{
    int at = first;
    pthread_mutex_lock(&store->mutex);
    while (store->readers[at].read_number != 0) {
        if (at == last)
            pthread_cond_wait(&store->reader_free, &store->mutex);
        at = at == last ? first : at + 1;
    }
    store->readers[at].read_number = ++store->read_count;
    pthread_mutex_unlock(&store->mutex);
    database_begin(store->readers[at].database, give_up);
    return store->readers[at].database;
}

struct database *store_begin_read(struct store *store, struct give_up give_up)
{
    return begin_read(store, 0, READER_COUNT - 2, give_up);
}

struct database *store_begin_lookup(struct store *store)
{
    return begin_read(store, READER_COUNT - 1, READER_COUNT - 1, (struct give_up){0});
}

enum store_status store_end_read(struct store *store, struct database *reader,
                                 struct failure *failure)
{
    bool is_read = database_end(reader, failure) ||
                   FAIL(failure, "cannot read the database: %s", failure->message);
    pthread_mutex_lock(&store->mutex);
    for (struct reader *each = store->readers; each < store->readers + READER_COUNT; each++)
        if (each->database == reader)
            each->read_number = 0;
    pthread_cond_broadcast(&store->reader_free);
    pthread_mutex_unlock(&store->mutex);
    return is_read ? STORE_OK : STORE_FAILED;
}

enum store_status store_read_integer(struct store *store, const char *sql, int64_t *integer,
                                     struct failure *failure)
{
    struct database *reader = store_begin_lookup(store);
    *integer = database_integer(reader, sql, NULL);
    return store_end_read(store, reader, failure);
}

bool store_get_damage(struct store *store, struct failure *damage)
{
    return engine_get_damage(store->engine, damage);
}

/* SQLite's check cannot be interrupted, and the log grows for as long as it reads. */
void store_look_for_damage(struct store *store)
{
    struct failure failure;
    if (store->engine->kind != &sqlite_kind)
        return;
    struct database *reader = store_begin_read(store, (struct give_up){0});
    if (database_sizes(reader).used_bytes <= MAX_BYTES_LOOKED_THROUGH)
        database_verify_file(reader, false, &failure);
    store_end_read(store, reader, &failure);
}

enum store_status store_check(struct store *store, struct failure *failure)
{
    int64_t last_id;
    if (store_read_integer(store, "SELECT max(id) FROM runs", &last_id, failure) != STORE_OK ||
        store_get_damage(store, failure))
        return STORE_FAILED;
    pthread_mutex_lock(&store->mutex);
    bool is_failing = time_monotonic_ns() < store->unhealthy_until_ns;
    failure_set(failure, "cannot write to the database: %s", store->write_failure.message);
    pthread_mutex_unlock(&store->mutex);
    return is_failing ? STORE_FAILED : STORE_OK;
}

struct copying {
    struct sqlite_copy *copy;
    bool has_more;
};

static void copy_more(struct database *writer, void *context)
{
    struct copying *copying = context;
    copying->has_more = sqlite_copy_more(copying->copy, writer);
}

enum store_status store_back_up(struct store *store, int *fd, struct failure *failure)
{
    if (store->engine->kind != &sqlite_kind) {
        failure_set(failure, "the database is on PostgreSQL; back it up with pg_dump, or with "
                             "pg_basebackup and archived WAL");
        return STORE_WRONG_STATE;
    }
    if (atomic_exchange(&store->is_backing_up, true)) {
        failure_set(failure, "another backup is being made; try again when it is done");
        return STORE_WRONG_STATE;
    }
    struct copying copying = {sqlite_begin_copy(store->engine, failure), .has_more = true};
    while (copying.copy && copying.has_more)
        take_turn(store, (struct waiting_change){copy_more, .context = &copying});
    *fd = copying.copy ? sqlite_end_copy(copying.copy, failure) : -1;
    store->is_backing_up = false;
    return *fd >= 0 ? STORE_OK : STORE_FAILED;
}

void store_count(struct store *store, enum store_counter counter, int64_t amount)
{
    store->counters[counter] += amount;
}

struct store_health store_get_health(struct store *store)
{
    struct store_health health = {0};
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        health.counters[counter] = store->counters[counter];
    pthread_mutex_lock(&store->mutex);
    for (const struct waiting_change *each = store->waiting; each; each = each->next)
        health.waiting_changes++;
    pthread_mutex_unlock(&store->mutex);
    return health;
}
