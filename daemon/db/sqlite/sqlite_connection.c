#include "sqlite_connection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sqlite_functions.h"
#include "text.h"

#define BUSY_TIMEOUT_MS 5000
#define MAX_KEPT_STATEMENTS 256   /* filters combine into thousands */
#define STEPS_BETWEEN_LOOKS 20000 /* at whether to give up: about a millisecond */

struct prepared {
    struct rows base;
    sqlite3_stmt *statement;
};

struct connection {
    struct database base;
    sqlite3 *handle;
    sqlite3_stmt *rollback; /* made beforehand, as it is needed when memory has run out */
    struct map statements;  /* struct prepared, by their text before it is expanded */
};

sqlite3 *sqlite_handle(struct database *database)
{
    return ((struct connection *)database)->handle;
}

static sqlite3_stmt *statement_of(struct rows *rows)
{
    return ((struct prepared *)rows)->statement;
}

static bool check(struct database *database, int result)
{
    if (result == SQLITE_OK || database->failed)
        return !database->failed;
    sqlite3 *handle = sqlite_handle(database);
    /* SQLite says only "disk I/O error". */
    int cause = result == SQLITE_IOERR ? sqlite3_system_errno(handle) : 0;
    database_fail(database, sqlite3_errmsg(handle));
    if (cause != 0)
        failure_set(&database->failure, "%s (%s)", sqlite3_errstr(result), strerror(cause));
    database->lacks_room = result == SQLITE_FULL;
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB)
        engine_note_damage(database->engine, sqlite3_errmsg(handle));
    if (result == SQLITE_CORRUPT)
        engine_get_damage(database->engine, &database->failure);
    return false;
}

static int should_give_up(void *context)
{
    const struct give_up *give_up = context;
    return give_up->is_due && give_up->is_due(give_up->context);
}

struct database *sqlite_connect(struct engine *engine, const char *path, bool writes,
                                struct failure *failure)
{
    struct connection *connection = malloc(sizeof *connection);
    if (!connection) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *connection = (struct connection){.base = {&sqlite_kind, engine, writes, .leads = writes}};
    struct database *database = &connection->base;
    sqlite3 **handle = &connection->handle;
    int flags = (writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_NOMUTEX |
                SQLITE_OPEN_URI;
    /* Without the stable planner, a statement that compares a parameter with the column of a
     * partial index is planned again for every value. */
    if (check(database, sqlite3_open_v2(path, handle, flags, NULL)) &&
        check(database, sqlite3_db_config(*handle, SQLITE_DBCONFIG_ENABLE_QPSG, 1, NULL)) &&
        check(database, sqlite3_busy_timeout(*handle, BUSY_TIMEOUT_MS)) &&
        check(database, sqlite_add_functions(*handle)) &&
        check(database, sqlite3_prepare_v2(*handle, "ROLLBACK", -1, &connection->rollback, NULL))) {
        if (!writes)
            sqlite3_progress_handler(*handle, STEPS_BETWEEN_LOOKS, should_give_up,
                                     &database->give_up);
        return database;
    }
    *failure = database->failure;
    sqlite_disconnect(database);
    return NULL;
}

static void forget_statements(struct connection *connection)
{
    struct prepared *prepared;
    MAP_FOR_EACH (prepared, &connection->statements)
        sqlite3_finalize(prepared->statement);
    map_free(&connection->statements);
}

void sqlite_disconnect(struct database *database)
{
    struct connection *connection = (struct connection *)database;
    forget_statements(connection);
    sqlite3_finalize(connection->rollback);
    sqlite3_close(connection->handle);
    free(connection);
}

/* SQLite rolls back by itself after some errors. */
static void roll_back(struct connection *connection)
{
    if (!sqlite3_get_autocommit(connection->handle))
        sqlite3_step(connection->rollback);
    sqlite3_reset(connection->rollback);
}

void sqlite_begin(struct database *database)
{
    roll_back((struct connection *)database); /* in case even that failed */
    database->lacks_room = false;
    database_change(database, database->writes ? "BEGIN IMMEDIATE" : "BEGIN", NULL);
}

void sqlite_end_rows(struct rows *rows)
{
    check(rows->database, sqlite3_reset(statement_of(rows)));
}

static void end_statements(struct connection *connection)
{
    struct rows *rows;
    MAP_FOR_EACH (rows, &connection->statements)
        sqlite_end_rows(rows);
}

void sqlite_end(struct database *database)
{
    struct connection *connection = (struct connection *)database;
    end_statements(connection);
    if (connection->statements.count > MAX_KEPT_STATEMENTS)
        forget_statements(connection);
    if (!sqlite3_get_autocommit(connection->handle))
        database_change(database, "COMMIT", NULL);
    if (!database->failed)
        return;
    end_statements(connection); /* a failed COMMIT would report its error once more */
    roll_back(connection);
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
    struct connection *connection = (struct connection *)database;
    struct prepared *prepared =
        map_add(&connection->statements, MAP_TEXT(sql), sizeof *prepared, NULL);
    if (!database_require_memory(database, prepared))
        return NULL;
    prepared->base.database = database;
    if (prepared->statement) {
        sqlite_end_rows(&prepared->base);
        return &prepared->base;
    }
    struct buffer translated = {0};
    translate(&translated, sql);
    if (database_require_memory(database, !translated.failed))
        check(database, sqlite3_prepare_v2(connection->handle, translated.data, -1,
                                           &prepared->statement, NULL));
    buffer_free(&translated);
    return &prepared->base;
}

static int bind(sqlite3_stmt *statement, int number, const struct sql_value *value)
{
    switch (value->type) {
    case SQL_INTEGER:
        return sqlite3_bind_int64(statement, number, value->integer);
    case SQL_NO_INTEGER:
        return sqlite3_bind_null(statement, number);
    case SQL_REAL:
        return sqlite3_bind_double(statement, number, value->real);
    case SQL_TEXT:
        return sqlite3_bind_text(statement, number, value->text, -1, SQLITE_STATIC);
    default:
        return sqlite3_bind_blob64(statement, number, value->bytes.at, value->bytes.left,
                                   SQLITE_STATIC);
    }
}

struct rows *sqlite_run(struct database *database, const char *sql, const struct sql_value *values,
                        enum statement_use use, int64_t *number)
{
    struct rows *rows = prepare(database, sql);
    if (!rows || database->failed)
        return NULL;
    struct sql_value expanded[SQL_MAX_VALUES];
    int count = database_expand_values(expanded, values);
    int wanted = sqlite3_bind_parameter_count(statement_of(rows));
    if (count < wanted)
        database_fail(database, "a statement lacks a parameter");
    for (int i = 0; i < wanted && !database->failed; i++)
        check(database, bind(statement_of(rows), i + 1, &expanded[i]));
    if (use != USE_ROWS && use != USE_SOME_ROWS) {
        rows_next(rows);
        *number = sqlite3_changes(sqlite_handle(database));
    }
    if (use == USE_ID && *number > 0)
        *number = sqlite3_last_insert_rowid(sqlite_handle(database));
    return database->failed ? NULL : rows;
}

bool sqlite_next(struct rows *rows)
{
    int result = sqlite3_step(statement_of(rows));
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        check(rows->database, result);
    return result == SQLITE_ROW;
}

void sqlite_script(struct database *database, const char *sql)
{
    if (!database->failed)
        check(database, sqlite3_exec(sqlite_handle(database), sql, NULL, NULL, NULL));
}

static bool is_null(struct rows *row, int column)
{
    return sqlite3_column_type(statement_of(row), column) == SQLITE_NULL;
}

int64_t sqlite_column_integer(struct rows *row, int column, int64_t for_null)
{
    int64_t integer = sqlite3_column_int64(statement_of(row), column);
    return integer == 0 && for_null != 0 && is_null(row, column) ? for_null : integer;
}

double sqlite_column_real(struct rows *row, int column)
{
    double real = sqlite3_column_double(statement_of(row), column);
    return real == 0 && is_null(row, column) ? NAN : real;
}

/* SQLite gives NULL for a column that it has no memory for, too. */
static const void *checked(struct rows *row, const void *value)
{
    database_require_memory(row->database,
                            value || sqlite3_errcode(sqlite_handle(row->database)) != SQLITE_NOMEM);
    return value;
}

const char *sqlite_column_text(struct rows *row, int column)
{
    return checked(row, sqlite3_column_text(statement_of(row), column));
}

struct unpacking sqlite_column_bytes(struct rows *row, int column)
{
    const void *bytes = checked(row, sqlite3_column_blob(statement_of(row), column));
    if (!bytes && !is_null(row, column))
        bytes = "";
    return (struct unpacking){
        .at = bytes, .left = bytes ? (size_t)sqlite3_column_bytes(statement_of(row), column) : 0};
}
