/* The writer has a thread, which commits all the changes that wait as one transaction. So they
 * share one sync, and the busier the daemon the larger the groups. */
#include "store.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "times.h"

#define READER_COUNT 7 /* of which the last is only for lookups */

const struct store_options store_unlimited = {
    .launch_life_ns = INT64_MAX,
    .launch_cap_bytes = INT64_MAX,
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
    bool is_committed;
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
    atomic_bool is_backing_up;

    pthread_t thread;
    bool has_thread;
    struct database *writer; /* the thread's */

    pthread_mutex_t mutex; /* for all below */
    pthread_cond_t change_waits, reader_free;
    bool is_closing;
    struct waiting_change *waiting, **waiting_end;
    struct reader readers[READER_COUNT];
    int64_t read_count;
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

/* From `first` up to, but not including, `end`. */
static bool commit(struct database *writer, struct waiting_change *first,
                   const struct waiting_change *end)
{
    struct failure failure;
    database_begin(writer, (struct give_up){0});
    for (struct waiting_change *each = first; each != end; each = each->next)
        if (each->failure)
            each->change(writer, each->context);
    bool is_committed = database_end(writer, &failure);
    for (struct waiting_change *each = first; each != end; each = each->next) {
        each->is_committed = is_committed;
        if (!is_committed && each->failure)
            *each->failure = failure;
    }
    return is_committed;
}

static void commit_group(struct store *store, struct waiting_change *group)
{
    if (!commit(store->writer, group, NULL)) {
        engine_tidy(store->engine, true, await_readers, store);
        /* One change that fails must not take the others with it. */
        for (struct waiting_change *each = group; each && group->next; each = each->next)
            commit(store->writer, each, each->next);
    }
    for (struct waiting_change *each = group; each; each = each->next)
        if (!each->failure)
            each->change(store->writer, each->context);
}

/* NULL once the store closes. */
static struct waiting_change *await_group(struct store *store)
{
    pthread_mutex_lock(&store->mutex);
    while (!store->waiting && !store->is_closing)
        pthread_cond_wait(&store->change_waits, &store->mutex);
    struct waiting_change *group = store->waiting;
    store->waiting = NULL;
    store->waiting_end = &store->waiting;
    pthread_mutex_unlock(&store->mutex);
    return group;
}

static void *write_changes(void *context)
{
    struct store *store = context;
    for (struct waiting_change *group; (group = await_group(store));) {
        commit_group(store, group);
        for (struct waiting_change *next; group; group = next) {
            next = group->next;
            sem_post(&group->done);
        }
        engine_tidy(store->engine, false, await_readers, store);
    }
    return NULL;
}

static bool prepare_tables(struct store *store, struct failure *failure)
{
    static const char *const tables_with_figures[] = {"rollups", "rollup_kernels", "gpu_hours"};
    if (!engine_migrate(store->engine, store->writer, failure))
        return false;
    database_begin(store->writer, (struct give_up){0});
    for (size_t i = 0; i < COUNT_OF(tables_with_figures); i++)
        database_add_figure_columns(store->writer, tables_with_figures[i]);
    return database_end(store->writer, failure);
}

static bool connect_all(struct store *store, const char *name, struct failure *failure)
{
    store->engine = engine_open(name, failure);
    store->writer = store->engine ? engine_connect(store->engine, true, failure) : NULL;
    if (!store->writer || !prepare_tables(store, failure))
        return false;
    for (int i = 0; i < READER_COUNT; i++) {
        store->readers[i].database = engine_connect(store->engine, false, failure);
        if (!store->readers[i].database)
            return false;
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
    failure_set(failure, "cannot open the database %s: %s", name, failure->message);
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
    for (int i = 0; i < READER_COUNT; i++)
        engine_disconnect(store->readers[i].database);
    engine_disconnect(store->writer);
    engine_close(store->engine);
    free(store);
}

static bool take_turn(struct store *store, store_change *change, void *context,
                      struct failure *failure)
{
    struct waiting_change mine = {.change = change, .context = context, .failure = failure};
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

enum store_status store_write(struct store *store, store_change *change, void *context,
                              struct failure *failure)
{
    if (take_turn(store, change, context, failure))
        return STORE_OK;
    store_count(store, COUNTER_WRITE_FAILURES, 1);
    failure_set(failure, "cannot write to the database: %s", failure->message);
    return STORE_FAILED;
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

enum store_status store_check(struct store *store, struct failure *failure)
{
    int64_t last_id;
    return store_read_integer(store, "SELECT max(id) FROM runs", &last_id, failure);
}

struct copying {
    struct engine_copy *copy;
    bool has_more;
};

static void copy_more(struct database *writer, void *context)
{
    (void)writer;
    struct copying *copying = context;
    copying->has_more = engine_copy_more(copying->copy);
}

enum store_status store_back_up(struct store *store, int *fd, struct failure *failure)
{
    if (atomic_exchange(&store->is_backing_up, true)) {
        failure_set(failure, "another backup is being made; try again when it is done");
        return STORE_WRONG_STATE;
    }
    struct copying copying = {engine_begin_copy(store->engine, failure), .has_more = true};
    while (copying.copy && copying.has_more)
        take_turn(store, copy_more, &copying, NULL);
    *fd = copying.copy ? engine_end_copy(copying.copy, failure) : -1;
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
    engine_sizes(store->engine, &health.database_bytes, &health.wal_bytes);
    return health;
}
