/* Prometheus's text format, and the one table of the daemon's metrics.
 *
 * Samples may be added in any order: each waits with its family until the text is written. */
#ifndef BANKWATCH_EXPOSITION_H
#define BANKWATCH_EXPOSITION_H

#include "buffer.h"

enum metric {
    METRIC_LOST_SECONDS,
    METRIC_GPU_SECONDS,
    METRIC_LOST_RATIO,
    METRIC_MEASURED_RATIO,
    METRIC_WORKLOAD_LOST_SECONDS,
    METRIC_WORKLOAD_GPU_SECONDS,
    METRIC_WORKLOAD_LOST_RATIO,
    METRIC_WORKLOAD_MEASURED_RATIO,
    METRIC_WORKLOAD_DEGREE,
    METRIC_WORKLOAD_LAST_SEEN,
    METRIC_KERNEL_LOST_SECONDS,
    METRIC_KERNEL_LOST_RATIO,
    METRIC_KERNEL_DEGREE,
    METRIC_OPEN_REGRESSIONS,
    METRIC_MUTED_REGRESSIONS,
    METRIC_WORKLOAD_OPEN_REGRESSIONS,
    METRIC_GPUS,
    METRIC_HOSTS,
    METRIC_SILENT_SHIPPERS,
    METRIC_HOST_SILENT_GPUS,
    METRIC_HOST_UNMEASURABLE_GPUS,
    METRIC_SLOW_GPUS,
    METRIC_SLOW_GPU_SLOWDOWN,
    METRIC_SPOOL_WAITING,
    METRIC_SPOOL_DROPPED,
    METRIC_BUILD,
    METRIC_BATCHES,
    METRIC_LAUNCHES,
    METRIC_LAUNCHES_PAST_QUOTA,
    METRIC_DUPLICATES,
    METRIC_DAMAGED,
    METRIC_REFUSED,
    METRIC_WRITE_FAILURES,
    METRIC_WAITING_CHANGES,
    METRIC_ROLLUP_BACKLOG,
    METRIC_ROLLUP_LAG,
    METRIC_DATABASE_BYTES,
    METRIC_WAL_BYTES,
    METRIC_USED_BYTES,
    METRIC_ROOM_BYTES,
    METRIC_ROOM_LOW,
    METRIC_DATABASE_DAMAGED,
    METRIC_CLOCK_AHEAD,
    METRIC_LEADER,
    METRIC_TEAMS_FILE_BROKEN,
    METRIC_PENDING_ALERTS,
    METRIC_FAILING_RECEIVERS,
    METRIC_COUNT
};

/* Zero-initialised is empty. */
struct exposition {
    struct buffer samples[METRIC_COUNT];
};

/* Names and values by turns. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `labels` may be NULL. NAN, which is what was not measured, adds nothing. */
void exposition_add(struct exposition *exposition, enum metric metric, const char *const *labels,
                    double value);

/* Appends the text, and frees what the exposition holds. */
void exposition_finish(struct exposition *exposition, struct buffer *text);

#endif
