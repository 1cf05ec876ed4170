/* The two ends of a regression that the detector cannot see, as they lie outside its series. */
#ifndef BANKWATCH_ENDINGS_H
#define BANKWATCH_ENDINGS_H

#include "evidence.h"
#include "series_row.h"

struct ending {
    int64_t run_id;    /* that ends it, or 0 */
    int64_t awaits_ns; /* runs up to this position may change that */
};

/* A change within a run ends with that run. Whether it lasts is for the series of runs to say. */
struct ending ending_by_next_run(struct database *writer, const struct series *series);

/* A kernel has gone once enough runs have lacked it, and the first of those ends its regression. */
struct ending ending_by_absence(struct database *writer, const struct series *series,
                                const struct finding *finding);

#endif
