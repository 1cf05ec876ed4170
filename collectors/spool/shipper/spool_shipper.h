/* Empties a spool into the daemon. The files' owners take turns, each with its oldest batch.
 *
 * A file leaves only after the daemon's reply. Shippers take no lock, which any user of the
 * spool could hold: two on one spool may both send a batch, and the daemon stores it once. */
#ifndef BANKWATCH_SPOOL_SHIPPER_H
#define BANKWATCH_SPOOL_SHIPPER_H

#include <stdatomic.h>
#include <stddef.h>

#include "http_client.h"
#include "spool_owners.h"

/* The caller sets the members up to `context` and zeroes the rest. What they point to stays the
 * caller's. */
struct spool_shipper {
    const char *directory;
    struct http_client *client;
    const atomic_bool *stop;           /* ends a pass before its next file */
    const struct spool_owners *owners; /* NULL if the spool is the caller's alone */
    bool keeps_delivered;              /* see spool_kept.h */
    void (*on_note)(const char *note); /* of refusals and drops; may be NULL */
    void (*on_file)(void *context);    /* after each file; may be NULL, and may use the client */
    void *context;

    atomic_size_t delivered; /* in all passes; other threads may watch it */
    size_t refused;          /* in all passes */
    size_t dropped;          /* batches that the daemon was told are lost, in all passes */
    size_t waiting;          /* files, as far as the latest pass has come */
    struct failure last_refusal;
    bool cannot_keep;       /* and has said so */
    unsigned failed_passes; /* in a row */
    bool has_stalled;       /* the latest pass stopped at a file of `stalled_owner` */
    uid_t stalled_owner;
};

struct spool_pass {
    size_t left;            /* batches to retry */
    size_t irregular;       /* entries passed over, as they are no regular files */
    struct failure failure; /* why some are left, or why the spool could not be read */
    bool nobody_listens;    /* that reason is that no connection could be made */
    int64_t backoff_ns;     /* how long to wait before the next pass; 0 if all went well */
};

/* Goes through the spool once. False if it could not be read. */
bool spool_ship(struct spool_shipper *shipper, struct spool_pass *pass);

#endif
