/* The names that the daemon goes by, to tell its own page's requests from those of other sites. */
#ifndef BANKWATCH_ACCESS_SITES_H
#define BANKWATCH_ACCESS_SITES_H

#include "buffer.h"
#include "failure.h"

#define SITE_HOST_BYTES 256

/* What a browser calls an origin. */
struct access_site {
    bool is_https;
    char host[SITE_HOST_BYTES]; /* lower case, with no dot at its end; IPv6 in brackets */
    int port;
};

/* Zero-initialised, it knows only localhost and addresses. */
struct access_sites {
    struct buffer names;            /* owned; each between newlines */
    struct access_site public_site; /* its host is "" if there is none */
};

/* `hosts` is a list with commas or spaces; a port after a host is ignored. The failure quotes the
 * item that is no host. */
bool access_sites_add_hosts(struct access_sites *sites, const char *hosts, struct failure *failure);

/* Also adds the URL's host. */
bool access_sites_set_public_url(struct access_sites *sites, const char *url,
                                 struct failure *failure);
void access_sites_free(struct access_sites *sites);

/* Whether a Host header names the daemon. Any address does: only a name can be made to point first
 * at another site and then here. */
bool access_sites_know_host(const struct access_sites *sites, const char *host);

/* Whether an Origin header is the public URL's, or that of the place that the request went to.
 * `host` is its Host header or NULL, and `is_https` whether it came over TLS. */
bool access_sites_own_origin(const struct access_sites *sites, const char *origin, const char *host,
                             bool is_https);

#endif
