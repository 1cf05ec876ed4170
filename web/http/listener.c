#include "listener.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "text.h"

#define NUMERIC_HOST_BYTES 64 /* an IPv6 address with its interface */

static bool split_address(const char *address, char host[NI_MAXHOST], const char **port)
{
    const char *colon = strrchr(address, ':');
    int64_t number;
    if (!colon || !text_parse_count(colon + 1, &number) || number > UINT16_MAX)
        return false;
    *port = colon + 1;
    size_t length = (size_t)(colon - address);
    if (length >= 2 && address[0] == '[' && colon[-1] == ']') {
        address++;
        length -= 2;
    } else if (memchr(address, ':', length)) {
        return false;
    }
    snprintf(host, NI_MAXHOST, "%.*s", (int)length, address);
    return length > 0 && length < NI_MAXHOST;
}

/* A name such as localhost has both kinds, and clients look at 127.0.0.1 by default. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *first)
{
    for (const struct addrinfo *each = first; each; each = each->ai_next)
        if (each->ai_family == AF_INET)
            return each;
    return first;
}

static bool is_loopback(const union socket_address *place)
{
    if (place->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&place->v6.sin6_addr);
    return ntohl(place->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool listener_resolve(struct listener *listener, const char *address, struct failure *failure)
{
    const char *port;
    *listener = (struct listener){.fd = -1};
    text_copy(listener->given, sizeof listener->given, address);
    if (!split_address(address, listener->host, &port))
        return FAIL(failure,
                    "cannot listen on \"%s\": give HOST:PORT, as in 127.0.0.1:8632 or "
                    "[::1]:8632",
                    address);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *places;
    int error = getaddrinfo(listener->host, port, &hints, &places);
    if (error)
        return FAIL(failure, "cannot listen on %s: %s", address, gai_strerror(error));
    const struct addrinfo *chosen = prefer_ipv4(places);
    memcpy(&listener->place, chosen->ai_addr, chosen->ai_addrlen);
    listener->place_bytes = chosen->ai_addrlen;
    listener->is_loopback = is_loopback(&listener->place);
    freeaddrinfo(places);
    return true;
}

static bool describe(struct listener *listener, const char *scheme)
{
    union socket_address bound = {.v6 = {0}};
    socklen_t length = sizeof bound;
    char host[NUMERIC_HOST_BYTES], port[sizeof "65535"];
    if (getsockname(listener->fd, &bound.any, &length) != 0 ||
        getnameinfo(&bound.any, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    snprintf(listener->url, sizeof listener->url,
             bound.any.sa_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s", scheme, host, port);
    return true;
}

bool listener_open(struct listener *listener, const char *scheme, struct failure *failure)
{
    const int on = 1;
    const struct sockaddr *place = &listener->place.any;
    listener->fd = socket(place->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->fd >= 0 &&
        setsockopt(listener->fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(listener->fd, place, listener->place_bytes) == 0 &&
        listen(listener->fd, SOMAXCONN) == 0 && describe(listener, scheme))
        return true;
    failure_set(failure, "cannot listen on %s: %s; give --listen another address", listener->given,
                strerror(errno));
    if (listener->fd >= 0)
        close(listener->fd);
    listener->fd = -1;
    return false;
}
