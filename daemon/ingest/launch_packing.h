/* The bytes in which single launches are stored. Databases hold them, so a change here needs a
 * reader for the old form. */
#ifndef BANKWATCH_LAUNCH_PACKING_H
#define BANKWATCH_LAUNCH_PACKING_H

#include "batch.h"

/* Appends the batch's rows, without its header. The caller checks `bytes->failed`. */
void pack_launches(struct buffer *bytes, const struct batch *batch);

/* An array that the caller frees. NULL without memory, or if the bytes are damaged or name a
 * kernel from `kernel_count`, which must be that of their batch, on. */
struct batch_launch *unpack_launches(const void *bytes, size_t length, size_t kernel_count,
                                     size_t *launch_count);

#endif
