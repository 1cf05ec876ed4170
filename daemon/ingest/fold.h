/* Adds arrivals to the rollups, the stream of launches and the evidence. */
#ifndef BANKWATCH_FOLD_H
#define BANKWATCH_FOLD_H

#include "database.h"

struct fold_rules {
    int64_t run_quota;
    bool holds_evidence; /* see held_evidence.h */
};

struct fold_result {
    int64_t batches, launches_past_quota, damaged;
};

/* Of up to STATEMENT_IDS arrivals, folds those that have not been folded meanwhile, and adds to
 * `result`. One that is damaged is set aside whole. */
void fold_arrivals(struct database *writer, const int64_t *ids, size_t count,
                   const struct fold_rules *rules, struct fold_result *result);

#endif
