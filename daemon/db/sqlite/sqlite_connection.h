/* Statements and transactions on SQLite. */
#ifndef BANKWATCH_SQLITE_CONNECTION_H
#define BANKWATCH_SQLITE_CONNECTION_H

#include <sqlite3.h>

#include "engine.h"

/* The file must exist, and `path` be absolute or a file: URI. NULL on failure. */
struct database *sqlite_connect(struct engine *engine, const char *path, bool writes,
                                struct failure *failure);

sqlite3 *sqlite_handle(struct database *database);

/* Runs several statements, without parameters. */
void sqlite_script(struct database *database, const char *sql);

/* As in struct engine_kind. */
void sqlite_disconnect(struct database *database);
void sqlite_begin(struct database *database);
void sqlite_end(struct database *database);
struct rows *sqlite_run(struct database *database, const char *sql, const struct sql_value *values,
                        enum statement_use use, int64_t *number);
bool sqlite_next(struct rows *rows);
void sqlite_end_rows(struct rows *rows);
int64_t sqlite_column_integer(struct rows *row, int column, int64_t for_null);
double sqlite_column_real(struct rows *row, int column);
const char *sqlite_column_text(struct rows *row, int column);
struct unpacking sqlite_column_bytes(struct rows *row, int column);

#endif
