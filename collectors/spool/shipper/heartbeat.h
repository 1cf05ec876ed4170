/* Tells the daemon that a node's shipper is alive, so that an idle node is not taken for a silent
 * one. */
#ifndef BANKWATCH_HEARTBEAT_H
#define BANKWATCH_HEARTBEAT_H

#include <stddef.h>

#include "http_client.h"

/* The deliveries that the daemon wants again, by this machine's clock. Both are 0 for none. */
struct resend_request {
    int64_t since_ns, until_ns;
};

/* True also for the 404 of a daemon that takes no heartbeats. */
bool heartbeat_send(struct http_client *client, size_t waiting, size_t dropped,
                    struct resend_request *request, struct failure *failure);

/* Within a tenth of `period_ns`, chosen by `random`, so that nodes started together drift apart. */
int64_t heartbeat_wait_ns(int64_t period_ns, uint64_t random);

#endif
