/* What `run` says once the program has ended. */
#ifndef BANKWATCH_REPORT_H
#define BANKWATCH_REPORT_H

#include "settings.h"
#include "shipping.h"

/* Whether the spool's undelivered batches should be kept. They should not if the user named no
 * server and runs no daemon: such a user wants only the report. */
bool report_keeps_batches(const struct settings *settings, const struct shipping *shipping);

/* Appends the report, as printable text or, with --json, as one line of JSON. `checks` is NULL
 * or what gate_decide gave. */
void report_append(struct buffer *output, const struct settings *settings,
                   const struct shipping *shipping, const struct buffer *checks, bool was_killed);

#endif
