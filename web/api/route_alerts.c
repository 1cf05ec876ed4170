/* The receivers of alerts. */
#include "json_writer.h"
#include "routes.h"
#include "store_outbox.h"

static void write_time(struct buffer *json, const char *key, int64_t time_ns)
{
    if (time_ns == NOT_MEASURED)
        json_text(json, key, NULL);
    else
        json_time(json, key, time_ns);
}

static void write_receiver(void *context, const struct store_receiver *receiver)
{
    struct buffer *json = context;
    json_open_object(json, NULL);
    json_text(json, "kind", receiver->kind);
    json_text(json, "server", receiver->server);
    json_count(json, "pending", receiver->pending);
    json_count(json, "pending_tests", receiver->pending_tests);
    write_time(json, "last_delivery", receiver->delivered_ns);
    write_time(json, "last_failure", receiver->failed_ns);
    json_text(json, "error", receiver->error);
    json_close_object(json);
}

enum reply_status route_alerts(struct call *call)
{
    route_open_items(call);
    return route_end_list(
        call, store_list_receivers(call->store, write_receiver, call->json, call->failure));
}

enum reply_status route_test_alert(struct call *call)
{
    enum store_status status =
        store_queue_test_alert(call->store, call->request->now_ns, call->failure);
    return status == STORE_OK ? route_alerts(call) : route_status(status);
}
