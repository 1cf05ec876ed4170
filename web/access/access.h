/* Decides from a request's headers alone whether it is let in. docs/security.md has the rules. */
#ifndef BANKWATCH_ACCESS_H
#define BANKWATCH_ACCESS_H

#include "access_sites.h"
#include "access_tokens.h"
#include "teams.h"

#define PROXY_SECRET_HEADER "X-Bankwatch-Proxy-Secret"

/* Any pointer may be NULL. Those to the teams and the files' names are kept. */
struct access_options {
    const char *token_files[RIGHT_COUNT];
    const char *proxy_secret_file; /* by which a sign-in proxy is known */
    struct teams *teams;
    worker_log *log;
    const char *public_url;
    const char *allowed_hosts;
    bool allows_no_tokens; /* also on an address that is not loopback */
};

/* A file of secrets, which is read again whenever it changes. */
struct access_file {
    const char *path;
    struct file_watch watch;
    struct access_tokens tokens;
};

struct access {
    pthread_mutex_t mutex; /* for the files */
    struct access_file token_files[RIGHT_COUNT], proxy_file;
    bool has_tokens;
    struct teams *teams;
    worker_log *log;
    struct access_sites sites;
    bool checks_host;
};

/* A header that the request lacks is NULL. */
struct access_request {
    const char *method;
    const char *path;
    bool is_https;
    const char *authorization;
    const char *host;
    const char *origin;
    const char *fetch_site; /* Sec-Fetch-Site, Sec-Fetch-Mode and Sec-Fetch-Dest */
    const char *fetch_mode;
    const char *fetch_destination;
    const char *proxy_secret;
    const char *user, *groups; /* what a proxy says, or anyone else who poses as one */
};

enum access_verdict {
    ACCESS_GRANTED,
    ACCESS_OPEN, /* granted to anyone, so the client may be a stranger */
    ACCESS_NEEDS_TOKEN,
    ACCESS_FORBIDDEN,
};

/* For a daemon about to listen on `listen_host`. Fails if that would open it to the network by
 * mistake. The caller frees `access`, also after a failure. */
bool access_load(struct access *access, const struct access_options *options,
                 const char *listen_host, bool is_loopback, struct failure *failure);
void access_free(struct access *access);

/* Unless granted, `failure` says why, in words for the client. The caller frees the teams of
 * `client`, which starts as a stranger. Any thread may call it. */
enum access_verdict access_check(struct access *access, const struct access_request *request,
                                 struct access_client *client, struct failure *failure);

/* Whether the method only reads. */
bool access_is_read(const char *method);

#endif
