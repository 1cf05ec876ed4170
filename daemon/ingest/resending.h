/* The request that shippers send again what they delivered in some period. It stands in the replies
 * to their heartbeats, so that one that is away hears of it later. */
#ifndef BANKWATCH_RESENDING_H
#define BANKWATCH_RESENDING_H

#include "store.h"

struct resending {
    int64_t since_ns, until_ns;
};

/* Widens `period` to take in a request that still stands, and makes it the request. */
enum store_status resending_ask(struct store *store, struct resending *period,
                                struct failure *failure);

/* False if there is none, or it cannot be read now. */
bool resending_get(struct store *store, int64_t now_ns, struct resending *period);

#endif
