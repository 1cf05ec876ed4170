/* Regressions. */
#include "json_writer.h"
#include "regression_json.h"
#include "routes.h"
#include "store_detection.h"
#include "store_upkeep.h"

enum reply_status route_regressions(struct call *call)
{
    bool is_judged; /* asked first, so that the list is at least as new */
    enum store_status status = store_is_caught_up(call->store, &is_judged, call->failure);
    if (status == STORE_OK && is_judged)
        status = store_is_judged(call->store, &is_judged, call->failure);
    if (status != STORE_OK)
        return route_status(status);
    status = store_list_regressions(call->store, route_open_items(call), regression_write,
                                    call->failure);
    route_close_items(call);
    json_bool(call->json, "up_to_date", is_judged);
    json_close_object(call->json);
    return route_status(status);
}

enum reply_status route_regression(struct call *call)
{
    int64_t id;
    if (!route_public_id(call, "regression", &id))
        return REPLY_NOT_FOUND;
    return route_status(
        store_get_regression(call->store, id, regression_write, call->json, call->failure));
}

enum reply_status route_accept(struct call *call)
{
    int64_t id;
    if (!route_public_id(call, "regression", &id))
        return REPLY_NOT_FOUND;
    enum store_status status =
        store_accept_regression(call->store, id, call->request->now_ns, call->failure);
    return status == STORE_OK ? route_regression(call) : route_status(status);
}
