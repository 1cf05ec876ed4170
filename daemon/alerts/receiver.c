#include "receiver.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "hash.h"
#include "http_client.h"
#include "messages.h"
#include "text.h"
#include "times.h"

/* Together, the first two keep tries at most 30 s apart. */
#define TIMEOUT_NS (15 * SECOND_NS)
#define MAX_BACKOFF_NS (12 * SECOND_NS)
#define MAX_RETRY_AFTER_NS HOUR_NS
#define IDLE_NS (200 * MILLISECOND_NS)
#define RESENDS_MISSED 5 /* before Alertmanager lets an alert lapse */

static const struct kind {
    const char *name;
    const char *path; /* after the URL's own */
    message_writer *write;
    int64_t gap_ns;    /* between two messages */
    bool keeps_alerts; /* it groups them itself, and must keep hearing of those that fire */
} kinds[] = {
    [RECEIVER_ALERTMANAGER] = {"alertmanager", "/api/v2/alerts", alertmanager_write, 0, true},
    [RECEIVER_WEBHOOK] = {"webhook", "", webhook_write, 0, false},
    [RECEIVER_SLACK] = {"slack", "", slack_write, SECOND_NS, false},
};

struct receiver {
    const struct kind *kind;
    int64_t id;
    char team[TEAM_NAME_BYTES];
    struct http_client *client;
    struct buffer path, public_url;
    struct store *store;
    const struct alert_options *options;
    struct worker worker;

    struct outbox_request request;
    struct outbox_message message;
    struct http_reply reply;
    int64_t backoff_ns;     /* 0 unless the latest try failed */
    int64_t next_resend_ns; /* on the monotonic clock */
};

static void drop_end(struct buffer *text, const char *end)
{
    if (text->data && text_ends_with(text->data, end))
        text->data[text->length -= strlen(end)] = '\0';
}

static bool set_url(struct receiver *receiver, const char *url, struct failure *failure)
{
    const struct kind *kind = receiver->kind;
    const char *scheme_end = strstr(url, "://");
    const char *host = scheme_end ? scheme_end + strlen("://") : url;
    const char *path = host + strcspn(host, "/?#");
    for (const char *letter = url; *letter; letter++)
        if (*letter <= ' ' || *letter > '~')
            return FAIL(failure, "the %s URL holds a space or a character that is not ASCII",
                        kind->name);
    struct buffer server = {0};
    buffer_append(&server, url, (size_t)(path - url));
    buffer_append(&receiver->path, path, strcspn(path, "#"));
    if (*kind->path) {
        drop_end(&receiver->path, "/");
        drop_end(&receiver->path, kind->path);
        buffer_append_text(&receiver->path, kind->path);
    }
    struct http_options options = {.server = buffer_text(&server),
                                   .timeout_ns = TIMEOUT_NS,
                                   .cancel = &receiver->worker.is_stopping};
    if (scheme_end || *kind->path)
        receiver->client = http_client_create(&options, failure);
    buffer_free(&server);
    uint64_t hash = hash_text(hash_text(HASH_START, kind->name), url);
    receiver->id = (int64_t)((*receiver->team ? hash_text(hash, receiver->team) : hash) >> 1 | 1);
    return (receiver->client && !receiver->path.failed) ||
           FAIL(failure, "the %s URL is not like https://HOST[:PORT]/PATH", kind->name);
}

struct receiver *receiver_create(enum receiver_kind kind, const char *url, const char *team,
                                 struct failure *failure)
{
    struct receiver *receiver = calloc(1, sizeof *receiver);
    if (!receiver) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    receiver->kind = &kinds[kind];
    text_copy(receiver->team, sizeof receiver->team, team ? team : "");
    if (set_url(receiver, url, failure))
        return receiver;
    receiver_destroy(receiver);
    return NULL;
}

struct receiver_item receiver_describe(const struct receiver *receiver)
{
    return (struct receiver_item){.id = receiver->id,
                                  .kind = receiver->kind->name,
                                  .team = receiver->team,
                                  .server = http_client_servers(receiver->client)};
}

static bool post(struct receiver *receiver, const struct buffer *body, struct failure *failure)
{
    struct http_reply *reply = &receiver->reply;
    if (!http_post(receiver->client, buffer_text(&receiver->path), "application/json", body, reply,
                   failure))
        return reply->nobody_listens ? FAIL(failure, "nothing listens there") : false;
    if (reply->status / 100 == 2)
        return true;
    /* A reply may quote the URL, which may be a secret. Slack's own are one word. */
    const char *text = buffer_text(&reply->body);
    bool is_quotable = receiver->kind == &kinds[RECEIVER_ALERTMANAGER] ||
                       text[strspn(text, "abcdefghijklmnopqrstuvwxyz_")] == '\0';
    return FAIL(failure, "it replied %ld%s%.200s", reply->status, is_quotable && *text ? ": " : "",
                is_quotable ? text : "");
}

/* Frees `regressions`. */
static bool send_alerts(struct receiver *receiver, enum alert_event event, const char *cause,
                        struct regression_list *regressions, struct failure *failure)
{
    struct buffer body = {0};
    struct message message = {.event = event,
                              .cause = cause,
                              .regressions = regressions->items,
                              .count = regressions->count,
                              .public_url = buffer_text(&receiver->public_url),
                              .now_ns = time_now_ns(),
                              .lasts_ns = RESENDS_MISSED * receiver->options->resend_ns};
    receiver->kind->write(&body, &message);
    bool is_sent = !body.failed ? post(receiver, &body, failure) : FAIL(failure, "out of memory");
    buffer_free(&body);
    regression_list_free(regressions);
    return is_sent;
}

enum outcome {
    NOTHING_DUE,
    SENT,
    FAILED
};

static enum outcome send_next(struct receiver *receiver, struct failure *failure)
{
    struct outbox_message *message = &receiver->message;
    struct regression_list regressions = {0};
    enum store_status status =
        outbox_next_message(receiver->store, &receiver->request, message, &regressions, failure);
    receiver->request.after_id = 0;
    if (status != STORE_OK || message->count == 0) {
        regression_list_free(&regressions);
        return status == STORE_OK ? NOTHING_DUE : FAILED;
    }
    if (!send_alerts(receiver, message->event, message->cause, &regressions, failure)) {
        /* It may be this very message that it refuses, so the next one gets a turn. */
        long refusal = receiver->reply.status;
        if (refusal == 400 || refusal == 413 || refusal == 422)
            receiver->request.after_id = message->first_id;
        return FAILED;
    }
    /* Sending it again and again would be worse than waiting for the disk. */
    while (outbox_record_delivery(receiver->store, &receiver->request, message, NULL, failure) !=
               STORE_OK &&
           !receiver->worker.is_stopping && store_leads(receiver->store))
        nanosleep(&(struct timespec){.tv_nsec = IDLE_NS}, NULL);
    return SENT;
}

static enum outcome resend_firing(struct receiver *receiver, struct failure *failure)
{
    enum outcome outcome = NOTHING_DUE;
    for (int64_t id = 0;; outcome = SENT) {
        struct regression_list regressions = {0};
        enum store_status status =
            outbox_list_firing(receiver->store, receiver->id, &id, &regressions, failure);
        if (status == STORE_OK && id != 0) {
            if (!send_alerts(receiver, ALERT_FIRING, "", &regressions, failure))
                return FAILED;
            continue;
        }
        regression_list_free(&regressions);
        if (status != STORE_OK)
            return FAILED;
        receiver->next_resend_ns = time_monotonic_ns() + receiver->options->resend_ns;
        if (outcome == SENT)
            outbox_record_delivery(receiver->store, &receiver->request, NULL, NULL, failure);
        return outcome;
    }
}

static int64_t back_off(struct receiver *receiver, const struct failure *failure)
{
    struct failure note;
    if (receiver->worker.is_stopping || !store_leads(receiver->store))
        return 0;
    outbox_record_delivery(receiver->store, &receiver->request, NULL, failure->message, &note);
    failure_set(&note, "cannot send an alert to %s %s%s%s, and will keep trying: %s",
                receiver->kind->name, http_client_servers(receiver->client),
                *receiver->team ? " of team " : "", receiver->team, failure->message);
    if (receiver->backoff_ns == 0)
        receiver->options->log(note.message);
    int64_t doubled_ns = receiver->backoff_ns ? 2 * receiver->backoff_ns : SECOND_NS;
    receiver->backoff_ns = doubled_ns < MAX_BACKOFF_NS ? doubled_ns : MAX_BACKOFF_NS;
    int64_t asked_ns = receiver->reply.retry_after_ns;
    if (asked_ns > receiver->backoff_ns)
        return asked_ns < MAX_RETRY_AFTER_NS ? asked_ns : MAX_RETRY_AFTER_NS;
    return receiver->backoff_ns;
}

static int64_t take_turn(void *context)
{
    struct receiver *receiver = context;
    struct failure failure;
    if (!store_leads(receiver->store))
        return IDLE_NS;
    receiver->request.now_ns = time_now_ns();
    receiver->reply.status = receiver->reply.retry_after_ns = 0;
    enum outcome outcome = send_next(receiver, &failure);
    if (outcome == NOTHING_DUE && receiver->kind->keeps_alerts &&
        time_monotonic_ns() >= receiver->next_resend_ns)
        outcome = resend_firing(receiver, &failure);
    if (outcome == FAILED)
        return back_off(receiver, &failure);
    if (outcome == NOTHING_DUE)
        return IDLE_NS;
    receiver->backoff_ns = 0;
    return receiver->kind->gap_ns;
}

bool receiver_start(struct receiver *receiver, struct store *store,
                    const struct alert_options *options, struct failure *failure)
{
    receiver->store = store;
    receiver->options = options;
    receiver->request = (struct outbox_request){
        .receiver_id = receiver->id,
        .delay_ns = options->delay_ns,
        .interval_ns = receiver->kind->keeps_alerts ? 0 : options->interval_ns,
    };
    buffer_append_text(&receiver->public_url, options->public_url);
    drop_end(&receiver->public_url, "/");
    return (!receiver->public_url.failed || FAIL(failure, "out of memory")) &&
           worker_start(&receiver->worker, take_turn, receiver, failure);
}

void receiver_destroy(struct receiver *receiver)
{
    worker_stop(&receiver->worker);
    http_client_destroy(receiver->client);
    buffer_free(&receiver->path);
    buffer_free(&receiver->public_url);
    buffer_free(&receiver->reply.body);
    free(receiver);
}
