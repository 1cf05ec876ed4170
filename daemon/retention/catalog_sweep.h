/* Deletes the names that nothing uses any more: of kernels, workloads, GPUs and hosts. */
#ifndef BANKWATCH_CATALOG_SWEEP_H
#define BANKWATCH_CATALOG_SWEEP_H

#include "store.h"

/* Zero-initialised is at the start. */
struct catalog_sweep {
    size_t table;
    int64_t last_id;
    bool is_over;
};

/* Looks at the next rows. No removal of a run may be under way, as its rollups still have names. A
 * host stays if it was heard of from `before_ns` on. */
void catalog_sweep_step(struct store *store, struct database *writer, struct catalog_sweep *sweep,
                        int64_t before_ns);

#endif
