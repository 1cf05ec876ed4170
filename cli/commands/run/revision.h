/* The commit and branch of what is being run: from the user, a CI service or the checkout.
 *
 * The branch decides whether a run joins the baseline. So code that may be a branch's never gets a
 * baseline's name, nor an empty one. */
#ifndef BANKWATCH_REVISION_H
#define BANKWATCH_REVISION_H

#include "batch.h"

/* Of code whose branch cannot be told. */
#define REVISION_UNKNOWN_BRANCH "unknown"

/* A text is empty if nothing says what it is. */
struct revision {
    char commit[BATCH_MAX_TEXT_BYTES];
    char branch[BATCH_MAX_TEXT_BYTES];
    const char *doubt; /* why the run stays out of the baseline, where that may surprise; or NULL */
};

/* `named_commit` is the one that the user gave, or NULL. The result is then that commit's branch.
 */
struct revision revision_find(const char *named_commit);

#endif
