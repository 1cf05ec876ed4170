/* The daemon, the token's rights there, and this machine's clock. Nothing is stored. */
#include <inttypes.h>
#include <sys/timex.h>

#include "api.h"
#include "checks.h"
#include "http_token.h"
#include "times.h"

/* A reply's Date header has whole seconds only, and a proxy may have cached it for one more. */
#define MOST_OFFSET_NS (3 * SECOND_NS)

static void check_clock(struct checklist *checklist)
{
    struct timex clock = {0};
    int state = ntp_adjtime(&clock);
    if (state < 0)
        checklist_note(checklist, CHECK_CLOCK, SKIPPED, NULL, "the kernel does not tell its state");
    else if (state == TIME_ERROR)
        checklist_note(checklist, CHECK_CLOCK, WARNING, "run chrony or another NTP client",
                       "not synchronised, so a run's nodes may pause at different moments");
    else
        checklist_note(checklist, CHECK_CLOCK, FINE, NULL, "synchronised");
}

/* The reply was dated at some time from `asked_ns` to now. */
static void compare_clocks(struct checklist *checklist, int64_t asked_ns, int64_t date_ns)
{
    int64_t ahead_ns = asked_ns - date_ns, behind_ns = date_ns - time_now_ns();
    if (ahead_ns > MOST_OFFSET_NS || behind_ns > MOST_OFFSET_NS)
        checklist_note(checklist, CHECK_CLOCK,
                       ahead_ns > MINUTE_NS || behind_ns > MINUTE_NS ? FAILED : WARNING,
                       "run chrony or another NTP client on both machines",
                       "%" PRId64 " s %s the daemon's, so runs may be put in the wrong order",
                       (ahead_ns > 0 ? ahead_ns : behind_ns) / SECOND_NS,
                       ahead_ns > 0 ? "ahead of" : "behind");
    else
        checklist_note(checklist, CHECK_CLOCK, FINE, NULL, "agrees with the daemon's");
}

static bool is_refused(const struct api_reply *reply)
{
    return reply->http.status == 401 || reply->http.status == 403;
}

/* The daemon checks the token before the body, so an empty request shows whether the token has a
 * right, and stores nothing. */
static bool check_token(struct checklist *checklist, const struct settings *settings,
                        struct http_client *client)
{
    const char *file = settings->given[SETTING_TOKEN_FILE];
    struct api_reply reply = {0};
    struct failure failure;
    bool is_answered = http_get(client, "/api/v1", &reply.http, &failure);
    bool may_read = is_answered && reply.http.status == 200;
    is_answered = is_answered && http_post(client, "/api/v1/heartbeats", "application/json",
                                           &(struct buffer){0}, &reply.http, &failure);
    bool may_send = reply.http.status == 400 || reply.http.status == 404;
    if (is_answered && !may_send && !is_refused(&reply)) {
        http_explain(client, &reply.http, NULL, &failure);
        is_answered = false;
    }
    if (!is_answered)
        checklist_note(checklist, CHECK_TOKEN, FAILED, NULL, "%s", failure.message);
    else if (may_send)
        checklist_note(checklist, CHECK_TOKEN, FINE, NULL, "%s may send batches%s",
                       file ? file : "without one, this machine", may_read ? " and read" : "");
    else
        checklist_note(checklist, CHECK_TOKEN, may_read ? WARNING : FAILED,
                       "give --token-file a token from the daemon's --ingest-token-file", "%s %s",
                       file ? file : "without one, this machine",
                       may_read ? "may read, but not send batches" : "may neither send nor read");
    api_reply_free(&reply);
    return may_read;
}

static bool check_health(struct checklist *checklist, const struct settings *settings,
                         struct http_client *client)
{
    struct api_reply reply = {0};
    struct buffer path = {0};
    struct failure failure;
    buffer_append_text(&path, "/healthz");
    int64_t asked_ns = time_now_ns();
    bool is_healthy = api_get(client, &path, &reply, &failure);
    if (is_healthy && !api_text(reply.json, "status", NULL))
        is_healthy = FAIL(&failure, "%s is not a Bankwatch daemon; check --server",
                          http_client_server(client));
    if (is_healthy && reply.http.date_ns > 0)
        compare_clocks(checklist, asked_ns, reply.http.date_ns);
    if (is_healthy)
        checklist_note(checklist, CHECK_DAEMON, FINE, NULL, "%s", http_client_server(client));
    else if (reply.http.nobody_listens && !settings->given[SETTING_SERVER])
        checklist_note(checklist, CHECK_DAEMON, WARNING, "start bankwatch serve, or set --server",
                       "none at %s, so no history is kept", http_client_server(client));
    else
        checklist_note(checklist, CHECK_DAEMON, FAILED, NULL, "%s", failure.message);
    buffer_free(&path);
    api_reply_free(&reply);
    return is_healthy;
}

bool check_daemon(struct checklist *checklist, const struct settings *settings)
{
    struct failure failure;
    check_clock(checklist);
    const char *file = settings->given[SETTING_TOKEN_FILE];
    struct buffer token = {0};
    bool has_bad_token = file && !http_token_read(file, &token, &failure);
    buffer_free(&token);
    struct http_client *client = has_bad_token ? NULL : api_connect(settings, NULL, &failure);
    if (!client) {
        checklist_note(checklist, has_bad_token ? CHECK_TOKEN : CHECK_DAEMON, FAILED, NULL, "%s",
                       failure.message);
        return false;
    }
    bool may_read =
        check_health(checklist, settings, client) && check_token(checklist, settings, client);
    http_client_destroy(client);
    return may_read;
}
