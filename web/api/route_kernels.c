/* Kernels, their history and their launches. */
#include "json_writer.h"
#include "kernel_advice.h"
#include "routes.h"

static void open_kernel(void *context, const struct store_kernel *kernel)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    public_id_write(json, "id", kernel->id);
    json_text(json, "name", kernel->name);
    json_text(json, "workload", kernel->workload);
    json_text(json, "gpu_model", kernel->gpu_model);
    route_write_time(json, "last_seen", kernel->last_ns);
    route_write_figures(json, &kernel->figures, false);
}

static void write_kernel(void *context, const struct store_kernel *kernel)
{
    open_kernel(context, kernel);
    json_close_object(context);
}

enum reply_status route_kernels(struct call *call)
{
    struct figures total;
    enum store_status status = store_list_kernels(call->store, route_open_items(call), write_kernel,
                                                  &total, call->failure);
    return route_end_ranking(call, status, &total);
}

static void write_symbols_and_open_shapes(void *context, const char *const *symbols, size_t count)
{
    struct buffer *json = context;
    json_open_array(json, "symbols");
    for (size_t i = 0; i < count; i++)
        json_text(json, NULL, symbols[i]);
    json_close_array(json);
    json_open_array(json, "shapes");
}

static void write_shape_members(struct buffer *json, const struct store_shape *shape)
{
    json_raw(json, "grid", shape->grid_json ? shape->grid_json : "null");
    json_raw(json, "block", shape->block_json ? shape->block_json : "null");
    json_count(json, "shared_bytes", shape->shared_bytes);
}

static void write_shape(void *context, const struct store_shape_figures *shape)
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
    static const struct store_kernel_detail_visitor visitor = {
        open_kernel, write_symbols_and_open_shapes, write_shape};
    int64_t id;
    if (!route_public_id(call, "kernel", &id))
        return REPLY_NOT_FOUND;
    enum store_status status = store_get_kernel(call->store, id, &call->parameters.list.filter,
                                                &visitor, call->json, call->failure);
    json_close_array(call->json);
    if (status == STORE_OK)
        status = kernel_advice_write(call, id);
    json_close_object(call->json);
    return route_status(status);
}

static void write_point(void *context, const struct store_point *point)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "run", point->run);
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
    struct store_history history = {.step_hours = call->parameters.step_hours,
                                    .newest_first = call->parameters.newest_first};
    if (!route_public_id(call, "kernel", &history.kernel_id))
        return REPLY_NOT_FOUND;
    return route_end_list(call, store_list_history(call->store, &history, route_open_items(call),
                                                   write_point, call->failure));
}

static void write_launch(void *context, const struct store_launch *launch)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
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

enum reply_status route_launches(struct call *call)
{
    int64_t id;
    if (!route_public_id(call, "kernel", &id))
        return REPLY_NOT_FOUND;
    return route_end_list(call, store_list_launches(call->store, id, route_open_items(call),
                                                    write_launch, call->failure));
}
