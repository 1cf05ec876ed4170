/* Turns a file of the spool into the batch that the daemon should get. */
#ifndef BANKWATCH_SPOOL_OUTGOING_H
#define BANKWATCH_SPOOL_OUTGOING_H

#include "spool_files.h"
#include "spool_owners.h"

enum outgoing_status {
    OUTGOING_READY,
    OUTGOING_GONE,    /* another shipper, or its owner, took the file */
    OUTGOING_REFUSED, /* it can never be sent */
    OUTGOING_FAILED,  /* worth another try */
};

/* Zero-initialise it, use it for any number of files, and free `text`. */
struct spool_outgoing {
    struct buffer text;
    char account[SPOOL_USER_BYTES]; /* that has been verified, or empty */
    size_t drops;                   /* how many batches a tally reports; 0 for other files */
};

/* Reads the listed file. A tally becomes a batch that reports its drops. Unless `owners` is NULL or
 * trusts the file's owner, the batch gets that owner as its user. `failure` says why a file was
 * refused or failed, but does not name it. */
enum outgoing_status spool_outgoing_read(struct spool_outgoing *outgoing,
                                         struct spool_listing *listing, size_t index,
                                         const struct spool_owners *owners,
                                         struct failure *failure);

#endif
