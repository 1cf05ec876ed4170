/* Figures over many kernels: by group, and by interval. */
#include "call.h"
#include "json_writer.h"
#include "query_history.h"
#include "query_totals.h"
#include "times.h"

static void open_group(struct buffer *json, const char *key, const struct group_sum *group)
{
    json_open_object(json, NULL);
    json_text(json, key, group->name);
    json_time(json, "last_seen", group->total.last_ns);
    route_write_figures(json, &group->total.figures, false);
}

static void write_workload(void *json, const struct group_sum *group)
{
    open_group(json, "workload", group);
    json_close_object(json);
}

static void write_group(void *json, const struct group_sum *group)
{
    open_group(json, "group", group);
    json_close_object(json);
}

static void write_group_in_interval(void *json, const struct group_sum *group)
{
    open_group(json, "group", group);
    json_time(json, "time", group->hour > 0 ? group->hour * HOUR_NS : 0);
    json_close_object(json);
}

static bool has_order_of_groups(struct call *call)
{
    return !call->parameters.is_by_workload ||
           FAIL(call->failure,
                "parameter sort must be cost or gpu_time; workload is only for kernels");
}

enum reply_status route_workloads(struct call *call)
{
    if (!has_order_of_groups(call))
        return REPLY_BAD_REQUEST;
    return route_end_ranking(call, query_totals(call_view(call),
                                                (struct group_by){.grouping = BY_WORKLOAD}, 0,
                                                route_open_items(call), write_workload));
}

enum reply_status route_totals(struct call *call)
{
    if (!has_order_of_groups(call))
        return REPLY_BAD_REQUEST;
    int64_t step_hours = call->parameters.order.step_hours;
    return route_end_ranking(call,
                             query_totals(call_view(call), call->parameters.group_by, step_hours,
                                          route_open_items(call),
                                          step_hours ? write_group_in_interval : write_group));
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
