/* Figures are gauges over a recent window, since expiry and late batches would make any
 * running sum of them fall or jump. A family that is labelled by users' names has at most `limit`
 * of them, and a family of totals beside it that leaves nothing out. */
#include "scrape.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "evidence.h"
#include "exposition.h"
#include "outbox.h"
#include "query_fleet.h"
#include "query_kernels.h"
#include "query_totals.h"
#include "room.h"
#include "slow_gpus.h"
#include "steady_clock.h"
#include "text.h"
#include "times.h"

#define KERNEL_LABEL_BYTES 256

struct scrape {
    struct exposition exposition;
    struct view *view;
    int64_t since_ns;
    size_t limit;

    int64_t gpus[GPU_STATUS_COUNT], hosts[FLEET_STATUS_COUNT];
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
    /* No alert could fire on a series that is missing. */
    bool is_blind = figures->measured_launches == 0 && figures_unmeasured_hours(figures) > 0;
    add(scrape, first + 3, labels, is_blind ? 0 : figures_measured_share(figures));
}

static void visit_workload(void *scrape, const struct group_sum *group)
{
    const struct total *workload = &group->total;
    const char *const *labels = LABELS("workload", group->name);
    add_figures(scrape, METRIC_WORKLOAD_LOST_SECONDS, labels, &workload->figures);
    add(scrape, METRIC_WORKLOAD_DEGREE, labels, degree_of(&workload->figures));
    add(scrape, METRIC_WORKLOAD_LAST_SEEN, labels, seconds_of(workload->last_ns));
}

static void visit_kernel(void *scrape, const struct kernel_item *kernel)
{
    char name[KERNEL_LABEL_BYTES + 1], id[17];
    text_copy(name, sizeof name, kernel->name);
    snprintf(id, sizeof id, "%016" PRIx64, (uint64_t)kernel->id);
    const char *const *labels = LABELS("workload", kernel->workload, "gpu_model", kernel->gpu_model,
                                       "kernel", name, "kernel_id", id);
    add(scrape, METRIC_KERNEL_LOST_SECONDS, labels, kernel->total.figures.seconds[ESTIMATE_LOST]);
    add(scrape, METRIC_KERNEL_LOST_RATIO, labels, figures_lost_share(&kernel->total.figures));
    add(scrape, METRIC_KERNEL_DEGREE, labels, degree_of(&kernel->total.figures));
}

static void gather_figures(struct scrape *scrape)
{
    int64_t since_ns = scrape->since_ns - scrape->since_ns % HOUR_NS; /* as figures are kept */
    struct list workloads = {.filter = {.since_ns = since_ns, .until_ns = INT64_MAX},
                             .limit = scrape->limit,
                             .context = scrape};
    struct list kernels = workloads;
    struct figures total = query_totals(scrape->view, (struct group_by){.grouping = BY_WORKLOAD}, 0,
                                        &workloads, visit_workload);
    add_figures(scrape, METRIC_LOST_SECONDS, NULL, &total);
    query_kernels(scrape->view, &kernels, visit_kernel);
}

static void gather_regressions(struct scrape *scrape)
{
    struct list list = {.filter = {.texts[FILTER_STATE] = "open"}, .limit = INT32_MAX};
    struct regression_list found = {0};
    struct map workloads = {0}; /* each one's counts by kind */
    int64_t all[KIND_COUNT] = {0}, muted = 0, *counts;
    query_regressions(scrape->view, &list, &found);
    for (size_t i = 0; i < found.count; i++) {
        const struct regression *regression = &found.items[i];
        muted += regression->is_muted;
        if (regression->is_muted)
            continue;
        if (workloads.count < scrape->limit)
            database_require_memory(
                scrape->view->reader,
                map_add(&workloads, MAP_TEXT(regression->workload), sizeof all, NULL));
        counts = map_find(&workloads, MAP_TEXT(regression->workload));
        for (int kind = 0; kind < KIND_COUNT; kind++) {
            bool is_of_kind = strcmp(regression->kind, regression_kind_names[kind]) == 0;
            all[kind] += is_of_kind;
            if (counts)
                counts[kind] += is_of_kind;
        }
    }
    add_count(scrape, METRIC_MUTED_REGRESSIONS, NULL, muted);
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        const char *name = regression_kind_names[kind];
        add_count(scrape, METRIC_OPEN_REGRESSIONS, LABELS("kind", name), all[kind]);
        MAP_FOR_EACH (counts, &workloads)
            if (counts[kind] > 0)
                add_count(scrape, METRIC_WORKLOAD_OPEN_REGRESSIONS,
                          LABELS("workload", map_key_of(counts).text, "kind", name), counts[kind]);
    }
    map_free(&workloads);
    regression_list_free(&found);
}

/* Only a shipper is expected to go on talking: `bankwatch run` on a laptop is not. */
static void visit_host(void *context, const struct host_item *host)
{
    struct scrape *scrape = context;
    const int64_t *gpus = host->gpu_counts;
    scrape->hosts[host->status]++;
    for (int status = 0; status < GPU_STATUS_COUNT; status++)
        scrape->gpus[status] += gpus[status];
    if (host->status == FLEET_SILENT && host->heartbeat.time_ns >= scrape->since_ns &&
        scrape->silent_hosts++ < scrape->limit)
        add_count(scrape, METRIC_HOST_SILENT_GPUS, LABELS("host", host->heartbeat.host),
                  gpus[FLEET_SILENT]);
    if (gpus[FLEET_UNMEASURABLE] > 0 && scrape->unmeasurable_hosts++ < scrape->limit)
        add_count(scrape, METRIC_HOST_UNMEASURABLE_GPUS, LABELS("host", host->heartbeat.host),
                  gpus[FLEET_UNMEASURABLE]);
    if (host->status != FLEET_SILENT && host->heartbeat.waiting > 0)
        scrape->waiting += (double)host->heartbeat.waiting;
    if (host->heartbeat.dropped > 0)
        scrape->dropped += (double)host->heartbeat.dropped;
}

static void gather_fleet(struct scrape *scrape)
{
    /* No figures are wanted, so the filter matches none. */
    struct list list = {.filter = {.since_ns = INT64_MAX, .until_ns = INT64_MAX},
                        .limit = INT32_MAX,
                        .context = scrape};
    query_hosts(scrape->view, &list, visit_host);
    for (int status = 0; status < FLEET_STATUS_COUNT; status++) {
        const char *const *labels = LABELS("status", fleet_status_names[status]);
        if (status < GPU_STATUS_COUNT)
            add_count(scrape, METRIC_GPUS, labels, scrape->gpus[status]);
        add_count(scrape, METRIC_HOSTS, labels, scrape->hosts[status]);
    }
    add_count(scrape, METRIC_SILENT_SHIPPERS, NULL, (int64_t)scrape->silent_hosts);
    add(scrape, METRIC_SPOOL_WAITING, NULL, scrape->waiting);
    add(scrape, METRIC_SPOOL_DROPPED, NULL, scrape->dropped);
}

static void gather_slow_gpus(struct scrape *scrape)
{
    struct slow_gpus slow = {0};
    struct map named = {0}; /* a host's GPUs of two models that lack UUIDs would share a series */
    slow_gpus_find(&slow, scrape->view);
    add_count(scrape, METRIC_SLOW_GPUS, NULL, (int64_t)slow.by_id.count);
    const struct slow_gpu *gpu;
    MAP_FOR_EACH (gpu, &slow.by_id) {
        struct map_key key = {gpu->host, gpu->host ? strlen(gpu->host) : 0, gpu->uuid};
        bool is_new = false;
        if (named.count < scrape->limit)
            database_require_memory(scrape->view->reader, map_add(&named, key, 1, &is_new));
        if (is_new)
            add(scrape, METRIC_SLOW_GPU_SLOWDOWN, LABELS("host", gpu->host, "gpu_uuid", gpu->uuid),
                gpu->slowdown);
    }
    map_free(&named);
    slow_gpus_free(&slow);
}

static void visit_receiver(void *context, const struct receiver_item *receiver)
{
    struct scrape *scrape = context;
    scrape->pending_alerts += receiver->pending;
    scrape->failing_receivers += receiver->error != NULL;
}

static void gather_health(struct scrape *scrape)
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
        {COUNTER_DAMAGED, METRIC_DAMAGED, NULL},
        {COUNTER_REFUSED_INVALID, METRIC_REFUSED, "invalid"},
        {COUNTER_REFUSED_DENIED, METRIC_REFUSED, "denied"},
        {COUNTER_REFUSED_UNAVAILABLE, METRIC_REFUSED, "unavailable"},
        {COUNTER_WRITE_FAILURES, METRIC_WRITE_FAILURES, NULL},
    };
    struct store_health health = store_get_health(scrape->view->store);
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        add_count(scrape, counters[i].metric,
                  counters[i].reason ? LABELS("reason", counters[i].reason) : NULL,
                  health.counters[counters[i].counter]);
    add_count(scrape, METRIC_WAITING_CHANGES, NULL, health.waiting_changes);
    struct rows *backlog =
        database_row(scrape->view->reader,
                     "SELECT count(*), (SELECT greatest(?1 - received_ns, 0) FROM arrivals"
                     " WHERE id = (SELECT min(id) FROM unfolded)) FROM unfolded",
                     VALUES(scrape->view->now_ns));
    add_count(scrape, METRIC_ROLLUP_BACKLOG, NULL, backlog ? column_integer(backlog, 0) : 0);
    add(scrape, METRIC_ROLLUP_LAG, NULL, seconds_of(backlog ? column_integer(backlog, 1) : 0));
    struct database_sizes sizes = database_sizes(scrape->view->reader);
    add_count(scrape, METRIC_DATABASE_BYTES, NULL, sizes.file_bytes);
    add_count(scrape, METRIC_WAL_BYTES, NULL, sizes.log_bytes);
    add_count(scrape, METRIC_USED_BYTES, NULL, sizes.used_bytes);
    add_count(scrape, METRIC_ROOM_BYTES, NULL, sizes.room_bytes);
    struct store *store = scrape->view->store;
    struct failure note;
    add(scrape, METRIC_ROOM_LOW, NULL,
        room_judge(sizes, store_options_of(store)->database_cap_bytes, &note) != ROOM_AMPLE);
    add(scrape, METRIC_DATABASE_DAMAGED, NULL, store_get_damage(store, &note));
    add(scrape, METRIC_CLOCK_AHEAD, NULL,
        (double)steady_clock_lag_ns(scrape->view->reader, scrape->view->now_ns) / 1e9);
    add(scrape, METRIC_LEADER, NULL, store_leads(store));
}

static void gather_alerts(struct scrape *scrape)
{
    query_receivers(scrape->view, visit_receiver, scrape);
    add_count(scrape, METRIC_PENDING_ALERTS, NULL, scrape->pending_alerts);
    add_count(scrape, METRIC_FAILING_RECEIVERS, NULL, scrape->failing_receivers);
}

void scrape_write(struct buffer *text, struct view *view, struct teams *teams, int64_t since_ns,
                  size_t limit)
{
    struct scrape scrape = {.view = view, .since_ns = since_ns, .limit = limit};
    gather_figures(&scrape);
    gather_regressions(&scrape);
    gather_fleet(&scrape);
    gather_slow_gpus(&scrape);
    gather_alerts(&scrape);
    add(&scrape, METRIC_BUILD, LABELS("version", BANKWATCH_VERSION), 1);
    if (!view->scope.teams) { /* the daemon's own figures count every team's work */
        gather_health(&scrape);
        add(&scrape, METRIC_TEAMS_FILE_BROKEN, NULL, teams_is_broken(teams));
    }
    exposition_finish(&scrape.exposition, text);
}
