/* Replaces the user that a batch claims with the one who is known to have written it. */
#ifndef BANKWATCH_BATCH_USER_H
#define BANKWATCH_BATCH_USER_H

#include "batch_reader.h"

/* Appends the batch in `text` with `user` as its run.user. Every other byte stays, so fields and
 * formats of later releases pass through. It fails only where the header is not JSON that
 * batch_read would take, and then names the line and the cause. */
enum batch_read_status batch_set_user(const struct buffer *text, const char *user,
                                      struct buffer *output, struct failure *failure);

#endif
