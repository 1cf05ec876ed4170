/* The one way in for a batch: it is stored as an arrival, which folding.h then takes further. */
#ifndef BANKWATCH_INGEST_H
#define BANKWATCH_INGEST_H

#include "catalog.h"
#include "folding.h"
#include "run_owner.h"

struct ingest {
    struct store *store;
    struct folding *folding;
    struct catalog_cache *catalog;
    atomic_bool is_full; /* the disk; batches are refused meanwhile */

    pthread_mutex_t mutex; /* for the debts */
    struct rate_debt {
        int64_t ns, time_ns; /* each batch adds to it, and time pays it off */
    } prompt_debt, young_debt;
};

/* The caller calls ingest_close, also after a failure. */
bool ingest_open(struct ingest *ingest, struct store *store, struct failure *failure);
void ingest_close(struct ingest *ingest);

/* `batch` has passed batch_read and stays the caller's. One whose id is known changes nothing.
 * `owner` is NULL if nothing is known. */
enum store_status ingest_batch(struct ingest *ingest, const struct batch *batch,
                               const struct run_owner *owner, int64_t now_ns, bool *is_duplicate,
                               struct failure *failure);

struct heartbeat {
    const char *host, *version;
    int64_t waiting, dropped; /* NOT_MEASURED if not given */
    int64_t time_ns;          /* when it came */
};

enum store_status ingest_heartbeat(struct ingest *ingest, struct heartbeat heartbeat,
                                   struct failure *failure);

#endif
