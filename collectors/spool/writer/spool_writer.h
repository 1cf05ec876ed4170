/* Puts batches into a spool. This half needs only libc, as it runs inside the job. */
#ifndef BANKWATCH_SPOOL_WRITER_H
#define BANKWATCH_SPOOL_WRITER_H

#include "batch.h"
#include "failure.h"
#include "spool_names.h"

#define SPOOL_DEFAULT_DIRECTORY "/var/spool/bankwatch"

/* Writes `batch` under a temporary name and renames it to ID.jsonl, so that a shipper sees all of
 * it or nothing. If the batch would take its user past the spool's cap, the call fails and the drop
 * is counted in a tally, which the shipper reports to the daemon. */
bool spool_write(const char *directory, const struct batch *batch, struct failure *failure);

/* The same, in a file that only its owner can ever read. */
bool spool_write_private(const char *directory, const struct batch *batch, struct failure *failure);

#endif
