/* Where the time went, and what upgrades did to it. */
#include "call.h"
#include "diff.h"
#include "json_writer.h"
#include "query_diff.h"
#include "query_upgrades.h"

static void write_runs(struct buffer *json, const char *key, const struct named_side *named)
{
    json_open_array(json, key);
    for (size_t i = 0; i < named->run_count; i++)
        json_text(json, NULL, named->runs[i]);
    json_close_array(json);
}

static void open_versions(void *json, const struct version_change *change)
{
    json_open_object(json, NULL);
    json_text(json, "name", change->name);
    json_text(json, "before", change->before);
    json_text(json, "after", change->after);
}

static void write_versions(void *json, const struct version_change *change)
{
    open_versions(json, change);
    json_close_object(json);
}

static void write_diff(struct call *call, struct named_side *base, struct named_side *head)
{
    struct buffer *json = call->json;
    struct diff diff;
    json_open_object(json, NULL);
    write_runs(json, "base_runs", base);
    write_runs(json, "head_runs", head);
    json_open_array(json, "versions");
    query_version_changes(call->view.reader, base->ids[0], head->ids[0], 0, write_versions, json);
    json_close_array(json);
    if (diff_sides(&base->side, &head->side, &diff))
        diff_write(json, &diff, call->parameters.list.limit);
    else
        json->failed = true;
    json_close_object(json);
    diff_free(&diff);
}

enum reply_status route_diff(struct call *call)
{
    struct named_side base = {.name = call->parameters.base},
                      head = {.name = call->parameters.head};
    struct folding *folding = call->daemon->ingest.folding;
    if (!base.name || !head.name) {
        failure_set(call->failure,
                    "parameter %s is missing; give it a run or, with workload, a commit, a branch "
                    "or FROM..TO",
                    base.name ? "head" : "base");
        return REPLY_BAD_REQUEST;
    }
    if (folding_await_run(folding, base.name, call->failure) != STORE_OK ||
        folding_await_run(folding, head.name, call->failure) != STORE_OK)
        return REPLY_UNAVAILABLE;
    enum store_status status =
        query_diff(call_view(call), call->parameters.list.filter.texts[FILTER_WORKLOAD], &base,
                   &head, call->failure);
    if (status == STORE_OK)
        write_diff(call, &base, &head);
    diff_side_free(&base.side);
    diff_side_free(&head.side);
    return route_status(status);
}

static void write_upgrade(void *json, const struct upgrade_item *item)
{
    open_versions(json, &item->versions);
    json_text(json, "team", item->team);
    json_text(json, "workload", item->workload);
    json_text(json, "gpu_model", item->gpu_model);
    json_number(json, "change", item->change);
    json_count(json, "comparisons", item->comparisons);
    json_count(json, "at_same_commit", item->at_same_commit);
    json_text(json, "base", item->base);
    json_text(json, "head", item->head);
    json_time(json, "time", item->time_ns);
    json_close_object(json);
}

enum reply_status route_upgrades(struct call *call)
{
    query_upgrades(call_view(call), route_open_items(call), write_upgrade);
    return route_end_list(call, STORE_OK);
}
