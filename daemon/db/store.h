/* The daemon's database, as all of its threads share it: one writer and a few readers. */
#ifndef BANKWATCH_STORE_H
#define BANKWATCH_STORE_H

#include "database.h"

/* With any but STORE_OK, nothing has changed and the failure says why. */
enum store_status {
    STORE_OK,
    STORE_NOT_FOUND,
    STORE_AMBIGUOUS,   /* an id fits several things */
    STORE_IMPOSSIBLE,  /* a batch that cannot be true */
    STORE_TOO_EARLY,   /* a batch from the future, by a clock that may be the daemon's fault */
    STORE_WRONG_STATE, /* not something that can be done to it now */
    STORE_FAILED,      /* the disk or the memory; worth another try */
};

struct store_options {
    int64_t launch_life_ns; /* of single launches, from their arrival */
    int64_t launch_cap_bytes, database_cap_bytes;
    int64_t history_life_ns; /* of a run, from its latest batch's arrival */
    int64_t run_quota;       /* the single launches that one run may hold */
    int64_t silence_ns;      /* after this long, a batch or heartbeat is no sign of life */
    int64_t prompt_burst;    /* batches beyond 10 a second that are still folded at once */
    int64_t young_burst;     /* ... and besides, those of runs in their first minute */
};

/* Nothing expires, and there is no quota. */
extern const struct store_options store_unlimited;

struct store;

/* Creates the database if need be, and brings its tables up to this release's.
 * `options` must outlive the store. NULL on failure. */
struct store *store_open(const char *name, const struct store_options *options,
                         struct failure *failure);

const struct store_options *store_options_of(const struct store *store);

/* Takes NULL too. No other thread may be using it. */
void store_close(struct store *store);

/* One change, made inside a transaction that it may share with others. It runs on the writer's
 * thread, and may run again after a rollback. */
typedef void store_change(struct database *writer, void *context);

/* Returns once the change is on disk, or has failed. */
enum store_status store_write(struct store *store, store_change *change, void *context,
                              struct failure *failure);

/* Whether other daemons may be using the database. */
bool store_is_shared(const struct store *store);

/* Of the daemons of one database, one leads: it folds, judges, alerts and expires. The first call
 * tries for the lock that makes it so, or checks that this daemon still has it; a daemon that has
 * not written for 5 s loses it. With the lock, the second makes store_leads true until it is lost.
 */
bool store_claim_lead(struct store *store);
void store_begin_leading(struct store *store);
bool store_leads(const struct store *store);

/* As store_write, but the change is not made unless this daemon has that lock up to its commit. */
enum store_status store_write_as_leader(struct store *store, store_change *change, void *context,
                                        struct failure *failure);

/* Ids that were read from the catalog hold for as long as this number stays the same. Only within a
 * change is it sure to be up to date. A change that deletes from the catalog calls the second. */
int64_t store_catalog_epoch(const struct store *store);
void store_end_catalog_epoch(struct store *store, struct database *writer);

/* A connection inside a read transaction, until store_end_read. Waits for one to be free. What a
 * client is shown is read through a view instead (view.h). */
struct database *store_begin_read(struct store *store, struct give_up give_up);

/* The same for a few lookups by key. These have a connection of their own, so no query holds them
 * up. */
struct database *store_begin_lookup(struct store *store);

enum store_status store_end_read(struct store *store, struct database *reader,
                                 struct failure *failure);

/* As database_integer, in a lookup of its own. */
enum store_status store_read_integer(struct store *store, const char *sql, int64_t *integer,
                                     struct failure *failure);

/* Fails if the database cannot be read, is damaged, or has just failed to take a change. */
enum store_status store_check(struct store *store, struct failure *failure);

/* Copies the database beside itself, while it goes on taking changes. The caller gets the open
 * copy, which has no name, and closes it. STORE_WRONG_STATE while another is being made, and on
 * PostgreSQL. */
enum store_status store_back_up(struct store *store, int *fd, struct failure *failure);

/* False if no connection has met any. The second reads a small SQLite file through to find out. */
bool store_get_damage(struct store *store, struct failure *damage);
void store_look_for_damage(struct store *store);

/* Each counts from the daemon's start. */
enum store_counter {
    COUNTER_BATCHES,             /* stored */
    COUNTER_LAUNCHES,            /* in those */
    COUNTER_LAUNCHES_PAST_QUOTA, /* ... that fed the rollups only */
    COUNTER_DUPLICATES,          /* batches that had been stored before */
    COUNTER_DAMAGED,             /* stored batches that could not be read back */
    COUNTER_REFUSED_INVALID,     /* batches refused for what they hold */
    COUNTER_REFUSED_DENIED,      /* ... for want of a token */
    COUNTER_REFUSED_UNAVAILABLE, /* ... with a 503, to be sent again */
    COUNTER_WRITE_FAILURES,      /* changes that the disk or the memory failed */
    COUNTER_COUNT
};

struct store_health {
    int64_t counters[COUNTER_COUNT];
    int64_t waiting_changes; /* for their turn to be written */
};

/* Neither waits for the disk. */
void store_count(struct store *store, enum store_counter counter, int64_t amount);
struct store_health store_get_health(struct store *store);

#endif
