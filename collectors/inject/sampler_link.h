/* A job's connection to its node's sampler. protocol.h has the conversation. */
#ifndef BANKWATCH_SAMPLER_LINK_H
#define BANKWATCH_SAMPLER_LINK_H

#include "problem.h"
#include "protocol.h"
#include "stop_signal.h"

struct sampler_link {
    int fd;
    struct stop_signal *stop;
    struct buffer bytes;
};

/* Whether a sampler listens in `spool`, which must stay valid. A stalled spool holds this up for a
 * moment only, and counts as having none. */
bool sampler_link_is_offered(const char *spool);

/* False if none listens, or if the listener is neither root, this user nor the spool's owner. */
bool sampler_link_open(struct sampler_link *link, const char *spool, struct stop_signal *stop);
void sampler_link_close(struct sampler_link *link);

enum link_result {
    LINK_ANSWERED,
    LINK_DECLINED, /* or the job exits */
    LINK_FAILED,
};

/* Sends `message` and replaces it by the answer, which is of the next type. Waits for seconds at
 * most, and not once the job exits. */
enum link_result sampler_link_exchange(struct sampler_link *link, struct message *message,
                                       struct problem *problem);

#endif
