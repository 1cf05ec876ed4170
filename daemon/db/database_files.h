/* Work on whole SQLite files that no daemon has open. */
#ifndef BANKWATCH_DATABASE_FILES_H
#define BANKWATCH_DATABASE_FILES_H

#include "database.h"

/* Opens a Bankwatch database to be read, and keeps daemons from it until it is closed. It is never
 * written to. `is_current` is whether it needs no upgrade. NULL on failure. */
struct database *database_open_file(const char *path, bool *is_current, struct failure *failure);
void database_close_file(struct database *file); /* takes NULL too */

/* Reads all of it. `is_thorough` also compares each index with its table. */
bool database_verify_file(struct database *file, bool is_thorough, struct failure *failure);

/* Each fills the empty file at `path`. The second passes over what cannot be read, and adds the
 * names of the tables that lose rows by that to `lossy`, each between spaces. */
bool database_copy_file(struct database *file, const char *path, struct failure *failure);
bool database_salvage_file(struct database *file, const char *path, struct buffer *lossy,
                           struct failure *failure);

/* Is told how far a copy has come, up to 100. Returns false to stop it. */
typedef bool copy_progress(int percent);

/* Copies every row of a current file into a PostgreSQL database without data, in one transaction.
 * With no file, only checks that the database could take one. */
bool database_move_file(struct database *file, const char *uri, copy_progress *report,
                        struct failure *failure);

/* Keeps daemons from the file until the descriptor is closed. `flags` are those of open. -1 on
 * failure. */
int database_lock_file(const char *path, int flags, struct failure *failure);

#endif
