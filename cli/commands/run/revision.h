/* The commit and branch of what is being run: from GitHub Actions, GitLab CI or the checkout. */
#ifndef BANKWATCH_REVISION_H
#define BANKWATCH_REVISION_H

#include "batch.h"

/* A text is empty if it is not known. */
struct revision {
    char commit[BATCH_MAX_TEXT_BYTES];
    char branch[BATCH_MAX_TEXT_BYTES];
};

/* Outside CI, the revision comes from the checkout in the current folder. If BANKWATCH_COMMIT is
 * set, that checkout counts only if it is at that commit. A pull request, or a checkout that is
 * detached, changed or unreadable, never gets the name of a baseline's branch. */
struct revision revision_find(bool takes_any_checkout);

#endif
