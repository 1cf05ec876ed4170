/* One batch's single launches, read back from the log. Damage fails the transaction. */
#ifndef BANKWATCH_STORED_BATCH_H
#define BANKWATCH_STORED_BATCH_H

#include "database.h"

/* One of a batch's kernels in one shape. */
struct stored_entry {
    int64_t kernel_number; /* within its workload */
    int64_t shape_id;
};

/* Zero-initialised is ready, for any number of batches in turn. */
struct stored_batch {
    struct buffer bytes;
    struct unpacking rows; /* the part of those after the entries */
    struct stored_entry *entries;
    size_t entry_count, entry_capacity;
};

/* Reads the bytes that a row of `launches` names, and unpacks only the entries. */
bool stored_batch_read(struct database *reader, struct stored_batch *batch, int64_t position,
                       int64_t length);

/* An array that the caller frees, or NULL. */
struct batch_launch *stored_batch_launches(struct database *reader,
                                           const struct stored_batch *batch, size_t *count);

void stored_batch_free(struct stored_batch *batch);

#endif
