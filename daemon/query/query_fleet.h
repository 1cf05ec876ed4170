/* Hosts and GPUs, and what they are doing now. */
#ifndef BANKWATCH_QUERY_FLEET_H
#define BANKWATCH_QUERY_FLEET_H

#include "fleet_reasons.h"
#include "view.h"

/* Always of the present, whatever the filter. docs/api.md has the rule. */
enum fleet_status {
    FLEET_MEASURING,
    FLEET_IDLE,
    FLEET_SILENT,
    FLEET_UNMEASURABLE,
    FLEET_DEGRADED, /* only of hosts */
    FLEET_STATUS_COUNT
};
#define GPU_STATUS_COUNT FLEET_DEGRADED
#define HOST_MAX_REASONS 12
extern const char *const fleet_status_names[FLEET_STATUS_COUNT];

struct gpu_item {
    const char *uuid, *model;
    const char *host, *driver, *run, *workload,
        *team;    /* of its latest batch that the filter matches */
    int64_t rank; /* likewise */
    enum fleet_status status;
    struct batch_problem problem;      /* whatever the filter; the code is NULL for none */
    const struct fleet_reason *reason; /* NULL unless it is silent, unmeasurable or slow */
    int64_t slow_runs;                 /* as in struct slow_gpu, or NOT_MEASURED if it is none */
    double slowdown; /* in that run; NAN unless the filter names it, and where it cannot be told */
    struct total total;
};

struct host_item {
    struct heartbeat heartbeat; /* its name, and its latest; time_ns is NOT_MEASURED for none */
    enum fleet_status status;
    int64_t last_ns; /* its latest batch, or NOT_MEASURED */
    int64_t gpu_counts[GPU_STATUS_COUNT];
    const struct fleet_reason *reasons; /* the gravest first */
    size_t reason_count;
    struct figures figures;
};

typedef void gpu_visitor(void *context, const struct gpu_item *gpu);
typedef void host_visitor(void *context, const struct host_item *host);

/* By UUID. */
void query_gpus(struct view *view, struct list *list, gpu_visitor *visit);

/* By name. The filter's times restrict the figures but leave no host out. */
void query_hosts(struct view *view, struct list *list, host_visitor *visit);

#endif
