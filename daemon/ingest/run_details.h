/* What only exact runs and those with --lines find out: how busy the pipes are, and source lines.
 */
#ifndef BANKWATCH_RUN_DETAILS_H
#define BANKWATCH_RUN_DETAILS_H

#include "catalog_rows.h"

/* `entries` has one for each of batch->kernels. */
void run_details_add(struct database *writer, const struct batch *batch, int64_t run_id,
                     const struct catalog_entry *entries);

#endif
