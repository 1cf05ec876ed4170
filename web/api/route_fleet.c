/* Hosts, their heartbeats and their GPUs. */
#include <math.h>
#include <string.h>

#include "batch_header_json.h"
#include "call.h"
#include "json_writer.h"
#include "query_fleet.h"
#include "resending.h"
#include "slowdown.h"

#define MAX_HEARTBEAT_BYTES 16384
#define MAX_EXACT_COUNT 0x1p53

static bool read_text(const cJSON *body, const char *name, const char **text,
                      struct failure *failure)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(body, name);
    *text = cJSON_GetStringValue(member);
    return !member || cJSON_IsNull(member) || (*text && strlen(*text) <= BATCH_MAX_TEXT_BYTES) ||
           FAIL(failure, "%s must be a text of at most %d bytes", name, BATCH_MAX_TEXT_BYTES);
}

static bool read_count(const cJSON *body, const char *name, int64_t *count, struct failure *failure)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(body, name);
    double number = cJSON_GetNumberValue(member);
    *count = number >= 0 && number <= MAX_EXACT_COUNT ? (int64_t)number : NOT_MEASURED;
    return !member || cJSON_IsNull(member) || (*count >= 0 && (double)*count == number) ||
           FAIL(failure, "%s must be a whole number from 0 up", name);
}

/* A team's sender cannot speak for a host that others use too. Its heartbeat is then let pass. */
static enum reply_status store_heartbeat(struct call *call, struct heartbeat heartbeat)
{
    struct run_owner owner = call_owner(call, NULL);
    bool is_shared =
        call->scope.teams && view_is_host_shared(call_view(call), heartbeat.host, owner.team);
    if (view_close(&call->view, call->failure) != STORE_OK)
        return REPLY_UNAVAILABLE;
    return is_shared
               ? REPLY_OK
               : route_status(ingest_heartbeat(&call->daemon->ingest, heartbeat, call->failure));
}

enum reply_status route_add_heartbeat(struct call *call)
{
    const struct request *request = call->request;
    struct failure *failure = call->failure;
    if (request->body_bytes > MAX_HEARTBEAT_BYTES) {
        failure_set(failure, "a heartbeat is at most %d bytes", MAX_HEARTBEAT_BYTES);
        return REPLY_TOO_LARGE;
    }
    cJSON *body;
    enum batch_read_status read =
        batch_header_json_parse(request->body, request->body_bytes, &body, failure);
    if (read == BATCH_READ_NO_MEMORY)
        return REPLY_UNAVAILABLE;
    if (read != BATCH_READ_OK) {
        failure_set(failure, "a heartbeat is one JSON object, such as {\"host\":\"n12\"}");
        return REPLY_BAD_REQUEST;
    }

    struct heartbeat heartbeat = {.time_ns = request->now_ns};
    enum reply_status status = REPLY_BAD_REQUEST;
    if (read_text(body, "host", &heartbeat.host, failure) &&
        ((heartbeat.host && *heartbeat.host) || FAIL(failure, "host is missing")) &&
        read_text(body, "version", &heartbeat.version, failure) &&
        read_count(body, "waiting", &heartbeat.waiting, failure) &&
        read_count(body, "dropped", &heartbeat.dropped, failure))
        status = store_heartbeat(call, heartbeat);
    cJSON_Delete(body);
    struct resending period;
    json_open_object(call->json, NULL);
    if (status == REPLY_OK && resending_get(call->daemon->store, request->now_ns, &period)) {
        json_open_object(call->json, "resend");
        json_number(call->json, "since_seconds_ago",
                    (double)(request->now_ns - period.since_ns) / 1e9);
        json_number(call->json, "until_seconds_ago",
                    (double)(request->now_ns - period.until_ns) / 1e9);
        json_close_object(call->json);
    }
    json_close_object(call->json);
    return status;
}

static void open_reason(struct buffer *json, const char *key, const struct fleet_reason *reason)
{
    json_open_object(json, key);
    json_text(json, "code", reason->code);
    json_text(json, "cause", reason->cause);
    json_text(json, "fix", reason->fix);
}

static void write_host(void *context, const struct host_item *host)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "host", host->heartbeat.host);
    json_text(json, "status", fleet_status_names[host->status]);
    route_write_time(json, "last_heartbeat", host->heartbeat.time_ns);
    route_write_time(json, "last_seen", host->last_ns);
    json_count(json, "waiting", host->heartbeat.waiting);
    json_count(json, "dropped", host->heartbeat.dropped);
    json_text(json, "version", host->heartbeat.version);
    json_open_object(json, "gpus");
    for (int status = 0; status < GPU_STATUS_COUNT; status++)
        json_count(json, fleet_status_names[status], host->gpu_counts[status]);
    json_close_object(json);
    json_open_array(json, "reasons");
    for (size_t i = 0; i < host->reason_count; i++) {
        open_reason(json, NULL, &host->reasons[i]);
        json_count(json, "gpus", host->reasons[i].gpu_count);
        json_close_object(json);
    }
    json_close_array(json);
    route_write_figures(json, &host->figures, false);
    json_close_object(json);
}

enum reply_status route_hosts(struct call *call)
{
    query_hosts(call_view(call), route_open_items(call), write_host);
    return route_end_list(call, STORE_OK);
}

static void write_gpu(void *context, const struct gpu_item *gpu)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "gpu_uuid", gpu->uuid);
    json_text(json, "gpu_model", gpu->model);
    json_text(json, "host", gpu->host);
    json_text(json, "driver", gpu->driver);
    json_time(json, "last_seen", gpu->total.last_ns);
    json_text(json, "run", gpu->run);
    json_text(json, "workload", gpu->workload);
    json_text(json, "team", gpu->team);
    json_count(json, "rank", gpu->rank);
    json_text(json, "status", fleet_status_names[gpu->status]);
    json_number(json, "slowdown", gpu->slowdown);
    json_raw(json, "straggler",
             isnan(gpu->slowdown)                    ? "null"
             : slowdown_is_straggling(gpu->slowdown) ? "true"
                                                     : "false");
    json_count(json, "slow_runs", gpu->slow_runs);
    if (gpu->problem.code)
        batch_write_problem(json, "problem", &gpu->problem);
    else
        json_raw(json, "problem", "null");
    if (gpu->reason) {
        open_reason(json, "reason", gpu->reason);
        json_close_object(json);
    } else {
        json_raw(json, "reason", "null");
    }
    route_write_figures(json, &gpu->total.figures, false);
    json_close_object(json);
}

enum reply_status route_gpus(struct call *call)
{
    query_gpus(call_view(call), route_open_items(call), write_gpu);
    return route_end_list(call, STORE_OK);
}
