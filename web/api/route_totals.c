/* Figures over many kernels: by workload, and by interval. */
#include "json_writer.h"
#include "routes.h"

static void write_workload(void *context, const struct store_workload *workload)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "workload", workload->name);
    json_time(json, "last_seen", workload->last_ns);
    route_write_figures(json, &workload->figures, false);
    json_close_object(json);
}

enum reply_status route_workloads(struct call *call)
{
    struct figures total;
    enum store_status status = store_list_workloads(call->store, route_open_items(call),
                                                    write_workload, &total, call->failure);
    return route_end_ranking(call, status, &total);
}

static void write_interval(void *context, const struct store_point *point)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_time(json, "time", point->time_ns);
    route_write_figures(json, &point->figures, false);
    json_close_object(json);
}

enum reply_status route_timeline(struct call *call)
{
    const struct parameters *parameters = &call->parameters;
    int64_t step_hours = parameters->step_hours ? parameters->step_hours : 1;
    return route_end_list(
        call, store_list_timeline(call->store, step_hours, parameters->newest_first,
                                  route_open_items(call), write_interval, call->failure));
}
