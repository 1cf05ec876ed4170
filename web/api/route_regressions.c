/* Regressions. */
#include "call.h"
#include "change_body.h"
#include "json_writer.h"
#include "regression_json.h"

static void write_and_free(struct call *call, struct regression_list *found)
{
    regression_list_shorten(call->view.reader, found);
    for (size_t i = 0; i < found->count; i++)
        regression_write(call->json, &found->items[i]);
    regression_list_free(found);
}

enum reply_status route_regressions(struct call *call)
{
    struct regression_list found = {0};
    query_regressions(call_view(call), route_open_items(call), &found);
    write_and_free(call, &found);
    route_close_items(call);
    json_bool(call->json, "up_to_date", query_is_judged(call_view(call)));
    json_close_object(call->json);
    return REPLY_OK;
}

enum reply_status route_regression(struct call *call)
{
    int64_t id;
    if (!route_public_id(call, "regression", &id))
        return REPLY_NOT_FOUND;
    struct regression_list found = {0};
    enum store_status status = query_regression(call_view(call), id, &found, call->failure);
    write_and_free(call, &found);
    return route_status(status);
}

static enum reply_status set_accepted(struct call *call, bool is_accepted)
{
    char reason[MAX_REASON_BYTES + 1];
    cJSON *body = change_body_read(call->request, reason, call->failure);
    bool is_read =
        body && (!body->child || FAIL(call->failure, "unknown field \"%.100s\"; give only a reason",
                                      body->child->string));
    cJSON_Delete(body);
    if (!is_read)
        return REPLY_BAD_REQUEST;
    int64_t id;
    if (!route_public_id(call, "regression", &id))
        return REPLY_NOT_FOUND;
    struct author author = call_author(call, reason);
    enum store_status status =
        regression_set_accepted(call->daemon->store, &author, id, is_accepted, call->failure);
    return status == STORE_OK ? route_regression(call) : route_status(status);
}

enum reply_status route_accept(struct call *call)
{
    return set_accepted(call, true);
}

enum reply_status route_reopen(struct call *call)
{
    return set_accepted(call, false);
}
