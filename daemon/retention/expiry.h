/* The thread that expires launches and runs, in short transactions with room for ingest between. */
#ifndef BANKWATCH_EXPIRY_H
#define BANKWATCH_EXPIRY_H

#include "ingest.h"

struct expiry {
    struct ingest *ingest;
    worker_log *log;

    struct worker worker; /* these start as zeros */
    bool is_failing;      /* and has said so */
    bool has_more;
    int64_t now_ns, took_ns;
};

bool expiry_start(struct expiry *expiry, struct failure *failure);
void expiry_stop(struct expiry *expiry);

/* Where the thread is not started: does all that is due at `now_ns`. */
enum store_status expiry_do_all(struct expiry *expiry, int64_t now_ns, struct failure *failure);

#endif
