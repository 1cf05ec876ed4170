#include "call.h"

#include "json_writer.h"
#include "verdict.h"

struct view *call_view(struct call *call)
{
    const struct request *request = call->request;
    if (!call->view.reader)
        view_open(&call->view, &call->daemon->ingest, call->scope, request->now_ns,
                  request->give_up);
    return &call->view;
}

struct author call_author(const struct call *call, const char *reason)
{
    const char *name = call->request->client->name;
    return (struct author){call->scope, *name ? name : NULL, reason, call->request->now_ns};
}

/* Only the site's own token may vouch for an owner. Whoever holds another could claim anything. */
struct run_owner call_owner(const struct call *call, const char *user)
{
    const struct access_client *client = call->request->client;
    struct scope scope = call->scope;
    struct run_owner owner = {.user = user};
    if (!scope.teams) {
        owner.account = call->parameters.account;
        owner.namespace = call->parameters.namespace;
    } else if (*client->namespace) {
        owner.namespace = client->namespace;
    } else {
        scope_take(&scope, owner.team);
        owner.has_fixed_team = true;
    }
    teams_place(&call->daemon->teams, &owner);
    return owner;
}

enum reply_status route_status(enum store_status status)
{
    static const enum reply_status statuses[] = {
        [STORE_OK] = REPLY_OK,
        [STORE_NOT_FOUND] = REPLY_NOT_FOUND,
        [STORE_AMBIGUOUS] = REPLY_BAD_REQUEST,
        [STORE_IMPOSSIBLE] = REPLY_UNPROCESSABLE,
        [STORE_TOO_EARLY] = REPLY_SERVER_ERROR, /* a shipper keeps it, and goes on to the next */
        [STORE_WRONG_STATE] = REPLY_CONFLICT,
        [STORE_FAILED] = REPLY_UNAVAILABLE,
    };
    return statuses[status];
}

bool route_public_id(const struct call *call, const char *thing, int64_t *id)
{
    return public_id_parse(call->id, id) ||
           FAIL(call->failure, "there is no %s %s; ids come from /api/v1/%ss", thing, call->id,
                thing);
}

struct list *route_open_items(struct call *call)
{
    json_open_object(call->json, NULL);
    json_open_array(call->json, "items");
    call->parameters.list.context = call->json;
    return &call->parameters.list;
}

void route_close_items(struct call *call)
{
    json_close_array(call->json);
    parameters_write_next(call->json, &call->parameters);
}

enum reply_status route_end_list(struct call *call, enum store_status status)
{
    route_close_items(call);
    json_close_object(call->json);
    return route_status(status);
}

enum reply_status route_end_ranking(struct call *call, struct figures total)
{
    route_close_items(call);
    json_open_object(call->json, "total");
    route_write_figures(call->json, &total, false);
    json_close_object(call->json);
    json_close_object(call->json);
    return REPLY_OK;
}

void route_write_figures(struct buffer *json, const struct figures *figures, bool lacks_traffic)
{
    figures_write(json, figures);
    json_text(json, "verdict", verdict_names[verdict_of(figures, lacks_traffic)]);
}

void route_write_time(struct buffer *json, const char *key, int64_t time_ns)
{
    if (time_ns == NOT_MEASURED)
        json_raw(json, key, "null");
    else
        json_time(json, key, time_ns);
}
