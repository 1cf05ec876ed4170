/* Batches between their acknowledgement and the rollups. Storing one appends a row. Folding it
 * touches a hundred, which the batches of a run share when they are folded together. */
#ifndef BANKWATCH_ARRIVALS_H
#define BANKWATCH_ARRIVALS_H

#include "catalog_rows.h"

/* A batch, added up and packed. Owns nothing. */
struct arrival {
    struct catalog_source source;
    int64_t run_id, method, rank, time_ns, received_ns;
    int64_t true_ns;   /* 0 unless `time_ns` is known to be wrong */
    int64_t clock_mhz; /* 0 if unknown */
    const char *driver;
    int64_t driver_id;            /* once it is read; 0 if the driver is new */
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

/* Of up to STATEMENT_IDS arrivals, selects those that are not yet folded. Each lasts until the next
 * is read. */
struct rows *arrivals_select(struct database *writer, const int64_t *ids, size_t count);
bool arrivals_next(struct rows *rows, struct arrival *arrival);

/* Returns how many of them were not folded before. */
int arrivals_mark_folded(struct database *writer, const int64_t *ids, size_t count);

/* Deletes a few that have been folded. False if there was none to delete. */
bool arrivals_sweep(struct database *writer);

#endif
