/* Posts over many kept connections to a port of this machine, on one thread. It shares the cores
 * with the server that it measures, so it speaks no more HTTP than that takes. Any fault of a
 * connection ends the program. */
#ifndef BANKWATCH_LOAD_SENDER_H
#define BANKWATCH_LOAD_SENDER_H

#include <stdint.h>

#include "buffer.h"

#define SENDER_CONNECTIONS 256

struct sent {
    int64_t tag;
    int64_t start_ns; /* monotonic */
    int status;
};

void sender_connect(int port);
int sender_busy_count(void);

/* A connection must be free. */
void sender_post(const char *path, const struct buffer *body, struct sent request);

/* Waits that long at most for replies. Returns how many it put into `replies`. */
int sender_collect(struct sent replies[SENDER_CONNECTIONS], int timeout_ms);

#endif
