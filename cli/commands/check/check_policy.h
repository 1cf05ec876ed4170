/* A check's policy: the repository's file, overridden by the flags. */
#ifndef BANKWATCH_CHECK_POLICY_H
#define BANKWATCH_CHECK_POLICY_H

#include "buffer.h"
#include "policy.h"
#include "settings.h"

#define POLICY_FILE_NAME ".bankwatch.json"

/* Reads --policy, or else the nearest POLICY_FILE_NAME from the current folder up to the top of its
 * checkout, into an empty policy. Appends what the daemon needs of the file to `compact`. */
bool check_policy_read(const struct settings *settings, struct policy *policy,
                       struct buffer *compact, struct failure *failure);

#endif
