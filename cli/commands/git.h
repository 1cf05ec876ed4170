/* What git knows of the checkout in the current folder. A `name` is anything that git takes for a
 * commit: an id, a part of one, a tag or a branch. */
#ifndef BANKWATCH_GIT_H
#define BANKWATCH_GIT_H

#include "batch.h"
#include "failure.h"

#define GIT_ID_BYTES 65 /* SHA-256, and a terminator */

enum git_state {
    GIT_NO_COMMIT, /* there is no checkout, or nothing is committed yet */
    GIT_UNREADABLE,
    GIT_READ,
};

struct git_checkout {
    enum git_state state;
    char commit[GIT_ID_BYTES];
    char branch[BATCH_MAX_TEXT_BYTES]; /* empty if it is detached */
    bool is_dirty;                     /* tracked files have changed */
};

struct git_checkout git_read_checkout(void);

/* Gives the full id. False, with `id` empty, if git knows no such commit. */
bool git_resolve(const char *name, char id[GIT_ID_BYTES]);

/* Whether the commit `name` is `ref` or one of its ancestors. */
bool git_is_part_of(const char *name, const char *ref);

/* The committer's date, moved on as far as it takes to follow the commit's recent ancestors.
 * 0 if git knows no such commit. */
int64_t git_commit_time_ns(const char *name);

/* Appends the merge base of HEAD and `branch`, here or on origin, and up to 49 of its first-parent
 * ancestors: full ids, newest first, with commas between. */
bool git_merge_base_line(const char *branch, struct buffer *commits, struct failure *failure);

#endif
