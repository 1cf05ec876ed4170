/* One connection to the database, used by one thread at a time.
 *
 * The first error sticks and turns later statements into no-ops that give no rows, so a
 * transaction is written straight through and checked once, by database_end.
 *
 * Statements are SQL that both SQLite and PostgreSQL run, with ?1, ?2... for parameters. A flag is
 * an integer, 0 or 1. CROSS JOIN keeps SQLite to the order of the tables, and a + before a column
 * keeps it from that column's index. Every engine provides these functions:
 *
 *     greatest(a, b), least(a, b)  passing over NULL
 *     add_figure(a, b)             a + b, passing over NULL; integers stop at 2^63 - 1
 *     sum_figure(a)                the same over a group, as a column of the result
 *     holds_text(text, part)       whether `part` is in `text`, ASCII letters in any case
 *
 * Text in braces is repeated for each column of a struct figures, with commas between. In it, @ is
 * the column's name and # its parameter: "SELECT {sum_figure(r.@)}", "VALUES (?1, {#})". */
#ifndef BANKWATCH_DATABASE_H
#define BANKWATCH_DATABASE_H

#include "failure.h"
#include "map.h"
#include "packing.h"
#include "sql_values.h"

struct database;

/* Whether the name is that of a PostgreSQL database, or of a SQLite file. One that is neither may
 * hold a password, and must not be quoted. */
bool database_is_uri(const char *name);
bool database_is_file(const char *name);

/* The rows of a statement. They stay the database's, until the same text is run again. */
struct rows;

/* Asked now and then during a long statement, which fails if the answer is true. */
struct give_up {
    bool (*is_due)(void *context); /* NULL for never */
    void *context;
};

void database_begin(struct database *database, struct give_up give_up);

/* Commits, or after an error rolls back, reports it and forgets it. Ends every statement. */
bool database_end(struct database *database, struct failure *failure);

/* Makes the transaction fail for a reason of the caller's. */
void database_fail(struct database *database, const char *cause);
bool database_has_failed(const struct database *database);

/* Returns `has_memory`, and fails the transaction if that is false. */
static inline bool database_require_memory(struct database *database, bool has_memory)
{
    if (!has_memory)
        database_fail(database, "out of memory");
    return has_memory;
}

/* `values` may be NULL. Returns NULL after an error, which rows_next and rows_end take. */
struct rows *database_query(struct database *database, const char *sql,
                            const struct sql_value *values);

/* Steps to the next row; false after the last or an error. */
bool rows_next(struct rows *rows);

/* Ends a statement before its last row. */
void rows_end(struct rows *rows);

/* The statement at its first row, or NULL. */
struct rows *database_row(struct database *database, const char *sql,
                          const struct sql_value *values);

/* The first column of the first row, or 0. */
int64_t database_integer(struct database *database, const char *sql,
                         const struct sql_value *values);

/* Runs a statement to its end and returns how many rows it changed. */
int database_change(struct database *database, const char *sql, const struct sql_value *values);

/* The same without the count. It does not wait for a server, so an error may show only later. */
void database_send(struct database *database, const char *sql, const struct sql_value *values);

/* Likewise for an INSERT ... VALUES (...) that has no parameter outside those parentheses. Calls in
 * a row with the same text may become one statement, so unless conflicts DO NOTHING
 * they must not share a key. */
void database_send_row(struct database *database, const char *sql, const struct sql_value *values);

/* Runs an INSERT of one row, and returns the `id` that the row was given. */
int64_t database_insert(struct database *database, const char *sql, const struct sql_value *values);

/* The id that `select` finds, or else the one that `insert` makes. */
int64_t database_find_or_add(struct database *database, const char *select, const char *insert,
                             const struct sql_value *values);

/* NOT_MEASURED where the engine cannot tell. */
struct database_sizes {
    int64_t file_bytes, log_bytes;
    int64_t used_bytes; /* by rows and indexes */
    int64_t room_bytes; /* for more of them: free in the file, and on its disk */
    int64_t disk_bytes;
};

struct database_sizes database_sizes(struct database *database);

/* A statement that is put together piece by piece. Zero-initialised is empty. */
struct statement {
    struct buffer sql;
    struct sql_value values[SQL_MAX_VALUES + 1];
    int count;
};

/* Each ? in `sql` takes the next of `values`. */
void statement_add(struct statement *statement, const char *sql, const struct sql_value *values);

/* Adds a table of up to STATEMENT_IDS ids, in `column1`. It is filled up with -1, so that every
 * count gives the same statement. One statement for many ids spares a server's round trips. */
#define STATEMENT_IDS 32
void statement_add_ids(struct statement *statement, const int64_t *ids, size_t count);

/* The same as a list, to follow IN. */
void statement_add_id_list(struct statement *statement, const int64_t *ids, size_t count);

/* As database_query. Frees the statement. */
struct rows *statement_run(struct database *database, struct statement *statement);

/* The same, for many rows of which the caller may want only the first. PostgreSQL would else find
 * and send them all. */
struct rows *statement_walk(struct database *database, struct statement *statement);

/* Columns count from 0. For NULL these give 0, NOT_MEASURED and NAN. A truth value is 0 or 1. */
int64_t column_integer(struct rows *row, int column);
int64_t column_count(struct rows *row, int column);
double column_real(struct rows *row, int column);

/* Both last until the next row. The text is NULL for '' too. */
const char *column_text(struct rows *row, int column);
struct unpacking column_bytes(struct rows *row, int column);

/* The text for the caller to free. */
char *column_copy(struct database *database, struct rows *row, int column);

/* The text, for as long as `texts` is kept. */
const char *column_keep(struct database *database, struct map *texts, struct rows *row, int column);

/* From the columns of {@}, which start at `column`. */
struct figures column_figures(struct rows *row, int column);

#endif
