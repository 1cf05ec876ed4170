/* Keeps slow and idle clients from holding the daemon's connections.
 *
 * libmicrohttpd's timeout starts again with every byte, and at its limit it turns new clients away
 * however idle the old ones are. So a thread here cuts connections that pass a deadline, and near
 * the limit each new connection displaces the one that has gone longest without a request. */
#ifndef BANKWATCH_CONNECTION_WATCH_H
#define BANKWATCH_CONNECTION_WATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How many times the idle time a body, or a reply, may take. */
#define WATCH_TRANSFER_FACTOR 4

struct connection_watch;
struct watched_connection;

enum connection_phase {
    CONNECTION_AWAITING,     /* a request's headers */
    CONNECTION_TRANSFERRING, /* its body, or the reply */
    CONNECTION_ANSWERING,    /* the daemon's turn, with no deadline */
};

/* NULL without memory or a thread. */
struct connection_watch *connection_watch_create(size_t max_connections, int64_t idle_ns);

/* After every connection has been removed. Takes NULL too. */
void connection_watch_destroy(struct connection_watch *watch);

/* `fd` stays the caller's, and must stay open until the connection is removed: to cut it is only to
 * shut it down. Without memory it is cut at once and NULL returned, which the next two take. */
struct watched_connection *connection_watch_add(struct connection_watch *watch, int fd);
void connection_watch_remove(struct connection_watch *watch, struct watched_connection *connection);
void connection_watch_enter(struct connection_watch *watch, struct watched_connection *connection,
                            enum connection_phase phase);

/* Whether there are so many connections that none should be kept after its reply. */
bool connection_watch_is_crowded(struct connection_watch *watch);

#endif
