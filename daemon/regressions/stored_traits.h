/* A judged run's labels and sizes, as judged_runs keeps them. */
#ifndef BANKWATCH_STORED_TRAITS_H
#define BANKWATCH_STORED_TRAITS_H

#include "configuration.h"
#include "database.h"

void stored_traits_add_labels(struct database *database, int64_t run_id, struct run_traits *traits);

/* Works them out from the run's openings, and stores them. Returns whether they changed. */
bool stored_traits_renew(struct database *writer, int64_t run_id, struct run_traits *traits);

/* False if there are none, or they are damaged. Leaves the code and the configuration alone. */
bool stored_traits_unpack(struct unpacking bytes, struct run_traits *traits);

#endif
