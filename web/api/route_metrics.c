/* /metrics. Figures are gauges over a recent window, since expiry and late batches would make any
 * running sum of them fall or jump. A family that is labelled by users' names has at most `limit`
 * of them, and a family of totals beside it that leaves nothing out. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exposition.h"
#include "routes.h"
#include "store_detection.h"
#include "store_fleet.h"
#include "store_health.h"
#include "store_outbox.h"
#include "text.h"
#include "times.h"

#define DEFAULT_WINDOW_NS DAY_NS
#define KERNEL_LABEL_BYTES 256

struct regression_counts {
    char *workload; /* owned */
    int64_t open[KIND_COUNT];
};

struct scrape {
    struct exposition exposition;
    int64_t since_ns;
    size_t limit;

    struct regression_counts *workloads; /* room for `limit` */
    size_t workload_count;
    int64_t open[KIND_COUNT], muted;
    bool lacks_memory;

    int64_t gpus[FLEET_STATUS_COUNT], hosts[FLEET_STATUS_COUNT];
    size_t silent_hosts, unmeasurable_hosts; /* the first `limit` of each have a series */
    double waiting, dropped;

    int64_t pending_alerts, failing_receivers;
};

static void add(struct scrape *scrape, enum metric metric, const char *const *labels, double value)
{
    exposition_add(&scrape->exposition, metric, labels, value);
}

static void add_count(struct scrape *scrape, enum metric metric, const char *const *labels,
                      int64_t count)
{
    add(scrape, metric, labels, count == NOT_MEASURED ? NAN : (double)count);
}

static double seconds_of(int64_t ns)
{
    return ns == NOT_MEASURED ? NAN : (double)ns / 1e9;
}

/* As in detection, all traffic stands in where loads and stores are not counted apart. */
static double degree_of(const struct figures *figures)
{
    double degree = figures_degree(figures);
    return isnan(degree) ? figures_all_degree(figures) : degree;
}

/* `first` is the metric of lost seconds, which the other three follow. */
static void add_figures(struct scrape *scrape, enum metric first, const char *const *labels,
                        const struct figures *figures)
{
    add(scrape, first, labels, figures->seconds[ESTIMATE_LOST]);
    add(scrape, first + 1, labels, figures->seconds[ESTIMATE_GPU]);
    add(scrape, first + 2, labels, figures_lost_share(figures));
    add(scrape, first + 3, labels, figures_measured_share(figures));
}

static void visit_workload(void *scrape, const struct store_workload *workload)
{
    const char *const *labels = LABELS("workload", workload->name);
    add_figures(scrape, METRIC_WORKLOAD_LOST_SECONDS, labels, &workload->figures);
    add(scrape, METRIC_WORKLOAD_DEGREE, labels, degree_of(&workload->figures));
    add(scrape, METRIC_WORKLOAD_LAST_SEEN, labels, seconds_of(workload->last_ns));
}

static void visit_kernel(void *scrape, const struct store_kernel *kernel)
{
    char name[KERNEL_LABEL_BYTES + 1], id[17];
    text_copy(name, sizeof name, kernel->name);
    snprintf(id, sizeof id, "%016" PRIx64, (uint64_t)kernel->id);
    const char *const *labels = LABELS("workload", kernel->workload, "gpu_model", kernel->gpu_model,
                                       "kernel", name, "kernel_id", id);
    add(scrape, METRIC_KERNEL_LOST_SECONDS, labels, kernel->figures.seconds[ESTIMATE_LOST]);
    add(scrape, METRIC_KERNEL_LOST_RATIO, labels, figures_lost_share(&kernel->figures));
    add(scrape, METRIC_KERNEL_DEGREE, labels, degree_of(&kernel->figures));
}

static enum store_status gather_figures(struct call *call, struct scrape *scrape)
{
    const struct store_list costliest = {
        .filter = {.since_ns = scrape->since_ns, .until_ns = INT64_MAX},
        .limit = scrape->limit,
        .context = scrape};
    struct store_list workloads = costliest, kernels = costliest;
    struct figures total;
    enum store_status status =
        store_list_workloads(call->store, &workloads, visit_workload, &total, call->failure);
    if (status != STORE_OK)
        return status;
    add_figures(scrape, METRIC_LOST_SECONDS, NULL, &total);
    return store_list_kernels(call->store, &kernels, visit_kernel, &total, call->failure);
}

/* NULL past the limit. */
static struct regression_counts *counts_of(struct scrape *scrape, const char *workload)
{
    for (size_t i = 0; i < scrape->workload_count; i++)
        if (strcmp(scrape->workloads[i].workload, workload) == 0)
            return &scrape->workloads[i];
    if (scrape->workload_count == scrape->limit)
        return NULL;
    struct regression_counts *counts = &scrape->workloads[scrape->workload_count];
    counts->workload = strdup(workload);
    scrape->lacks_memory |= !counts->workload;
    scrape->workload_count += counts->workload != NULL;
    return counts->workload ? counts : NULL;
}

static void visit_regression(void *context, const struct store_regression *regression)
{
    struct scrape *scrape = context;
    scrape->muted += regression->is_muted;
    for (int kind = 0; kind < KIND_COUNT && !regression->is_muted; kind++) {
        if (strcmp(regression->kind, regression_kind_names[kind]) != 0)
            continue;
        struct regression_counts *counts = counts_of(scrape, regression->workload);
        scrape->open[kind]++;
        if (counts)
            counts->open[kind]++;
    }
}

static enum store_status gather_regressions(struct call *call, struct scrape *scrape)
{
    struct store_list list = {.filter = {.texts[FILTER_STATE] = "open", .until_ns = INT64_MAX},
                              .limit = INT32_MAX,
                              .context = scrape};
    scrape->workloads = calloc(scrape->limit, sizeof *scrape->workloads);
    scrape->lacks_memory |= !scrape->workloads;
    if (!scrape->workloads)
        return STORE_OK;
    enum store_status status =
        store_list_regressions(call->store, &list, visit_regression, call->failure);
    add_count(scrape, METRIC_MUTED_REGRESSIONS, NULL, scrape->muted);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        add_count(scrape, METRIC_OPEN_REGRESSIONS, LABELS("kind", regression_kind_names[kind]),
                  scrape->open[kind]);
    for (size_t i = 0; i < scrape->workload_count; i++) {
        const struct regression_counts *counts = &scrape->workloads[i];
        for (int kind = 0; kind < KIND_COUNT; kind++)
            if (counts->open[kind] > 0)
                add_count(scrape, METRIC_WORKLOAD_OPEN_REGRESSIONS,
                          LABELS("workload", counts->workload, "kind", regression_kind_names[kind]),
                          counts->open[kind]);
        free(counts->workload);
    }
    free(scrape->workloads);
    return status;
}

/* Only a shipper is expected to go on talking: `bankwatch run` on a laptop is not. */
static void visit_host(void *context, const struct store_host *host)
{
    struct scrape *scrape = context;
    const int64_t *gpus = host->gpu_counts;
    scrape->hosts[host->status]++;
    for (int status = 0; status < FLEET_STATUS_COUNT; status++)
        scrape->gpus[status] += gpus[status];
    if (host->status == FLEET_SILENT && host->heartbeat.time_ns >= scrape->since_ns &&
        scrape->silent_hosts++ < scrape->limit)
        add_count(scrape, METRIC_HOST_SILENT_GPUS, LABELS("host", host->name), gpus[FLEET_SILENT]);
    if (gpus[FLEET_UNMEASURABLE] > 0 && scrape->unmeasurable_hosts++ < scrape->limit)
        add_count(scrape, METRIC_HOST_UNMEASURABLE_GPUS, LABELS("host", host->name),
                  gpus[FLEET_UNMEASURABLE]);
    if (host->status != FLEET_SILENT && host->heartbeat.waiting > 0)
        scrape->waiting += (double)host->heartbeat.waiting;
    if (host->heartbeat.dropped > 0)
        scrape->dropped += (double)host->heartbeat.dropped;
}

static enum store_status gather_fleet(struct call *call, struct scrape *scrape)
{
    /* No figures are wanted, so the filter matches none. */
    struct store_list list = {.filter = {.since_ns = INT64_MAX, .until_ns = INT64_MAX},
                              .limit = INT32_MAX,
                              .context = scrape};
    enum store_status result = store_list_hosts(call->store, &list, visit_host, call->failure);
    for (int status = 0; status < FLEET_STATUS_COUNT; status++) {
        const char *const *labels = LABELS("status", fleet_status_names[status]);
        add_count(scrape, METRIC_GPUS, labels, scrape->gpus[status]);
        add_count(scrape, METRIC_HOSTS, labels, scrape->hosts[status]);
    }
    add_count(scrape, METRIC_SILENT_SHIPPERS, NULL, (int64_t)scrape->silent_hosts);
    add(scrape, METRIC_SPOOL_WAITING, NULL, scrape->waiting);
    add(scrape, METRIC_SPOOL_DROPPED, NULL, scrape->dropped);
    return result;
}

static void visit_receiver(void *context, const struct store_receiver *receiver)
{
    struct scrape *scrape = context;
    scrape->pending_alerts += receiver->pending;
    scrape->failing_receivers += receiver->error != NULL;
}

static enum store_status gather_health(struct call *call, struct scrape *scrape)
{
    static const struct {
        enum store_counter counter;
        enum metric metric;
        const char *reason;
    } counters[] = {
        {COUNTER_BATCHES, METRIC_BATCHES, NULL},
        {COUNTER_LAUNCHES, METRIC_LAUNCHES, NULL},
        {COUNTER_LAUNCHES_PAST_QUOTA, METRIC_LAUNCHES_PAST_QUOTA, NULL},
        {COUNTER_DUPLICATES, METRIC_DUPLICATES, NULL},
        {COUNTER_REFUSED_INVALID, METRIC_REFUSED, "invalid"},
        {COUNTER_REFUSED_DENIED, METRIC_REFUSED, "denied"},
        {COUNTER_REFUSED_UNAVAILABLE, METRIC_REFUSED, "unavailable"},
        {COUNTER_WRITE_FAILURES, METRIC_WRITE_FAILURES, NULL},
    };
    struct store_health health = store_get_health(call->store);
    add(scrape, METRIC_BUILD, LABELS("version", BANKWATCH_VERSION), 1);
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        add_count(scrape, counters[i].metric,
                  counters[i].reason ? LABELS("reason", counters[i].reason) : NULL,
                  health.counters[counters[i].counter]);
    add_count(scrape, METRIC_WAITING_CHANGES, NULL, health.waiting_changes);
    add_count(scrape, METRIC_ROLLUP_BACKLOG, NULL, health.rollup_backlog);
    add(scrape, METRIC_ROLLUP_LAG, NULL, seconds_of(health.rollup_lag_ns));
    add_count(scrape, METRIC_DATABASE_BYTES, NULL, health.database_bytes);
    add_count(scrape, METRIC_WAL_BYTES, NULL, health.wal_bytes);

    enum store_status status =
        store_list_receivers(call->store, visit_receiver, scrape, call->failure);
    add_count(scrape, METRIC_PENDING_ALERTS, NULL, scrape->pending_alerts);
    add_count(scrape, METRIC_FAILING_RECEIVERS, NULL, scrape->failing_receivers);
    return status;
}

static bool is_given(const struct request *request, int parameter)
{
    for (size_t i = 0; i < request->argument_count; i++)
        if (strcmp(request->arguments[i].name, parameter_name(parameter)) == 0)
            return true;
    return false;
}

enum reply_status route_metrics(struct call *call)
{
    static enum store_status (*const gatherers[])(struct call *, struct scrape *) = {
        gather_figures, gather_regressions, gather_fleet, gather_health};
    struct scrape scrape = {.limit = call->parameters.list.limit,
                            .since_ns = is_given(call->request, PARAMETER_SINCE)
                                            ? call->parameters.list.filter.since_ns
                                            : call->request->now_ns - DEFAULT_WINDOW_NS};
    enum store_status status = STORE_OK;
    for (size_t i = 0; i < COUNT_OF(gatherers) && status == STORE_OK; i++)
        status = gatherers[i](call, &scrape);
    exposition_finish(&scrape.exposition, call->json);
    call->json->failed |= scrape.lacks_memory;
    call->content_type = EXPOSITION_TYPE;
    return route_status(status);
}
