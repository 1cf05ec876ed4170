/* The listening socket. It is opened here and not by libmicrohttpd, so that a failure has a cause
 * to tell and port 0 a number, and in two steps, so that an address is judged before it is bound.
 */
#ifndef BANKWATCH_LISTENER_H
#define BANKWATCH_LISTENER_H

#include <netdb.h>
#include <netinet/in.h>

#include "failure.h"

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct listener {
    char given[NI_MAXHOST]; /* the whole address, for messages */
    char host[NI_MAXHOST];  /* as given, without brackets */
    union socket_address place;
    socklen_t place_bytes;
    bool is_loopback;

    int fd;       /* -1 until it is open; then the caller's to close */
    char url[96]; /* with the address and port that were bound */
};

/* Fills in the first group. `address` is HOST:PORT, an IPv6 host in brackets. */
bool listener_resolve(struct listener *listener, const char *address, struct failure *failure);

/* `scheme` starts the URL. */
bool listener_open(struct listener *listener, const char *scheme, struct failure *failure);

#endif
