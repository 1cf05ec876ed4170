/* Batches between their acknowledgement and the rollups. Storing one appends a row. Folding it
 * touches a hundred, which the batches of a run share when they are folded together. */
#ifndef BANKWATCH_ARRIVALS_H
#define BANKWATCH_ARRIVALS_H

#include "catalog_rows.h"

/* A batch, added up and packed. Owns nothing. */
struct arrival {
    struct catalog_source source;
    int64_t run_id, method, rank, time_ns, received_ns;
    int64_t true_ns; /* 0 unless `time_ns` is known to be wrong */
    const char *driver;
    struct batch_problem problem; /* the one that speaks for its GPU */
    bool is_blocked;              /* that problem kept the GPU from being measured */
    struct unpacking figures, kernel_lines, evidence;
    struct unpacking launches; /* the count of entries, each one's kernel number and shape, rows */
};

/* The database holds these numbers. */
enum urgency {
    URGENCY_NONE = 0,    /* it is folded in the next round */
    URGENCY_FIRST = 1,   /* ... at once */
    URGENCY_AWAITED = 2, /* ... at once, and reads wait for that */
};

void arrivals_add(struct database *writer, const struct arrival *arrival, enum urgency urgency);

/* Zero-initialised is empty. */
struct arrival_list {
    int64_t *ids; /* owned */
    size_t count, capacity;
};

/* Replaces the list by the rows of `unfolded` that meet a condition, in the order in which they are
 * best folded. The condition may use `text` up to twice, as ?. */
void arrivals_list(struct database *writer, const char *condition, const char *text,
                   struct arrival_list *list);

/* Marks one as folded, and reads it. It lasts until the caller ends the row that is returned. NULL
 * if it has been folded already. */
struct rows *arrivals_take(struct database *writer, int64_t id, struct arrival *arrival);

/* Deletes a few that have been folded. False if there was none to delete. */
bool arrivals_sweep(struct database *writer);

#endif
