/* The SQL functions that database.h promises, for SQLite. */
#ifndef BANKWATCH_SQLITE_FUNCTIONS_H
#define BANKWATCH_SQLITE_FUNCTIONS_H

#include <sqlite3.h>

/* Returns an SQLite result code. */
int sqlite_add_functions(sqlite3 *connection);

#endif
