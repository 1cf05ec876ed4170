/* What differs from one kind of database to another: each is one table of functions. Only this
 * folder includes it.
 *
 * An engine's own structs begin with the three below. */
#ifndef BANKWATCH_ENGINE_H
#define BANKWATCH_ENGINE_H

#include <pthread.h>

#include "database.h"

/* The database as a whole. */
struct engine {
    const struct engine_kind *kind;
    pthread_mutex_t mutex; /* for the damage */
    struct failure damage; /* the first that any connection met; else empty */
};

struct database {
    const struct engine_kind *kind;
    struct engine *engine;
    bool writes, failed;
    struct failure failure;
    struct give_up give_up;
    bool leads;              /* it has the lock that only one daemon can have */
    bool lacks_room;         /* its latest transaction failed on a full disk */
    bool is_cut_off;         /* its latest transaction could not begin, or lost its server */
    int64_t reconnect_count; /* after each, the server may be another, with less data */
};

struct rows {
    struct database *database;
};

enum statement_use {
    USE_ROWS,
    USE_SOME_ROWS, /* as for statement_walk */
    USE_COUNT,     /* of the rows that it changed */
    USE_ID,        /* of the row that it inserted */
    USE_LATER,     /* as for database_send */
    USE_GATHERED   /* as for database_send_row */
};

/* Waits for the reads that are under way, but not for those that begin meanwhile. */
typedef void reader_wait(void *context, int64_t patience_ns);

struct engine_kind {
    bool is_shared; /* by several daemons */

    /* Takes the database for this daemon. NULL on failure. */
    struct engine *(*open)(const char *name, struct failure *failure);
    void (*close)(struct engine *engine); /* after its readers, and then its writer */

    /* NULL on failure. Only one connection writes. */
    struct database *(*connect)(struct engine *engine, bool writes, struct failure *failure);
    void (*disconnect)(struct database *database);

    /* Brings the tables up to this release's. Leaves a database that is not Bankwatch's, or is from
     * a newer release, as it is. */
    bool (*migrate)(struct database *writer, struct failure *failure);

    /* Adds the column, of type SQL_INTEGER or SQL_REAL, if the table lacks it. */
    void (*add_column)(struct database *writer, const char *table, const char *name, int type);

    /* Both are called on the writer's thread, between two transactions. The first sets `leads`. */
    void (*claim_lead)(struct database *writer);
    void (*tidy)(struct database *writer, bool has_failed, reader_wait *wait, void *context);

    struct database_sizes (*sizes)(struct database *reader);

    /* As in database.h. `run` gives a number for USE_COUNT and USE_ID. */
    void (*begin)(struct database *database);
    void (*end)(struct database *database);
    struct rows *(*run)(struct database *database, const char *sql, const struct sql_value *values,
                        enum statement_use use, int64_t *number);
    bool (*next)(struct rows *rows);
    void (*end_rows)(struct rows *rows);
    int64_t (*integer)(struct rows *row, int column, int64_t for_null);
    double (*real)(struct rows *row, int column);
    const char *(*text)(struct rows *row, int column);
    struct unpacking (*bytes)(struct rows *row, int column);
};

extern const struct engine_kind sqlite_kind, postgresql_kind;

/* Opens the database that a file's name or a URI stands for, with its tables brought up to this
 * release's. On failure all is closed again. */
struct database *engine_open_writer(const char *name, struct failure *failure);

/* Disconnects the writer, which may be NULL, and closes its engine. */
void engine_close_writer(struct database *writer);

/* Any thread may call these. The second is false if there is none. */
void engine_note_damage(struct engine *engine, const char *cause);
bool engine_get_damage(struct engine *engine, struct failure *damage);

/* `sql` with its braces expanded, and `values` with their figures spelt out. */
void database_expand_sql(struct buffer *expanded, const char *sql);
int database_expand_values(struct sql_value expanded[SQL_MAX_VALUES],
                           const struct sql_value *values);

/* Gives the tables whichever columns of {@} they lack, so a new counter needs no migration. */
void database_add_figure_columns(struct database *writer);

#endif
