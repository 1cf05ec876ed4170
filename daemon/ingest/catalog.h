/* The ids of the things that batches name. Looking forty kernels up in the database would cost more
 * than the rest of a batch, so ids are cached, once they are committed. They never change. */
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
 * database first. */
bool catalog_resolve(struct catalog_cache *cache, struct store *store, const struct batch *batch,
                     struct catalog_source *source, struct catalog_entry *entries,
                     struct failure *failure);

#endif
