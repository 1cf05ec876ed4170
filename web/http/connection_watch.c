#include "connection_watch.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <time.h>

#include "times.h"

#define ROUND_NS (250 * MILLISECOND_NS)

struct watched_connection {
    int fd;
    enum connection_phase phase;
    int64_t since_ns; /* when the phase began */
    bool is_cut;      /* and so no longer in the list */
    LIST_ENTRY(watched_connection) link;
};

struct connection_watch {
    size_t max_connections;
    int64_t idle_ns;
    pthread_t thread;
    sem_t should_end;

    pthread_mutex_t mutex; /* for all below, and the connections */
    LIST_HEAD(, watched_connection) connections;
    size_t count;
};

static void unlist(struct connection_watch *watch, struct watched_connection *connection)
{
    LIST_REMOVE(connection, link);
    watch->count--;
}

static void cut(struct connection_watch *watch, struct watched_connection *connection)
{
    shutdown(connection->fd, SHUT_RDWR);
    connection->is_cut = true;
    unlist(watch, connection);
}

static bool is_late(const struct connection_watch *watch,
                    const struct watched_connection *connection, int64_t now_ns)
{
    int64_t factor = connection->phase == CONNECTION_TRANSFERRING ? WATCH_TRANSFER_FACTOR : 1;
    return connection->phase != CONNECTION_ANSWERING &&
           (now_ns - connection->since_ns) / factor > watch->idle_ns;
}

static bool await_end(struct connection_watch *watch)
{
    int64_t until_ns = time_now_ns() + ROUND_NS;
    struct timespec until = {until_ns / SECOND_NS, until_ns % SECOND_NS};
    return sem_timedwait(&watch->should_end, &until) == 0;
}

static void *cut_the_late(void *context)
{
    struct connection_watch *watch = context;
    while (!await_end(watch)) {
        pthread_mutex_lock(&watch->mutex);
        int64_t now_ns = time_monotonic_ns();
        for (struct watched_connection *next, *each = LIST_FIRST(&watch->connections); each;
             each = next) {
            next = LIST_NEXT(each, link);
            if (is_late(watch, each, now_ns))
                cut(watch, each);
        }
        pthread_mutex_unlock(&watch->mutex);
    }
    return NULL;
}

struct connection_watch *connection_watch_create(size_t max_connections, int64_t idle_ns)
{
    struct connection_watch *watch = malloc(sizeof *watch);
    if (!watch)
        return NULL;
    *watch = (struct connection_watch){
        .max_connections = max_connections, .idle_ns = idle_ns, .mutex = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&watch->should_end, 0, 0);
    if (pthread_create(&watch->thread, NULL, cut_the_late, watch) == 0)
        return watch;
    sem_destroy(&watch->should_end);
    free(watch);
    return NULL;
}

void connection_watch_destroy(struct connection_watch *watch)
{
    if (!watch)
        return;
    sem_post(&watch->should_end);
    pthread_join(watch->thread, NULL);
    sem_destroy(&watch->should_end);
    free(watch);
}

static void cut_the_idlest(struct connection_watch *watch)
{
    struct watched_connection *idlest = NULL;
    for (struct watched_connection *each = LIST_FIRST(&watch->connections); each;
         each = LIST_NEXT(each, link))
        if (each->phase == CONNECTION_AWAITING && (!idlest || each->since_ns <= idlest->since_ns))
            idlest = each;
    if (idlest)
        cut(watch, idlest);
}

struct watched_connection *connection_watch_add(struct connection_watch *watch, int fd)
{
    struct watched_connection *connection = malloc(sizeof *connection);
    if (!connection) {
        shutdown(fd, SHUT_RDWR);
        return NULL;
    }
    *connection = (struct watched_connection){.fd = fd, .since_ns = time_monotonic_ns()};
    pthread_mutex_lock(&watch->mutex);
    /* Short of the limit, as a connection that was cut takes a moment to go. */
    if (watch->count >= watch->max_connections * 3 / 4)
        cut_the_idlest(watch);
    LIST_INSERT_HEAD(&watch->connections, connection, link);
    watch->count++;
    pthread_mutex_unlock(&watch->mutex);
    return connection;
}

void connection_watch_remove(struct connection_watch *watch, struct watched_connection *connection)
{
    pthread_mutex_lock(&watch->mutex);
    if (connection && !connection->is_cut)
        unlist(watch, connection);
    pthread_mutex_unlock(&watch->mutex);
    free(connection);
}

void connection_watch_enter(struct connection_watch *watch, struct watched_connection *connection,
                            enum connection_phase phase)
{
    if (!connection)
        return;
    pthread_mutex_lock(&watch->mutex);
    connection->phase = phase;
    connection->since_ns = time_monotonic_ns();
    pthread_mutex_unlock(&watch->mutex);
}

bool connection_watch_is_crowded(struct connection_watch *watch)
{
    pthread_mutex_lock(&watch->mutex);
    bool is_crowded = watch->count > watch->max_connections / 2;
    pthread_mutex_unlock(&watch->mutex);
    return is_crowded;
}
