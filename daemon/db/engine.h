/* What differs from one kind of database to another. An engine provides all of this, and those
 * functions of database.h that portable.c does not. Only this folder includes it. */
#ifndef BANKWATCH_ENGINE_H
#define BANKWATCH_ENGINE_H

#include "database.h"

/* The database as a whole. */
struct engine;

/* Takes the database for this daemon, creating it if need be. NULL on failure. */
struct engine *engine_open(const char *name, struct failure *failure);

/* Brings the tables up to this release's. Leaves a database that is not Bankwatch's, or is from a
 * newer release, as it is. */
bool engine_migrate(struct engine *engine, struct database *writer, struct failure *failure);

/* Adds the column, of type SQL_INTEGER or SQL_REAL, if the table lacks it. */
void engine_add_column(struct database *writer, const char *table, const char *name, int type);

/* NULL on failure. Only one connection writes. */
struct database *engine_connect(struct engine *engine, bool writes, struct failure *failure);

/* Both take NULL too. Readers are disconnected first, then the writer, and the engine closed last.
 */
void engine_disconnect(struct database *database);
void engine_close(struct engine *engine);

/* Waits for the reads that are under way, but not for those that begin meanwhile. */
typedef void reader_wait(void *context, int64_t patience_ns);

/* Called on the writer's thread after each transaction, for work that cannot be done inside one. */
void engine_tidy(struct engine *engine, bool has_failed, reader_wait *wait, void *context);

void engine_sizes(struct engine *engine, int64_t *database_bytes, int64_t *log_bytes);

/* Makes a copy of the database in steps, each on the writer's thread between two transactions. */
struct engine_copy;
struct engine_copy *engine_begin_copy(struct engine *engine, struct failure *failure);
bool engine_copy_more(struct engine_copy *copy); /* false once it is done or has failed */
int engine_end_copy(struct engine_copy *copy, struct failure *failure); /* the open file, or -1 */

/* For engines: `sql` with its braces expanded, and `values` with their figures spelt out. */
void database_expand_sql(struct buffer *expanded, const char *sql);
int database_expand_values(struct sql_value expanded[SQL_MAX_VALUES],
                           const struct sql_value *values);

/* Gives a table whichever columns of {@} it lacks, so a new counter needs no migration. */
void database_add_figure_columns(struct database *writer, const char *table);

#endif
