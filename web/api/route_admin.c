/* What only an administrator does: deleting a run, fetching a backup, and calling for lost batches.
 */
#include "call.h"
#include "json_writer.h"
#include "removal.h"
#include "resending.h"

enum reply_status route_delete_run(struct call *call)
{
    bool is_finished;
    struct author author = call_author(call, call->parameters.reason);
    enum store_status status = removal_delete_run(
        call->daemon->store, &author, call->id, call->parameters.list.filter.texts[FILTER_WORKLOAD],
        &is_finished, call->failure);
    json_open_object(call->json, NULL);
    json_bool(call->json, "deleted", true);
    json_bool(call->json, "up_to_date", is_finished);
    json_close_object(call->json);
    return route_status(status);
}

enum reply_status route_backup(struct call *call)
{
    int fd;
    enum store_status status = store_back_up(call->daemon->store, &fd, call->failure);
    if (status == STORE_OK) {
        call->file_fd = fd;
        call->content_type = "application/vnd.sqlite3";
    }
    return route_status(status);
}

enum reply_status route_resend(struct call *call)
{
    struct resending period = {call->parameters.list.filter.since_ns, call->request->now_ns};
    if (period.since_ns <= 0 || period.since_ns >= period.until_ns) {
        failure_set(call->failure,
                    "parameter since must be a time before now, or an age such as 6h");
        return REPLY_BAD_REQUEST;
    }
    enum store_status status = resending_ask(call->daemon->store, &period, call->failure);
    json_open_object(call->json, NULL);
    json_time(call->json, "since", period.since_ns);
    json_time(call->json, "until", period.until_ns);
    json_close_object(call->json);
    return route_status(status);
}
