/* Rights follow from method and path and not from the table of routes, so a new route is closed
 * from its first day, and a client without a token learns nothing of what exists. */
#include "access.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "text.h"

#define ANYONE RIGHT_COUNT

static const char *const right_names[RIGHT_COUNT] = {
    [RIGHT_INGEST] = "ingest",
    [RIGHT_READ] = "read",
    [RIGHT_ADMIN] = "admin",
};

/* The exceptions: any other read needs RIGHT_READ, and any other change RIGHT_ADMIN. */
static const struct rule {
    const char *method;
    const char *path;
    bool is_prefix;
    enum access_right right;
} rules[] = {
    {"GET", "/", false, ANYONE},
    {"GET", "/favicon.ico", false, ANYONE},
    {"GET", "/static/", true, ANYONE},
    {"GET", "/healthz", false, ANYONE},
    {"GET", "/api/v1/backup", true, RIGHT_ADMIN},
    {"POST", "/api/v1/batches", false, RIGHT_INGEST},
    {"POST", "/api/v1/heartbeats", false, RIGHT_INGEST},
};

static bool is(const char *header, const char *value)
{
    return header && strcmp(header, value) == 0;
}

bool access_is_read(const char *method)
{
    return is(method, "GET") || is(method, "HEAD");
}

static enum access_right needed_right(const char *method, const char *path)
{
    bool is_read = access_is_read(method);
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (is(is_read ? "GET" : method, rule->method) &&
            (rule->is_prefix ? text_starts_with(path, rule->path) : is(path, rule->path)))
            return rule->right;
    return is_read ? RIGHT_READ : RIGHT_ADMIN;
}

/* Whichever of them is no name, such as an IPv6 address, needs no entry. */
static void add_own_names(struct access_sites *sites, const char *listen_host, bool is_loopback)
{
    struct failure ignored;
    char machine[HOST_NAME_MAX + 1] = "";
    access_sites_add_hosts(sites, listen_host, &ignored);
    if (!is_loopback && gethostname(machine, sizeof machine - 1) == 0)
        access_sites_add_hosts(sites, machine, &ignored);
}

bool access_load(struct access *access, const struct access_options *options,
                 const char *listen_host, bool is_loopback, struct failure *failure)
{
    *access = (struct access){0};
    for (enum access_right right = 0; right < RIGHT_COUNT; right++)
        if (options->token_files[right] &&
            !access_tokens_add_file(&access->tokens, options->token_files[right], right, failure))
            return false;
    bool has_tokens = access->tokens.count > 0;
    if (has_tokens && options->allows_no_tokens)
        return FAIL(failure, "--no-tokens contradicts the token files; leave one of them out");
    if (!has_tokens && !is_loopback && !options->allows_no_tokens)
        return FAIL(failure,
                    "%s is not a loopback address, and without tokens whoever reaches it could "
                    "read and change the history; give --ingest-token-file, --read-token-file "
                    "and --admin-token-file, or --no-tokens on a network that you trust",
                    listen_host);

    /* A page that points its own name at the daemon has no token, so tokens alone keep it out. */
    access->checks_host = !has_tokens || options->allowed_hosts;
    add_own_names(&access->sites, listen_host, is_loopback);
    return (!options->allowed_hosts ||
            access_sites_add_hosts(&access->sites, options->allowed_hosts, failure)) &&
           (!options->public_url ||
            access_sites_set_public_url(&access->sites, options->public_url, failure));
}

void access_free(struct access *access)
{
    access_tokens_free(&access->tokens);
    access_sites_free(&access->sites);
}

/* Browsers send no Origin for an image, a script or a frame. A link, as in an alert, is fine,
 * but not to a backup, which would fill the visitor's disk. */
static bool is_embedded_elsewhere(const struct access_request *request)
{
    bool follows_link = access_is_read(request->method) && is(request->fetch_mode, "navigate") &&
                        is(request->fetch_destination, "document") &&
                        needed_right(request->method, request->path) != RIGHT_ADMIN;
    return request->fetch_site && !is(request->fetch_site, "same-origin") &&
           !is(request->fetch_site, "none") && !follows_link;
}

static bool check_site(const struct access *access, const struct access_request *request,
                       struct failure *failure)
{
    const struct access_sites *sites = &access->sites;
    if (access->checks_host && request->host && !access_sites_know_host(sites, request->host))
        return FAIL(failure,
                    "the daemon does not go by the Host \"%.200s\"; start it with that name in "
                    "--allowed-hosts",
                    request->host);
    if (request->origin &&
        !access_sites_own_origin(sites, request->origin, request->host, request->is_https))
        return FAIL(failure,
                    "a page from the Origin \"%.200s\" may not use the daemon; behind a proxy, "
                    "start it with --public-url",
                    request->origin);
    return !is_embedded_elsewhere(request) ||
           FAIL(failure, "a page from another site may not use the daemon");
}

enum access_verdict access_check(const struct access *access, const struct access_request *request,
                                 struct failure *failure)
{
    if (!check_site(access, request, failure))
        return ACCESS_FORBIDDEN;
    enum access_right right = needed_right(request->method, request->path);
    if (right == ANYONE)
        return ACCESS_OPEN;
    if (access->tokens.count == 0)
        return ACCESS_GRANTED;
    unsigned rights = access_tokens_rights(&access->tokens, request->authorization);
    if (rights & RIGHT_BIT(right))
        return ACCESS_GRANTED;
    const char *cause = rights                   ? "the token lacks the right"
                        : request->authorization ? "the token is not known"
                                                 : "no token was sent in Authorization: Bearer";
    failure_set(failure, "%s; this takes one from the daemon's --%s-token-file", cause,
                right_names[right]);
    return rights ? ACCESS_FORBIDDEN : ACCESS_NEEDS_TOKEN;
}
