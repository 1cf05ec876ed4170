/* Ingest. A shipper throws a batch away after a 400, 413 or 422, so those are only for faults of
 * the batch itself. */
#include "batch_reader.h"
#include "call.h"
#include "json_arena.h"
#include "json_writer.h"
#include "work_gate.h"

static enum reply_status add_batch(struct call *call)
{
    static const enum reply_status refusals[] = {
        [BATCH_READ_MALFORMED] = REPLY_BAD_REQUEST,
        [BATCH_READ_IMPOSSIBLE] = REPLY_UNPROCESSABLE,
        [BATCH_READ_TOO_LARGE] = REPLY_TOO_LARGE,
        [BATCH_READ_NEWER_FORMAT] = REPLY_NOT_IMPLEMENTED,
        [BATCH_READ_NO_MEMORY] = REPLY_UNAVAILABLE,
    };
    const struct request *request = call->request;
    struct batch *batch;
    enum batch_read_status read =
        batch_read(request->body, request->body_bytes, &batch, call->failure);
    if (read != BATCH_READ_OK)
        return refusals[read];

    bool is_duplicate = false;
    batch->sent_ns = request->sent_ns;
    struct run_owner owner = call_owner(call, batch->run.user);
    notifier_follow_teams(&call->daemon->notifier); /* before the batch can raise an alert */
    enum store_status status = ingest_batch(&call->daemon->ingest, batch, &owner, request->now_ns,
                                            &is_duplicate, call->failure);
    json_open_object(call->json, NULL);
    json_count(call->json, "stored", is_duplicate ? 0 : (int64_t)batch->launch_count);
    json_bool(call->json, "duplicate", is_duplicate);
    json_close_object(call->json);
    batch_read_free(batch);
    return route_status(status);
}

enum reply_status route_add_batch(struct call *call)
{
    work_gate_enter();
    json_arena_open();
    enum reply_status status = add_batch(call);
    work_gate_leave();
    json_arena_close();
    return status;
}
