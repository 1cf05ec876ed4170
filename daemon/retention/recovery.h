/* What is done to a database while no daemon runs on it: restoring, salvaging and moving it. */
#ifndef BANKWATCH_RECOVERY_H
#define BANKWATCH_RECOVERY_H

#include <limits.h>

#include "upgrade.h"

/* Whether the file is a Bankwatch database whose every page is sound. */
bool recovery_verify(const char *path, struct failure *failure);

struct recovery {
    char replaced_path[PATH_MAX + 64]; /* where the old file is kept; empty if there was none */
    int64_t heard_ns;    /* the hour of the new one's latest batch; 0 if it has none */
    struct buffer lossy; /* owned: the tables that lost rows, between spaces */
};

/* Each puts a new file in the place of `database`, or on failure leaves that as it was. `recovery`
 * starts as zeros. */
bool recovery_restore(const char *database, const char *backup, struct recovery *recovery,
                      struct failure *failure);
bool recovery_salvage(const char *database, upgrade_progress *report, struct recovery *recovery,
                      struct failure *failure);

/* Copies a SQLite file of any release into PostgreSQL, and leaves the file as it is. */
bool recovery_move(const char *path, const char *uri, upgrade_progress *report_upgrade,
                   upgrade_progress *report_copy, struct failure *failure);

#endif
