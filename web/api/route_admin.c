/* What only an administrator does: deleting a run, and fetching a backup. */
#include "call.h"
#include "json_writer.h"
#include "removal.h"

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
