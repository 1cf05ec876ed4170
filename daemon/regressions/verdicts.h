/* Keeps the stored regressions equal to the detector's findings. */
#ifndef BANKWATCH_VERDICTS_H
#define BANKWATCH_VERDICTS_H

#include "evidence.h"
#include "series_row.h"

/* The kind, kernel, first place and accepted level of each accepted regression. The caller frees
 * them. */
struct findings verdicts_accepted(struct database *writer, const struct series *series);

/* `findings` are all of the series' that had not ended before `start_ns`. Queues their alerts.
 * Returns the series' `awaits_ns`, or 0. */
int64_t verdicts_store(struct database *writer, const struct series *series, int64_t start_ns,
                       const struct findings *findings, int64_t now_ns);

#endif
