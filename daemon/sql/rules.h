/* Thresholds and muting, for the store's other parts. store_detection.h has the rest of rules.c. */
#ifndef BANKWATCH_RULES_H
#define BANKWATCH_RULES_H

#include "database.h"
#include "evidence.h"

/* Replaces the thresholds that a rule sets for the kernel, which may be 0, or for its workload.
 * Returns whether it is muted. */
bool rules_apply(struct database *database, const char *workload, int64_t kernel_id,
                 struct thresholds *thresholds);

#endif
