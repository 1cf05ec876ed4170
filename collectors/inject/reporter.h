/* Puts launches and problems into the spool, as batches of this process's run.
 *
 * A problem that cannot be sent, as trouble with the spool itself, goes along with the next batch.
 */
#ifndef BANKWATCH_REPORTER_H
#define BANKWATCH_REPORTER_H

#include "identity.h"
#include "problem.h"
#include "vendor.h"

struct reporter;

/* `vendor` and `spool` must outlive it. NULL without memory. */
struct reporter *reporter_create(const struct vendor *vendor, const char *spool);
void reporter_destroy(struct reporter *reporter);

/* Stays the reporter's. */
const struct identity *reporter_identity(const struct reporter *reporter);

/* Whether a batch could be delivered now. If not, a window would cost the job and give nothing. */
bool reporter_is_ready(struct reporter *reporter);

/* `rows` also has its time, method and, if measured, its clock; the rest is filled in. Returns
 * whether it reached the spool. */
bool reporter_send(struct reporter *reporter, int ordinal, const struct batch *rows);

/* The same, but appends it to `text` instead. */
void reporter_write(struct reporter *reporter, int device, struct batch batch, struct buffer *text);

/* A problem that lasts is sent again once an hour at most. `device` is -1 for the one in use. */
void reporter_send_problem(struct reporter *reporter, int device, const struct problem *problem);

/* Says whether CUPTI is attached, visits or has left, and why. `mode` must stay valid. */
void reporter_send_attachment(struct reporter *reporter, const char *mode,
                              const struct failure *reason);

/* Tries again to send what could not be. Returns whether nothing is left. */
bool reporter_send_unsent(struct reporter *reporter);

#endif
