/* Rights follow from method and path and not from the table of routes, so a new route is closed
 * from its first day, and a client without a token learns nothing of what exists. */
#include "access.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "text.h"

#define ANYONE RIGHT_COUNT
#define ANY_RIGHT (RIGHT_COUNT + 1)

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
    {"GET", "/api/v1/me", false, ANY_RIGHT},
    {"GET", "/api/v1/backup", true, RIGHT_ADMIN},
    {"POST", "/api/v1/batches", false, RIGHT_INGEST},
    {"POST", "/api/v1/heartbeats", false, RIGHT_INGEST},
    {"POST", "/api/v1/regressions/", true, RIGHT_TRIAGE},
    {"POST", "/api/v1/rules", false, RIGHT_TRIAGE},
    {"POST", "/api/v1/alerts/test", false, RIGHT_TRIAGE},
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

/* Leaves the tokens as they were if it fails. */
static bool read_file(struct access_file *file, enum access_right right, struct failure *failure)
{
    struct access_tokens tokens = {0};
    bool is_read = access_tokens_add_file(&tokens, file->path, right, failure);
    access_tokens_free(is_read ? &file->tokens : &tokens);
    if (is_read)
        file->tokens = tokens;
    return is_read;
}

static bool open_file(struct access *access, struct access_file *file, const char *path,
                      enum access_right right, struct failure *failure)
{
    if (!path)
        return true;
    file->path = path;
    access->has_tokens = true;
    file_watch_has_changed(&file->watch, path);
    return read_file(file, right, failure);
}

bool access_load(struct access *access, const struct access_options *options,
                 const char *listen_host, bool is_loopback, struct failure *failure)
{
    *access = (struct access){
        .mutex = PTHREAD_MUTEX_INITIALIZER, .teams = options->teams, .log = options->log};
    for (enum access_right right = 0; right < RIGHT_COUNT; right++)
        if (!open_file(access, &access->token_files[right], options->token_files[right], right,
                       failure))
            return false;
    if (options->proxy_secret_file && (!options->teams || teams_version(options->teams) == 0))
        return FAIL(failure, "--proxy-secret-file needs --teams-file, to know who may see what");
    if (!open_file(access, &access->proxy_file, options->proxy_secret_file, RIGHT_READ, failure))
        return false;
    bool has_tokens = access->has_tokens;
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
    for (enum access_right right = 0; right < RIGHT_COUNT; right++)
        access_tokens_free(&access->token_files[right].tokens);
    access_tokens_free(&access->proxy_file.tokens);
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

static void look_in(struct access *access, struct access_file *file, enum access_right right,
                    const char *secret, enum access_right asked, struct access_client *client)
{
    struct failure note;
    if (!secret || !file->path)
        return;
    pthread_mutex_lock(&access->mutex);
    if (file_watch_has_changed(&file->watch, file->path)) {
        if (read_file(file, right, &note))
            failure_set(&note, "read %s again: %zu token(s)", file->path, file->tokens.count);
        else
            failure_set(&note, "%s; its tokens stay as they were", note.message);
        access->log(note.message);
    }
    access_tokens_identify(&file->tokens, secret, asked, client);
    pthread_mutex_unlock(&access->mutex);
}

static bool is_from_proxy(struct access *access, const struct access_request *request)
{
    struct access_client proxy = {0};
    look_in(access, &access->proxy_file, RIGHT_READ, request->proxy_secret, ANYONE, &proxy);
    return proxy.rights != 0;
}

/* A member may read and triage, and no more unless one of their teams has a role in all. */
static void identify_member(struct access *access, const struct access_request *request,
                            enum access_right asked, struct access_client *client)
{
    enum site_role role =
        teams_of_member(access->teams, request->user, request->groups, &client->teams);
    client->via = "proxy";
    text_copy(client->name, sizeof client->name, request->user);
    if (client->teams.length > 0)
        client->rights = RIGHT_BIT(RIGHT_READ) | RIGHT_BIT(RIGHT_TRIAGE) |
                         (role == SITE_ADMIN ? RIGHT_BIT(RIGHT_ADMIN) : 0);
    client->has_all_teams = role == SITE_ADMIN || (role == SITE_READ && asked == RIGHT_READ);
}

/* A known token goes first. A proxy may well pass on an Authorization header of its own. */
static void identify(struct access *access, const struct access_request *request,
                     enum access_right asked, struct access_client *client)
{
    const char *token = access_bearer_token(request->authorization);
    for (enum access_right right = 0; right < RIGHT_COUNT; right++)
        look_in(access, &access->token_files[right], right, token, asked, client);
    if (client->rights)
        client->via = "token";
    else if (request->user && *request->user && is_from_proxy(access, request))
        identify_member(access, request, asked, client);
}

static enum access_verdict refuse(struct access *access, const struct access_request *request,
                                  const struct access_client *client, enum access_right right,
                                  struct failure *failure)
{
    bool is_member = is(client->via, "proxy");
    if (is_member && !client->rights) {
        failure_set(failure,
                    "you are signed in as %s, who is in no team; ask to be added to the daemon's "
                    "teams file",
                    client->name);
        return ACCESS_FORBIDDEN;
    }
    const char *cause = "no token was sent in Authorization: Bearer";
    if (client->via)
        cause = is_member ? "a team's member lacks the right" : "the token lacks the right";
    else if (request->proxy_secret)
        cause = is_from_proxy(access, request)
                    ? "the proxy did not name one user, and no known token was sent"
                    : "the proxy's secret is not known, nor is any token";
    else if (request->authorization)
        cause = "the token is not known";
    failure_set(failure, "%s; this takes %s from the daemon's %s--%s-token-file", cause,
                is_member ? "a token" : "one",
                right == RIGHT_TRIAGE ? "--admin-token-file or " : "", access_right_names[right]);
    return client->via ? ACCESS_FORBIDDEN : ACCESS_NEEDS_TOKEN;
}

enum access_verdict access_check(struct access *access, const struct access_request *request,
                                 struct access_client *client, struct failure *failure)
{
    if (!check_site(access, request, failure))
        return ACCESS_FORBIDDEN;
    enum access_right right = needed_right(request->method, request->path);
    if (right == ANYONE)
        return ACCESS_OPEN;
    if (!access->has_tokens) {
        *client = (struct access_client){.rights = ALL_RIGHTS, .has_all_teams = true};
        return ACCESS_GRANTED;
    }
    bool takes_any = right == ANY_RIGHT;
    right = takes_any ? RIGHT_READ : right;
    identify(access, request, right, client);
    if (takes_any && client->rights && !(client->rights & RIGHT_BIT(right))) {
        right = (enum access_right)__builtin_ctz(client->rights);
        identify(access, request, right, client);
    }
    if (!(client->rights & RIGHT_BIT(right)))
        return refuse(access, request, client, right, failure);
    /* All that a team's admin may do is to delete its runs. The rest is the whole daemon's. */
    if (client->has_all_teams || right != RIGHT_ADMIN ||
        (is(request->method, "DELETE") && text_starts_with(request->path, "/api/v1/runs/")))
        return ACCESS_GRANTED;
    failure_set(failure, "this concerns every team, so it takes an admin's token without team=");
    return ACCESS_FORBIDDEN;
}
