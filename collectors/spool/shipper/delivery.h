/* Sends one batch to the daemon and says what its reply means for that batch. */
#ifndef BANKWATCH_DELIVERY_H
#define BANKWATCH_DELIVERY_H

#include "http_client.h"

enum delivery_outcome {
    DELIVERY_STORED,      /* the daemon has it, now or from before */
    DELIVERY_REFUSED,     /* for good */
    DELIVERY_POSTPONED,   /* worth a retry, and other batches may get through meanwhile */
    DELIVERY_UNAVAILABLE, /* worth a retry, but for now no batch would get through */
};

/* `account` is empty unless the caller has verified it. `reply` is left as it came. Unless the
 * batch was stored, `failure` says why. */
enum delivery_outcome delivery_send(struct http_client *client, const struct buffer *batch,
                                    const char *account, struct http_reply *reply,
                                    struct failure *failure);

/* Explains a reply that is no success, with the daemon's own message if it has one. */
void delivery_explain(const struct http_client *client, const struct http_reply *reply,
                      struct failure *failure);

#endif
