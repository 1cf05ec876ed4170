/* Requests to a server, over a connection that is kept between them. Given several that are alike,
 * it stays with one until that gives no reply, or a 502, 503 or 504, and then tries the others.
 *
 * Redirects are not followed, so neither a token nor a body goes anywhere else, and a certificate
 * is always verified. The usual proxy variables apply, except to loopback. A client is for one
 * thread at a time, and the process must ignore or block SIGPIPE. */
#ifndef BANKWATCH_HTTP_CLIENT_H
#define BANKWATCH_HTTP_CLIENT_H

#include <stdatomic.h>
#include <stdint.h>

#include "buffer.h"
#include "failure.h"

struct http_client;

struct http_options {
    const char *server;     /* [http[s]://]HOST[:PORT][/PREFIX], or several with spaces between */
    const char *token_file; /* or NULL */
    const char *ca_file;    /* PEM certificates to trust, or NULL for the system's */
    int64_t timeout_ns;     /* for one whole request to one server */
    const atomic_bool *cancel; /* or NULL; once true, a request gives up within about a second */
};

/* Zero-initialise it, use it for any number of requests, and free `body`. */
struct http_reply {
    long status;
    struct buffer body;
    int64_t retry_after_ns; /* 0 unless the server said */
    int64_t date_ns;        /* the server's Date header; 0 if it sent none */
    bool nobody_listens;    /* the request failed because no connection could be made */
};

/* Keeps no pointer from `options` but `cancel`. Call it before starting threads. */
struct http_client *http_client_create(const struct http_options *options, struct failure *failure);
void http_client_destroy(struct http_client *client);

/* For messages, without any password: the URL of the server in use, or of all. They stay the
 * client's. */
const char *http_client_server(const struct http_client *client);
const char *http_client_servers(const struct http_client *client);

/* `path` is escaped already and may have a query. True if a whole reply came, of any status. */
bool http_get(struct http_client *client, const char *path, struct http_reply *reply,
              struct failure *failure);
bool http_post(struct http_client *client, const char *path, const char *content_type,
               const struct buffer *body, struct http_reply *reply, struct failure *failure);
bool http_delete(struct http_client *client, const char *path, struct http_reply *reply,
                 struct failure *failure);

/* A GET whose body, if the status is 200, goes to `fd` and may be of any size. */
bool http_download(struct http_client *client, const char *path, int fd, struct http_reply *reply,
                   struct failure *failure);

/* Explains a reply that is no success, with the fix if its status implies one. `detail` may be
 * NULL. */
void http_explain(const struct http_client *client, const struct http_reply *reply,
                  const char *detail, struct failure *failure);

#endif
