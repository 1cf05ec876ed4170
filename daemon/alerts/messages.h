/* The bodies that receivers get. */
#ifndef BANKWATCH_MESSAGES_H
#define BANKWATCH_MESSAGES_H

#include "outbox.h"

struct message {
    enum alert_event event;
    const char *cause; /* such as "commit 9fceb02" */
    const struct regression *regressions;
    size_t count;           /* 0 for a test */
    const char *public_url; /* no slash at its end */
    int64_t now_ns;
    int64_t lasts_ns; /* how long Alertmanager is to wait for the next word of a firing alert */
};

/* Appends the body. The caller checks `body->failed`. */
typedef void message_writer(struct buffer *body, const struct message *message);

message_writer alertmanager_write, slack_write, webhook_write;

#endif
