/* The receivers of alerts. */
#include "call.h"
#include "json_writer.h"

static void write_receiver(void *context, const struct receiver_item *receiver)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "team", receiver->team);
    json_text(json, "kind", receiver->kind);
    json_text(json, "server", receiver->server);
    json_count(json, "pending", receiver->pending);
    json_count(json, "pending_tests", receiver->pending_tests);
    route_write_time(json, "last_delivery", receiver->delivered_ns);
    route_write_time(json, "last_failure", receiver->failed_ns);
    json_text(json, "error", receiver->error);
    json_close_object(json);
}

enum reply_status route_alerts(struct call *call)
{
    notifier_follow_teams(&call->daemon->notifier);
    route_open_items(call);
    query_receivers(call_view(call), write_receiver, call->json);
    return route_end_list(call, STORE_OK);
}

enum reply_status route_test_alert(struct call *call)
{
    notifier_follow_teams(&call->daemon->notifier);
    enum store_status status =
        outbox_queue_test(call->daemon->store, call->scope, call->request->now_ns, call->failure);
    return status == STORE_OK ? route_alerts(call) : route_status(status);
}
