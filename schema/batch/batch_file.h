/* Reads a file of batches, one after another, as `bankwatch run --save` writes it. */
#ifndef BANKWATCH_BATCH_FILE_H
#define BANKWATCH_BATCH_FILE_H

#include "batch.h"
#include "text_file.h"

/* `text` is the batch as the daemon takes it. Both last for the call. False ends the reading. */
typedef bool batch_file_visit(void *context, const struct batch *batch, const struct buffer *text,
                              struct failure *failure);

/* Visits every batch, of which there must be one. `failure` does not name the file. */
bool batch_file_read(struct text_file *file, batch_file_visit *visit, void *context,
                     struct failure *failure);

#endif
