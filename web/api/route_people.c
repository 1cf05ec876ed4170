/* Who the client is, and what people have changed. */
#include "call.h"
#include "json_writer.h"

enum reply_status route_me(struct call *call)
{
    const struct access_client *client = call->request->client;
    struct buffer *json = call->json;
    json_open_object(json, NULL);
    json_text(json, "name", *client->name ? client->name : NULL);
    json_text(json, "via", client->via ? client->via : "none");
    if (call->scope.teams) {
        char team[TEAM_NAME_BYTES];
        json_open_array(json, "teams");
        for (struct scope rest = call->scope; scope_take(&rest, team);)
            json_text(json, NULL, team);
        json_close_array(json);
    } else {
        json_raw(json, "teams", "null");
    }
    json_open_array(json, "rights");
    for (int right = 0; right < RIGHT_COUNT; right++)
        if (client->rights & RIGHT_BIT(right))
            json_text(json, NULL, access_right_names[right]);
    json_close_array(json);
    json_close_object(json);
    return REPLY_OK;
}

static void write_change(void *json, const struct logged_change *change)
{
    json_open_object(json, NULL);
    json_time(json, "time", change->time_ns);
    json_text(json, "who", change->who);
    json_text(json, "action", change->action);
    json_text(json, "reason", change->reason);
    json_text(json, "team", change->team);
    json_text(json, "workload", change->workload);
    public_id_write(json, "kernel_id", change->kernel_id);
    json_text(json, "kernel", change->kernel);
    public_id_write(json, "regression", change->regression_id);
    json_text(json, "run", change->run);
    json_text(json, "detail", change->detail);
    json_close_object(json);
}

enum reply_status route_changes(struct call *call)
{
    query_changes(call_view(call), route_open_items(call), call->parameters.regression_id,
                  write_change);
    return route_end_list(call, STORE_OK);
}
