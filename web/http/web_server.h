/* Serves the routes over HTTP or HTTPS, on threads of its own. */
#ifndef BANKWATCH_WEB_SERVER_H
#define BANKWATCH_WEB_SERVER_H

#include "access.h"
#include "daemon.h"

struct web_server;

struct web_options {
    const char *listen; /* HOST:PORT, an IPv6 host in brackets */
    struct access_options access;
    const char *user_header;          /* in which a sign-in proxy names the user */
    const char *groups_header;        /* ... and their groups; NULL if it does not */
    const char *tls_certificate_file; /* both or neither */
    const char *tls_key_file;
    int64_t max_connections;
    int64_t idle_ns;
    void (*log)(const char *message); /* for warnings and failures; called on any thread */
};

/* Checks the options, reads their files and binds the address, but answers nothing yet. Their
 * texts must outlive it. Call it before starting threads. */
struct web_server *web_server_create(const struct web_options *options, struct failure *failure);

/* With the address and port that were bound. It stays the server's. */
const char *web_server_url(const struct web_server *server);

/* `daemon` must outlive the server. */
bool web_server_start(struct web_server *server, struct daemon *daemon, struct failure *failure);

/* Takes no more requests, finishes those that it took, and frees the server. Takes NULL too. */
void web_server_destroy(struct web_server *server);

#endif
