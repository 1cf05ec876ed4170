/* Runs. */
#include <string.h>

#include "call.h"
#include "json_writer.h"
#include "query_runs.h"

static void write_labels(struct buffer *json, const char *key, const struct batch_label *labels,
                         size_t count)
{
    json_open_object(json, key);
    for (const struct batch_label *each = labels; each < labels + count; each++)
        json_text(json, each->name ? each->name : "", each->value ? each->value : "");
    json_close_object(json);
}

static void write_run(void *context, const struct run_item *run)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "id", run->id);
    json_text(json, "workload", run->workload);
    json_time(json, "time", run->time_ns);
    json_time(json, "last_seen", run->last_ns);
    json_text(json, "team", run->team);
    json_text(json, "job", run->job);
    json_text(json, "user", run->user);
    json_text(json, "cluster", run->cluster);
    json_text(json, "commit", run->commit);
    json_text(json, "branch", run->branch);
    json_bool(json, "baseline", run->is_baseline);
    write_labels(json, "labels", run->labels, run->label_count);
    write_labels(json, "libraries", run->libraries, run->library_count);
    json_count(json, "launches_past_quota", run->launches_past_quota);
    bool lacks_traffic = false;
    for (size_t i = 0; i < run->problem_count; i++)
        lacks_traffic |= strcmp(run->problems[i].code, "other_traffic") == 0;
    route_write_figures(json, &run->figures, lacks_traffic);
    json_open_array(json, "problems");
    for (size_t i = 0; i < run->problem_count; i++)
        batch_write_problem(json, NULL, &run->problems[i]);
    json_close_array(json);
    json_open_array(json, "attachment");
    for (size_t i = 0; i < run->attachment_count; i++) {
        json_open_object(json, NULL);
        json_text(json, "mode", run->attachments[i].mode);
        json_text(json, "reason", run->attachments[i].reason);
        json_time(json, "time", run->attachments[i].time_ns);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

enum reply_status route_runs(struct call *call)
{
    query_runs(call_view(call), route_open_items(call), write_run);
    return route_end_list(call, STORE_OK);
}

enum reply_status route_run(struct call *call)
{
    struct filter filter = call->parameters.list.filter;
    filter.texts[FILTER_RUN] = call->id;
    return route_status(query_run(call_view(call), &filter, write_run, call->json, call->failure));
}
