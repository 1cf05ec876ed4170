/* The thread that expires launches, runs and names and keeps room on the disk, in short
 * transactions with room for ingest between. */
#ifndef BANKWATCH_EXPIRY_H
#define BANKWATCH_EXPIRY_H

#include "catalog_sweep.h"
#include "ingest.h"
#include "room.h"

/* What a transaction changes. It may be run again, so it works on a copy. Times are monotonic. */
struct expiry_state {
    int64_t steady_ns, advanced_ns; /* steady_clock.h's time, and when that was moved on */
    enum room_level room;
    struct failure room_note;
    struct room_plan plan;
    int64_t plan_due_ns, sweep_due_ns;
    int64_t capped_runs; /* removed so far */
    struct catalog_sweep sweep;
    bool has_more;
    int64_t took_ns;
};

struct expiry {
    struct ingest *ingest;
    worker_log *log;

    struct worker worker; /* these start as zeros */
    bool has_looked_for_damage;
    bool is_failing, is_damaged, doubts_clock; /* and has said so */
    enum room_level said_room;
    int64_t quiet_until_ns; /* monotonic: of room and the cap, nothing is repeated before */
    int64_t clock_ns;
    struct expiry_state state, next;
};

bool expiry_start(struct expiry *expiry, struct failure *failure);
void expiry_stop(struct expiry *expiry);

/* Where the thread is not started: does all that is due if `now_ns` is the true time. */
enum store_status expiry_do_all(struct expiry *expiry, int64_t now_ns, struct failure *failure);

/* Whether the clock is so far from the steady time that `note` should be shown. */
bool expiry_doubts_clock(int64_t lag_ns, struct failure *note);

#endif
