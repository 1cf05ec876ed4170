/* How near the database is to filling its disk or its cap, and what must go for that. */
#ifndef BANKWATCH_ROOM_H
#define BANKWATCH_ROOM_H

#include "store.h"

enum room_level {
    ROOM_AMPLE,
    ROOM_LOW,   /* nothing goes yet */
    ROOM_SHORT, /* the oldest single launches go */
    ROOM_NONE,  /* ... and batches are refused, so that deleting still works */
};

/* Unless it is ROOM_AMPLE, `note` says how things stand and what to do. */
enum room_level room_judge(struct database_sizes sizes, int64_t cap_bytes, struct failure *note);

struct room_plan {
    int64_t least_position; /* the single launches before it go */
    int64_t run_count;      /* so many of the oldest runs go; only ever for the cap */
};

struct room_plan room_plan(struct database *writer, struct database_sizes sizes, int64_t cap_bytes);

#endif
