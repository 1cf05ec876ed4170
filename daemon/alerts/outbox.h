/* Alerts on their way to receivers. One is queued in the transaction that opens or ends its
 * regression, and stays until its receiver has taken it. */
#ifndef BANKWATCH_OUTBOX_H
#define BANKWATCH_OUTBOX_H

#include "firing.h"
#include "regressions.h"

#define OUTBOX_MAX_ALERTS 1000 /* in one message */

struct receiver_item {
    int64_t id;
    const char *kind, *server;
    const char *team; /* the only one that it hears of; NULL or empty for all */

    /* Only when listed. A time is NOT_MEASURED if there was none. */
    int64_t pending, pending_tests, delivered_ns, failed_ns;
    const char *error;
};

/* Forgets every other receiver. Its alerts pass to a new one of its kind and team, or are counted
 * in `dropped`. A regression worth less than `min_share` of its workload's GPU time is not queued.
 */
enum store_status outbox_set_receivers(struct store *store, const struct receiver_item *receivers,
                                       size_t count, double min_share, int64_t now_ns,
                                       int64_t *dropped, struct failure *failure);

typedef void receiver_visitor(void *context, const struct receiver_item *receiver);

/* A team sees its own, and not the site's. */
void query_receivers(struct view *view, receiver_visitor *visit, void *context);

/* STORE_WRONG_STATE if there is no receiver in the scope. */
enum store_status outbox_queue_test(struct store *store, struct scope scope, int64_t now_ns,
                                    struct failure *failure);

struct outbox_request {
    int64_t receiver_id, now_ns;
    int64_t delay_ns;    /* for more of the same cause, after the latest; ten times this at most */
    int64_t interval_ns; /* between two messages that open regressions of one topic */
    int64_t after_id;    /* passes over messages whose first alert is no later */
};

/* The alerts of one team, cause and event. */
struct outbox_message {
    enum alert_event event;
    char cause[BATCH_MAX_TEXT_BYTES + 16];
    size_t count; /* 0 if nothing is due */
    int64_t first_id;
    int64_t ids[OUTBOX_MAX_ALERTS];
};

/* Finds the oldest message that is due, and lists its regressions, costliest first. */
enum store_status outbox_next_message(struct store *store, const struct outbox_request *request,
                                      struct outbox_message *message,
                                      struct regression_list *regressions, struct failure *failure);

/* Lists, by id, up to OUTBOX_MAX_ALERTS firing regressions after `*id`, and leaves there the last
 * one's id, or 0 if there was none. Those that wait for their first try are left out. */
enum store_status outbox_list_firing(struct store *store, int64_t receiver_id, int64_t *id,
                                     struct regression_list *regressions, struct failure *failure);

/* Records a try. Unless there is an `error`, removes the alerts of `message`, which may be NULL. */
enum store_status outbox_record_delivery(struct store *store, const struct outbox_request *request,
                                         const struct outbox_message *message, const char *error,
                                         struct failure *failure);

#endif
