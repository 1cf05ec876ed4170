/* Runs the detector over the part of a series that has changed. */
#ifndef BANKWATCH_SERIES_H
#define BANKWATCH_SERIES_H

#include "database.h"

/* Brings a stale series' regressions up to date. */
void series_judge(struct database *writer, int64_t id, int64_t now_ns);

/* Folds the observations before `floor_ns` into a checkpoint that stays, so that their evidence
 * may go. No verdict changes. */
void series_raise_floor(struct database *writer, int64_t id, int64_t floor_ns, int64_t now_ns);

#endif
