/* What the SQLite engine's files share. */
#ifndef BANKWATCH_SQLITE_CONNECTION_H
#define BANKWATCH_SQLITE_CONNECTION_H

#include <sqlite3.h>

#include "database.h"

/* The file must exist. NULL on failure. */
struct database *sqlite_connect(const char *path, bool writes, struct failure *failure);

sqlite3 *sqlite_handle(struct database *database);

/* Runs several statements, without parameters. */
void sqlite_script(struct database *database, const char *sql);

#endif
