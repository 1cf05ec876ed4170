/* For the larger blobs. */
#ifndef BANKWATCH_COMPRESSION_H
#define BANKWATCH_COMPRESSION_H

#include "database.h"

/* The caller frees it. It has failed if `bytes` has, or without memory. */
struct buffer compression_apply(const struct buffer *bytes);

/* The caller frees the result. NULL if the blob is damaged. */
void *compression_undo(struct database *database, struct unpacking blob, size_t *length);

#endif
