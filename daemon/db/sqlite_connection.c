/* Statements and transactions on SQLite. */
#include "sqlite_connection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "map.h"
#include "sqlite_functions.h"
#include "text.h"

#define BUSY_TIMEOUT_MS 5000
#define MAX_KEPT_STATEMENTS 256   /* filters combine into thousands */
#define STEPS_BETWEEN_LOOKS 20000 /* at whether to give up: about a millisecond */

struct rows {
    struct database *database;
    sqlite3_stmt *statement;
};

struct database {
    sqlite3 *connection;
    sqlite3_stmt *rollback; /* made beforehand, as it is needed when memory has run out */
    bool writes;
    bool failed;
    struct failure failure;
    struct give_up give_up;
    struct map statements; /* struct rows, by their text before it is expanded */
};

void database_fail(struct database *database, const char *cause)
{
    if (!database->failed)
        failure_set(&database->failure, "%s", cause);
    database->failed = true;
}

bool database_has_failed(const struct database *database)
{
    return database->failed;
}

static bool check(struct database *database, int result)
{
    /* SQLite says only "disk I/O error". */
    int cause = (result & 0xff) == SQLITE_IOERR ? sqlite3_system_errno(database->connection) : 0;
    if (cause != 0 && !database->failed) {
        failure_set(&database->failure, "%s (%s)", sqlite3_errstr(result), strerror(cause));
        database->failed = true;
    }
    if (result != SQLITE_OK)
        database_fail(database, sqlite3_errmsg(database->connection));
    return !database->failed;
}

static int should_give_up(void *context)
{
    const struct give_up *give_up = context;
    return give_up->is_due && give_up->is_due(give_up->context);
}

struct database *sqlite_connect(const char *path, bool writes, struct failure *failure)
{
    struct database *database = calloc(1, sizeof *database);
    if (!database) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    database->writes = writes;
    sqlite3 **connection = &database->connection;
    int flags = (writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_NOMUTEX;
    /* Without the stable planner, a statement that compares a parameter with the column of a
     * partial index is planned again for every value. */
    if (check(database, sqlite3_open_v2(path, connection, flags, NULL)) &&
        check(database, sqlite3_db_config(*connection, SQLITE_DBCONFIG_ENABLE_QPSG, 1, NULL)) &&
        check(database, sqlite3_busy_timeout(*connection, BUSY_TIMEOUT_MS)) &&
        check(database, sqlite_add_functions(*connection)) &&
        check(database,
              sqlite3_prepare_v2(*connection, "ROLLBACK", -1, &database->rollback, NULL))) {
        if (!writes)
            sqlite3_progress_handler(*connection, STEPS_BETWEEN_LOOKS, should_give_up,
                                     &database->give_up);
        return database;
    }
    *failure = database->failure;
    engine_disconnect(database);
    return NULL;
}

static void forget_statements(struct database *database)
{
    struct rows *rows;
    MAP_FOR_EACH (rows, &database->statements)
        sqlite3_finalize(rows->statement);
    map_free(&database->statements);
}

void engine_disconnect(struct database *database)
{
    if (!database)
        return;
    forget_statements(database);
    sqlite3_finalize(database->rollback);
    sqlite3_close(database->connection);
    free(database);
}

sqlite3 *sqlite_handle(struct database *database)
{
    return database->connection;
}

/* SQLite rolls back by itself after some errors. */
static void roll_back(struct database *database)
{
    if (!sqlite3_get_autocommit(database->connection))
        sqlite3_step(database->rollback);
    sqlite3_reset(database->rollback);
}

void database_begin(struct database *database, struct give_up give_up)
{
    roll_back(database); /* in case even that failed */
    database_change(database, database->writes ? "BEGIN IMMEDIATE" : "BEGIN", NULL);
    database->give_up = give_up;
}

void rows_end(struct rows *rows)
{
    if (rows)
        check(rows->database, sqlite3_reset(rows->statement));
}

static void end_statements(struct database *database)
{
    struct rows *rows;
    MAP_FOR_EACH (rows, &database->statements)
        rows_end(rows);
}

bool database_end(struct database *database, struct failure *failure)
{
    database->give_up = (struct give_up){0};
    end_statements(database);
    if (database->statements.count > MAX_KEPT_STATEMENTS)
        forget_statements(database);
    if (!sqlite3_get_autocommit(database->connection))
        database_change(database, "COMMIT", NULL);
    if (!database->failed)
        return true;
    end_statements(database); /* a failed COMMIT would report its error once more */
    roll_back(database);
    *failure = database->failure;
    database->failed = false;
    return false;
}

/* Any error rolls the whole transaction back. OR FAIL tells SQLite so, and spares it a copy of
 * each page by which to undo a single statement. */
static void translate(struct buffer *translated, const char *sql)
{
    if (text_starts_with(sql, "INSERT INTO ") || text_starts_with(sql, "UPDATE ")) {
        buffer_format(translated, "%.6s OR FAIL", sql);
        sql += strlen("INSERT");
    }
    database_expand_sql(translated, sql);
}

static struct rows *prepare(struct database *database, const char *sql)
{
    struct rows *rows = map_add(&database->statements, MAP_TEXT(sql), sizeof *rows, NULL);
    if (!database_require_memory(database, rows))
        return NULL;
    rows->database = database;
    if (rows->statement) {
        rows_end(rows);
        return rows;
    }
    struct buffer translated = {0};
    translate(&translated, sql);
    if (database_require_memory(database, !translated.failed))
        check(database, sqlite3_prepare_v2(database->connection, translated.data, -1,
                                           &rows->statement, NULL));
    buffer_free(&translated);
    return rows;
}

static int bind(sqlite3_stmt *statement, int number, const struct sql_value *value)
{
    switch (value->type) {
    case SQL_INTEGER:
        return sqlite3_bind_int64(statement, number, value->integer);
    case SQL_REAL:
        return sqlite3_bind_double(statement, number, value->real);
    case SQL_TEXT:
        return sqlite3_bind_text(statement, number, value->text, -1, SQLITE_STATIC);
    default:
        return sqlite3_bind_blob64(statement, number, value->bytes.at, value->bytes.left,
                                   SQLITE_STATIC);
    }
}

struct rows *database_query(struct database *database, const char *sql,
                            const struct sql_value *values)
{
    struct rows *rows = database->failed ? NULL : prepare(database, sql);
    if (!rows || database->failed)
        return NULL;
    struct sql_value expanded[SQL_MAX_VALUES];
    int count = database_expand_values(expanded, values);
    int wanted = sqlite3_bind_parameter_count(rows->statement);
    if (count < wanted)
        database_fail(database, "a statement lacks a parameter");
    for (int i = 0; i < wanted && !database->failed; i++)
        check(database, bind(rows->statement, i + 1, &expanded[i]));
    return database->failed ? NULL : rows;
}

bool rows_next(struct rows *rows)
{
    if (!rows || rows->database->failed)
        return false;
    int result = sqlite3_step(rows->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        check(rows->database, result);
    return result == SQLITE_ROW;
}

int database_change(struct database *database, const char *sql, const struct sql_value *values)
{
    rows_next(database_query(database, sql, values));
    return database->failed ? 0 : sqlite3_changes(database->connection);
}

int64_t database_insert(struct database *database, const char *sql, const struct sql_value *values)
{
    return database_change(database, sql, values) ? sqlite3_last_insert_rowid(database->connection)
                                                  : 0;
}

void sqlite_script(struct database *database, const char *sql)
{
    if (!database->failed)
        check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

static bool is_null(struct rows *row, int column)
{
    return sqlite3_column_type(row->statement, column) == SQLITE_NULL;
}

int64_t column_integer(struct rows *row, int column)
{
    return sqlite3_column_int64(row->statement, column);
}

int64_t column_count(struct rows *row, int column)
{
    int64_t count = column_integer(row, column);
    return count == 0 && is_null(row, column) ? NOT_MEASURED : count;
}

double column_real(struct rows *row, int column)
{
    double real = sqlite3_column_double(row->statement, column);
    return real == 0 && is_null(row, column) ? NAN : real;
}

/* SQLite gives NULL for a column that it has no memory for, too. */
static const void *checked(struct rows *row, const void *value)
{
    database_require_memory(row->database,
                            value || sqlite3_errcode(row->database->connection) != SQLITE_NOMEM);
    return value;
}

const char *column_text(struct rows *row, int column)
{
    const char *text = checked(row, sqlite3_column_text(row->statement, column));
    return text && *text ? text : NULL;
}

struct unpacking column_bytes(struct rows *row, int column)
{
    const void *bytes = checked(row, sqlite3_column_blob(row->statement, column));
    return (struct unpacking){
        .at = bytes, .left = bytes ? (size_t)sqlite3_column_bytes(row->statement, column) : 0};
}
