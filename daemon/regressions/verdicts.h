/* Keeps the stored regressions equal to the detector's findings. */
#ifndef BANKWATCH_VERDICTS_H
#define BANKWATCH_VERDICTS_H

#include "database.h"
#include "evidence.h"
#include "scope.h"

/* A row of the table. */
struct series {
    int64_t id, kernel_id, run_id, stale_ns, floor_ns;
    char team[TEAM_NAME_BYTES];
    char *workload, *gpu_model;
};

/* The kind, first place and accepted level of each accepted regression. The caller frees them. */
struct findings verdicts_accepted(struct database *writer, const struct series *series);

/* `findings` are all of the series' that had not ended before `start_ns`. Queues their alerts. */
void verdicts_store(struct database *writer, const struct series *series, int64_t start_ns,
                    const struct findings *findings, int64_t now_ns);

#endif
