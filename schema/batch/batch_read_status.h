/* How reading a batch, or a part of one, went. */
#ifndef BANKWATCH_BATCH_READ_STATUS_H
#define BANKWATCH_BATCH_READ_STATUS_H

enum batch_read_status {
    BATCH_READ_OK,
    BATCH_READ_MALFORMED,    /* not the format */
    BATCH_READ_IMPOSSIBLE,   /* the format, but values that cannot be */
    BATCH_READ_TOO_LARGE,    /* past one of the BATCH_MAX_ limits on size */
    BATCH_READ_NEWER_FORMAT, /* a later release may read it */
    BATCH_READ_NO_MEMORY,
};

#endif
