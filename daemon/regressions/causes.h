/* What a regression is put down to: a commit, a driver, either of the two, the clock, a library, a
 * host, or just a run. */
#ifndef BANKWATCH_CAUSES_H
#define BANKWATCH_CAUSES_H

#include "evidence.h"
#include "series_row.h"

/* Sets the drivers and the blame of the finding's stored regression. */
void causes_store(struct database *writer, const struct series *series, int64_t regression_id,
                  const struct finding *finding);

#endif
