/* Figures over many kernels: by group, and by interval. */
#include "call.h"
#include "json_writer.h"
#include "query_history.h"
#include "query_totals.h"

static void write_total(struct buffer *json, const char *key, const char *name,
                        const struct total *total)
{
    json_open_object(json, NULL);
    json_text(json, key, name);
    json_time(json, "last_seen", total->last_ns);
    route_write_figures(json, &total->figures, false);
    json_close_object(json);
}

static void write_workload(void *json, const char *name, const struct total *total)
{
    write_total(json, "workload", name, total);
}

static void write_group(void *json, const char *name, const struct total *total)
{
    write_total(json, "group", name, total);
}

enum reply_status route_workloads(struct call *call)
{
    return route_end_ranking(call, query_totals(call_view(call),
                                                (struct group_by){.grouping = BY_WORKLOAD},
                                                route_open_items(call), write_workload));
}

enum reply_status route_totals(struct call *call)
{
    return route_end_ranking(call, query_totals(call_view(call), call->parameters.group_by,
                                                route_open_items(call), write_group));
}

static void write_interval(void *context, const struct point *point)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_time(json, "time", point->time_ns);
    route_write_figures(json, &point->figures, false);
    json_close_object(json);
}

enum reply_status route_timeline(struct call *call)
{
    struct history_order order = call->parameters.order;
    order.step_hours += order.step_hours == 0;
    query_timeline(call_view(call), order, route_open_items(call), write_interval);
    return route_end_list(call, STORE_OK);
}
