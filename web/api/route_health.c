/* Whether the daemon can do its work, and what its operator should see to before it cannot. */
#include "call.h"
#include "json_writer.h"
#include "steady_clock.h"

enum reply_status route_health(struct call *call)
{
    struct store *store = call->daemon->store;
    int64_t cap_bytes = store_options_of(store)->database_cap_bytes;
    struct failure room_note, clock_note;
    struct database *reader = store_begin_lookup(store);
    enum room_level room = store_is_shared(store) && cap_bytes == INT64_MAX
                               ? ROOM_AMPLE
                               : room_judge(database_sizes(reader), cap_bytes, &room_note);
    bool doubts_clock =
        expiry_doubts_clock(steady_clock_lag_ns(reader, call->request->now_ns), &clock_note);
    if (store_end_read(store, reader, call->failure) != STORE_OK)
        return REPLY_UNAVAILABLE;
    if (room == ROOM_NONE) {
        *call->failure = room_note;
        return REPLY_UNAVAILABLE;
    }
    json_open_object(call->json, NULL);
    json_text(call->json, "status", "ok");
    if (room != ROOM_AMPLE || doubts_clock) {
        json_open_array(call->json, "warnings");
        if (room != ROOM_AMPLE)
            json_text(call->json, NULL, room_note.message);
        if (doubts_clock)
            json_text(call->json, NULL, clock_note.message);
        json_close_array(call->json);
    }
    json_close_object(call->json);
    return route_status(store_check(store, call->failure));
}
