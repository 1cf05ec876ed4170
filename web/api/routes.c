/* The table of routes, and the dispatch and the index that come from it. */
#include <stdio.h>
#include <string.h>

#include "call.h"
#include "json_writer.h"
#include "text.h"

#define ID_MARK "{id}"

#define PAGES (TAKES(PARAMETER_LIMIT) | TAKES(PARAMETER_CURSOR))
#define TEAM TAKES(PARAMETER_TEAM)
#define BATCH_FILTERS                                                                              \
    (TEAM | TAKES(FILTER_WORKLOAD) | TAKES(FILTER_RUN) | TAKES(FILTER_JOB) | TAKES(FILTER_USER) |  \
     TAKES(FILTER_CLUSTER) | TAKES(FILTER_COMMIT) | TAKES(FILTER_BRANCH) |                         \
     TAKES(PARAMETER_LABEL) | TAKES(FILTER_HOST) | TAKES(FILTER_DRIVER) | TAKES(FILTER_GPU_UUID) | \
     TAKES(FILTER_GPU_MODEL) | TAKES(FILTER_METHOD) | TAKES(PARAMETER_SINCE) |                     \
     TAKES(PARAMETER_UNTIL))
#define FILTERS (BATCH_FILTERS | TAKES(FILTER_NAME_PART))

static route_handler route_index;

/* The rows of one path stand together. */
static const struct route {
    const char *method;
    const char *path;
    route_handler *handler;
    uint64_t parameters;
    const char *summary;
} routes[] = {
    {"GET", "/", route_page, 0, "The web page"},
    {"GET", "/static/{id}", route_page_file, 0, "One of the page's files"},
    {"GET", "/metrics", route_metrics, TEAM | TAKES(PARAMETER_SINCE) | TAKES(PARAMETER_LIMIT),
     "Metrics for Prometheus"},
    {"GET", "/api/v1", route_index, 0, "This index"},
    {"GET", "/api/v1/openapi.json", route_openapi, 0, "The specification"},
    {"GET", "/healthz", route_health, 0, "Whether the daemon can use its database"},
    {"POST", "/api/v1/batches", route_add_batch,
     TAKES(PARAMETER_ACCOUNT) | TAKES(PARAMETER_NAMESPACE), "Store a batch"},
    {"GET", "/api/v1/kernels", route_kernels, FILTERS | PAGES | TAKES(PARAMETER_SORT),
     "Kernels, costliest first"},
    {"GET", "/api/v1/kernels/{id}", route_kernel, FILTERS, "A kernel's symbols and shapes"},
    {"GET", "/api/v1/kernels/{id}/history", route_history,
     FILTERS | PAGES | TAKES(PARAMETER_ORDER) | TAKES(PARAMETER_STEP),
     "A kernel's figures by run or by interval"},
    {"GET", "/api/v1/kernels/{id}/launches", route_launches, BATCH_FILTERS | PAGES,
     "A kernel's single launches"},
    {"GET", "/api/v1/launches", route_all_launches, FILTERS | PAGES,
     "Every kernel's single launches"},
    {"GET", "/api/v1/runs", route_runs, FILTERS | PAGES, "Runs, newest first"},
    {"GET", "/api/v1/runs/{id}", route_run, FILTERS & ~TAKES(FILTER_RUN), "A run"},
    {"DELETE", "/api/v1/runs/{id}", route_delete_run,
     TEAM | TAKES(FILTER_WORKLOAD) | TAKES(PARAMETER_REASON),
     "Delete a run and all that was measured in it"},
    {"GET", "/api/v1/workloads", route_workloads, FILTERS | PAGES | TAKES(PARAMETER_SORT),
     "Workloads, costliest first"},
    {"GET", "/api/v1/totals", route_totals,
     FILTERS | PAGES | TAKES(PARAMETER_GROUP_BY) | TAKES(PARAMETER_SORT) | TAKES(PARAMETER_STEP),
     "Figures by group, costliest first"},
    {"GET", "/api/v1/report", route_report,
     FILTERS | PAGES | TAKES(PARAMETER_GROUP_BY) | TAKES(PARAMETER_FORMAT),
     "Figures and regressions by group, against the period before"},
    {"GET", "/api/v1/timeline", route_timeline,
     FILTERS | PAGES | TAKES(PARAMETER_ORDER) | TAKES(PARAMETER_STEP), "Figures by interval"},
    {"GET", "/api/v1/gpus", route_gpus, BATCH_FILTERS | TAKES(FILTER_STATUS) | PAGES,
     "GPUs and their latest runs"},
    {"GET", "/api/v1/hosts", route_hosts,
     TEAM | TAKES(FILTER_HOST) | TAKES(FILTER_STATUS) | TAKES(PARAMETER_SINCE) |
         TAKES(PARAMETER_UNTIL) | PAGES,
     "Hosts, their shippers and their GPUs"},
    {"GET", "/api/v1/search", route_search, TAKES(FILTER_NAME_PART) | TAKES(PARAMETER_LIMIT),
     "Runs, hosts, workloads and kernels that match a text"},
    {"POST", "/api/v1/heartbeats", route_add_heartbeat, 0, "Note that a host's shipper is alive"},
    {"GET", "/api/v1/regressions", route_regressions,
     TEAM | TAKES(FILTER_WORKLOAD) | TAKES(FILTER_STATE) | TAKES(FILTER_KIND) |
         TAKES(PARAMETER_ORDER_BY) | PAGES,
     "Regressions, newest first"},
    {"GET", "/api/v1/regressions/{id}", route_regression, 0, "A regression"},
    {"POST", "/api/v1/regressions/{id}/accept", route_accept, 0,
     "Make a regression's level the normal one"},
    {"POST", "/api/v1/regressions/{id}/reopen", route_reopen, 0, "Undo a regression's acceptance"},
    {"GET", "/api/v1/compare", route_compare,
     TEAM | TAKES(PARAMETER_HEAD) | TAKES(PARAMETER_BASE) | TAKES(FILTER_WORKLOAD) |
         TAKES(PARAMETER_MAX_DEGREE) | TAKES(PARAMETER_MAX_SLOWDOWN) | TAKES(PARAMETER_ALLOW_NEW) |
         TAKES(PARAMETER_POLICY),
     "A run against another, or against its baseline"},
    {"GET", "/api/v1/diff", route_diff,
     TEAM | TAKES(PARAMETER_HEAD) | TAKES(PARAMETER_BASE) | TAKES(FILTER_WORKLOAD) |
         TAKES(PARAMETER_LIMIT),
     "Where the time went between two runs, commits, branches or periods"},
    {"GET", "/api/v1/upgrades", route_upgrades,
     TEAM | TAKES(FILTER_WORKLOAD) | TAKES(PARAMETER_SINCE) | TAKES(PARAMETER_UNTIL) | PAGES,
     "What another version of a library or of the driver did to each workload"},
    {"GET", "/api/v1/rules", route_rules, TEAM | TAKES(FILTER_WORKLOAD) | PAGES,
     "Thresholds and muting"},
    {"POST", "/api/v1/rules", route_set_rule, 0, "Change a workload's or a kernel's rule"},
    {"GET", "/api/v1/changes", route_changes,
     TEAM | TAKES(FILTER_WORKLOAD) | TAKES(PARAMETER_REGRESSION) | TAKES(PARAMETER_SINCE) |
         TAKES(PARAMETER_UNTIL) | PAGES,
     "Who changed what, when and why"},
    {"GET", "/api/v1/me", route_me, 0, "The client's name, teams and rights"},
    {"GET", "/api/v1/alerts", route_alerts, TEAM,
     "The receivers of alerts, and what waits for them"},
    {"POST", "/api/v1/alerts/test", route_test_alert, TEAM,
     "Queue a test alert for every receiver"},
    {"POST", "/api/v1/resend", route_resend, TAKES(PARAMETER_SINCE),
     "Ask shippers to send again what they delivered lately"},
    {"GET", "/api/v1/backup", route_backup, 0, "A consistent copy of the database"},
};

static enum reply_status route_index(struct call *call)
{
    struct buffer *json = call->json;
    json_open_object(json, NULL);
    json_text(json, "name", "bankwatch");
    json_text(json, "version", BANKWATCH_VERSION);
    json_open_array(json, "routes");
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        json_open_object(json, NULL);
        json_text(json, "method", route->method);
        json_text(json, "path", route->path);
        json_text(json, "summary", route->summary);
        json_open_array(json, "parameters");
        for (int parameter = 0; parameter < PARAMETER_COUNT; parameter++)
            if (route->parameters & TAKES(parameter))
                json_text(json, NULL, parameter_name(parameter));
        json_close_array(json);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
    return REPLY_OK;
}

static bool path_matches(const char *pattern, const char *path, char id[BATCH_MAX_ID_BYTES + 1])
{
    const char *mark = strstr(pattern, ID_MARK);
    if (!mark)
        return strcmp(pattern, path) == 0;
    size_t before = (size_t)(mark - pattern);
    if (strncmp(pattern, path, before) != 0)
        return false;
    /* The page's files lie in folders. */
    size_t length = strcspn(path + before, text_starts_with(pattern, "/static/") ? "" : "/");
    if (length == 0 || length > BATCH_MAX_ID_BYTES)
        return false;
    snprintf(id, BATCH_MAX_ID_BYTES + 1, "%.*s", (int)length, path + before);
    return strcmp(mark + strlen(ID_MARK), path + before + length) == 0;
}

static enum reply_status refuse_method(const struct route *first, const struct request *request,
                                       struct reply *reply)
{
    size_t length = 0;
    for (const struct route *route = first;
         route < routes + COUNT_OF(routes) && strcmp(route->path, first->path) == 0; route++)
        length += (size_t)snprintf(reply->allow + length, sizeof reply->allow - length, "%s%s%s",
                                   length ? ", " : "", route->method,
                                   strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    failure_set(&reply->failure, "%s takes %s, not %.20s", first->path, reply->allow,
                request->method);
    return REPLY_METHOD_NOT_ALLOWED;
}

/* A figure of one GPU's kernels is refused rather than given with those of its neighbours. */
static bool can_filter(struct call *call, const struct route *route)
{
    route_handler *handler = route->handler;
    const struct filter *filter = &call->parameters.list.filter;
    bool sums_kernels = handler == route_kernels || handler == route_kernel ||
                        handler == route_history ||
                        (filter->texts[FILTER_NAME_PART] && handler != route_all_launches);
    return !sums_kernels || !filter->texts[FILTER_GPU_UUID] ||
           selection_can_tell_kernels(call_view(call), filter, call->failure);
}

static enum reply_status dispatch(struct daemon *daemon, const struct request *request,
                                  struct reply *reply)
{
    char id[BATCH_MAX_ID_BYTES + 1] = "";
    const struct route *first = routes, *end = routes + COUNT_OF(routes);
    while (first < end && !path_matches(first->path, request->path, id))
        first++;
    if (first == end) {
        failure_set(&reply->failure, "there is no route %.200s; /api/v1 lists them", request->path);
        return REPLY_NOT_FOUND;
    }
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    const struct route *route = first;
    while (route < end && strcmp(route->method, method) != 0)
        route++;
    if (route == end || strcmp(route->path, first->path) != 0)
        return refuse_method(first, request, reply);
    struct call call = {.daemon = daemon,
                        .request = request,
                        .id = id,
                        .file_fd = -1,
                        .json = &reply->json,
                        .failure = &reply->failure};
    /* Links to the page pick up parameters on their way through mail and chat. */
    if (route->handler != route_page &&
        !parameters_read(&call.parameters, request, route->parameters, call.failure))
        return REPLY_BAD_REQUEST;
    /* A team outside the scope is like one that has no runs. */
    const char *team = call.parameters.team;
    char only_team[TEAM_NAME_BYTES + 2] = ",";
    if (team && scope_has(request->scope, team))
        snprintf(only_team, sizeof only_team, ",%s,", team);
    call.scope = team ? (struct scope){only_team} : request->scope;
    enum reply_status status = can_filter(&call, route) ? route->handler(&call) : REPLY_BAD_REQUEST;
    if (view_close(&call.view, call.failure) != STORE_OK)
        status = REPLY_UNAVAILABLE;
    reply->content_type = call.content_type;
    reply->has_file = call.file_fd >= 0;
    reply->file_fd = call.file_fd;
    return status;
}

void reply_refuse(struct reply *reply, enum reply_status status)
{
    reply->status = status;
    buffer_clear(&reply->json);
    json_open_object(&reply->json, NULL);
    json_text(&reply->json, "error", reply->failure.message);
    json_close_object(&reply->json);
}

void request_answer(struct daemon *daemon, const struct request *request, struct reply *reply)
{
    reply->status = dispatch(daemon, request, reply);
    if (reply->status == REPLY_OK && reply->json.failed) {
        failure_set(&reply->failure, "out of memory while writing the reply");
        reply->status = REPLY_UNAVAILABLE;
    }
    if (reply->status != REPLY_OK)
        reply_refuse(reply, reply->status);
}
