/* Kernels, their history and their launches. */
#include "call.h"
#include "json_writer.h"
#include "kernel_advice.h"
#include "query_history.h"
#include "query_launches.h"

static void open_kernel(void *context, const struct kernel_item *kernel)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    public_id_write(json, "id", kernel->id);
    json_text(json, "name", kernel->name);
    json_text(json, "short_name", kernel->short_name);
    json_text(json, "workload", kernel->workload);
    json_text(json, "gpu_model", kernel->gpu_model);
    route_write_time(json, "last_seen", kernel->total.last_ns);
    route_write_figures(json, &kernel->total.figures, false);
}

static void write_kernel(void *context, const struct kernel_item *kernel)
{
    open_kernel(context, kernel);
    json_close_object(context);
}

enum reply_status route_kernels(struct call *call)
{
    struct view *view = call_view(call);
    struct list *list = route_open_items(call);
    return route_end_ranking(call, call->parameters.is_by_workload
                                       ? query_kernels_by_workload(view, list, write_kernel)
                                       : query_kernels(view, list, write_kernel));
}

static void open_kernel_and_symbols(void *json, const struct kernel_item *kernel)
{
    open_kernel(json, kernel);
    json_open_array(json, "symbols");
}

static void write_symbol(void *json, const char *symbol)
{
    if (symbol) {
        json_text(json, NULL, symbol);
        return;
    }
    json_close_array(json);
    json_open_array(json, "shapes");
}

static void close_shapes(void *json, int64_t launches)
{
    json_close_array(json);
    json_count(json, "other_shapes_launches", launches);
}

static void write_shape_members(struct buffer *json, const struct shape *shape)
{
    json_raw(json, "grid", shape->grid_json ? shape->grid_json : "null");
    json_raw(json, "block", shape->block_json ? shape->block_json : "null");
    json_count(json, "shared_bytes", shape->shared_bytes);
}

static void write_shape(void *context, const struct shape_item *shape)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "method", shape->method);
    write_shape_members(json, &shape->shape);
    route_write_figures(json, &shape->figures, false);
    json_close_object(json);
}

enum reply_status route_kernel(struct call *call)
{
    static const struct kernel_detail_visitor visitor = {open_kernel_and_symbols, write_symbol,
                                                         write_shape, close_shapes};
    int64_t id;
    if (!route_public_id(call, "kernel", &id))
        return REPLY_NOT_FOUND;
    enum store_status status = query_kernel(call_view(call), id, &call->parameters.list.filter,
                                            &visitor, call->json, call->failure);
    if (status == STORE_OK)
        status = kernel_advice_write(call, id);
    json_close_object(call->json);
    return route_status(status);
}

static void write_point(void *context, const struct point *point)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "run", point->run);
    json_text(json, "team", point->team);
    json_time(json, "time", point->time_ns);
    json_text(json, "commit", point->commit);
    json_text(json, "branch", point->branch);
    json_raw(json, "baseline", !point->run ? "null" : point->is_baseline ? "true" : "false");
    json_count(json, "runs", point->run_count);
    route_write_figures(json, &point->figures, false);
    json_close_object(json);
}

enum reply_status route_history(struct call *call)
{
    int64_t id;
    if (!route_public_id(call, "kernel", &id))
        return REPLY_NOT_FOUND;
    return route_end_list(call, query_history(call_view(call), id, call->parameters.order,
                                              route_open_items(call), write_point, call->failure));
}

static void write_launch(void *context, const struct launch_item *launch)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    if (launch->kernel_id) {
        json_text(json, "team", launch->team);
        json_text(json, "workload", launch->workload);
        public_id_write(json, "kernel_id", launch->kernel_id);
        json_text(json, "kernel", launch->kernel);
        json_text(json, "gpu_model", launch->gpu_model);
    }
    json_text(json, "run", launch->run);
    json_time(json, "time", launch->time_ns);
    json_text(json, "method", launch->method);
    json_text(json, "host", launch->host);
    json_count(json, "rank", launch->rank);
    json_text(json, "gpu_uuid", launch->gpu_uuid);
    write_shape_members(json, &launch->shape);
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (column != COLUMN_KERNEL) /* an index that means nothing outside its batch */
            json_count(json, batch_columns[column].name, launch->row->cells[column]);
    json_close_object(json);
}

static enum reply_status list_launches(struct call *call, int64_t kernel_id)
{
    int64_t past_quota = 0;
    enum store_status status = query_launches(call_view(call), kernel_id, route_open_items(call),
                                              write_launch, &past_quota, call->failure);
    route_close_items(call);
    json_count(call->json, "launches_past_quota", past_quota);
    json_close_object(call->json);
    return route_status(status);
}

enum reply_status route_launches(struct call *call)
{
    int64_t id;
    return route_public_id(call, "kernel", &id) ? list_launches(call, id) : REPLY_NOT_FOUND;
}

enum reply_status route_all_launches(struct call *call)
{
    return list_launches(call, NOT_MEASURED);
}
