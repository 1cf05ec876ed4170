/* One place that alerts go to, with a thread of its own that works off its part of the outbox. So
 * a dead or slow receiver holds up neither ingest nor another receiver. */
#ifndef BANKWATCH_RECEIVER_H
#define BANKWATCH_RECEIVER_H

#include "outbox.h"
#include "worker.h"

enum receiver_kind {
    RECEIVER_ALERTMANAGER,
    RECEIVER_WEBHOOK,
    RECEIVER_SLACK
};

struct alert_options {
    const char *public_url;
    int64_t delay_ns, interval_ns; /* as in struct outbox_request */
    int64_t resend_ns;             /* of firing alerts, to Alertmanager */
    double min_share;
    worker_log *log;
};

struct receiver;

/* Checks the URL, of which no message ever quotes more than the server. It hears only of `team`, or
 * for NULL of all. NULL on failure. */
struct receiver *receiver_create(enum receiver_kind kind, const char *url, const char *team,
                                 struct failure *failure);

/* Its texts stay the receiver's. */
struct receiver_item receiver_describe(const struct receiver *receiver);

/* `store` and `options` must outlive the receiver. */
bool receiver_start(struct receiver *receiver, struct store *store,
                    const struct alert_options *options, struct failure *failure);

/* Gives up a request that is under way; its alerts stay in the outbox. */
void receiver_destroy(struct receiver *receiver);

#endif
