/* A connection to PostgreSQL, in libpq's pipeline mode: statements are sent one behind the other,
 * and the daemon waits only where it needs a result. */
#ifndef BANKWATCH_POSTGRESQL_LINK_H
#define BANKWATCH_POSTGRESQL_LINK_H

#include <libpq-fe.h>

#include "engine.h"

struct link {
    struct database base;
    const char *uri;    /* the engine's */
    PGconn *connection; /* NULL while there is none */
    int64_t schema_id;  /* of the schema that holds the tables */
    int64_t file_id;    /* of one of them, as this connection first saw it; or 0 */
    bool is_patient;    /* it waits for the server for as long as that takes */
    bool has_timed_out; /* the failure is that a lock was not to be had */
    int unanswered;     /* statements */
    int64_t retry_ns;   /* monotonic; until then, connecting fails as it did last */
    struct failure refusal;
    struct database_sizes sizes;
    int64_t sizes_due_ns, look_due_ns; /* monotonic */

    /* For postgresql_statements.c. */
    struct map statements;
    struct prepared *gathering; /* the one whose rows have yet to be sent */
    int64_t prepared_count;
};

/* Refuses a URI that libpq cannot read, or would misread so that a message quoted its password. */
bool link_check_uri(const char *uri, struct failure *failure);

/* The functions below fail the link's transaction on an error. */

/* Does nothing if it is connected. */
bool link_connect(struct link *link);
void link_drop(struct link *link);

/* Gives up if that is due. It asks at most once a millisecond. */
void link_look_at_client(struct link *link);

/* Takes what one of libpq's PQsend functions returned. */
void link_note_sent(struct link *link, int is_sent);

/* Waits for all that was sent. Returns the last result, for the caller to clear, or NULL. */
PGresult *link_await(struct link *link);

/* Runs several statements without parameters, also in a transaction that has failed. Returns the
 * first value of the last one that gave a row, or 0. */
int64_t link_script(struct link *link, const char *sql);

#endif
