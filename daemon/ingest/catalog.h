/* The ids of the things that batches name. Looking forty kernels up in the database would cost more
 * than the rest of a batch, so ids are cached, once they are committed. They hold for one
 * epoch: see store_catalog_epoch. */
#ifndef BANKWATCH_CATALOG_H
#define BANKWATCH_CATALOG_H

#include "catalog_rows.h"
#include "store.h"

/* Any thread may use it. */
struct catalog_cache;

/* NULL without memory. */
struct catalog_cache *catalog_cache_create(void);
void catalog_cache_destroy(struct catalog_cache *cache);

/* Fills `source`, and one of `entries` for each of batch->kernels. What is new is added to the
 * database first. They are of no use if `epoch` has ended by then. */
bool catalog_resolve(struct catalog_cache *cache, struct store *store, int64_t epoch,
                     const struct batch *batch, struct catalog_source *source,
                     struct catalog_entry *entries, struct failure *failure);

#endif
