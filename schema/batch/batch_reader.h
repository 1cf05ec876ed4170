/* Reads batches and checks them. Code that gets a batch from here need not check its values
 * again. */
#ifndef BANKWATCH_BATCH_READER_H
#define BANKWATCH_BATCH_READER_H

#include <stddef.h>

#include "batch.h"
#include "batch_read_status.h"
#include "failure.h"

/* Reads exactly one batch. `text` need not be terminated and stays the caller's. On success the
 * caller owns `*batch`, for batch_read_free; otherwise `failure` names the line and the cause. */
enum batch_read_status batch_read(const char *text, size_t length, struct batch **batch,
                                  struct failure *failure);

/* Finds the header's line in `text`, as batch_read does, without parsing it. Returns NULL on
 * failure. The message does not name the line; `*line_number` does, or is 0 if the fault is in the
 * text as a whole. */
const char *batch_find_header(const char *text, size_t length, size_t *header_bytes,
                              size_t *line_number, struct failure *failure);

/* Takes NULL too. */
void batch_read_free(struct batch *batch);

#endif
