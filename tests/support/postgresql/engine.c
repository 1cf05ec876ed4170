/* An engine for PostgreSQL that is just enough to show that the daemon's SQL runs there, with the
 * same results. It does not reconnect, lock, migrate or back up.
 *
 * The server is the one that libpq's variables name. The "database" file holds a schema's name. */
#include "engine.h"

#include <inttypes.h>
#include <libpq-fe.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hash.h"

static const unsigned char functions[] = {
#include "functions.sql.inc"
};
static const unsigned char tables[] = {
#include "tables.sql.inc"
};

struct engine {
    char schema[32];
    bool is_new;
};

struct rows {
    struct database *database;
    PGresult *result;
    int row;
    unsigned char *bytes[SQL_MAX_VALUES]; /* decoded, by column */
};

struct database {
    PGconn *connection;
    bool writes, failed;
    struct failure failure;
    struct give_up give_up;
    struct map statements; /* struct rows, by their text */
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

/* No statement is expected to fail, also where the daemon would only try again later. */
static PGresult *checked(PGresult *result, const char *sql)
{
    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK)
        return result;
    fprintf(stderr, "%s\n%s", sql, PQresultErrorMessage(result));
    abort();
}

static void run(struct database *database, const char *sql)
{
    PQclear(checked(PQexec(database->connection, sql), sql));
}

struct engine *engine_open(const char *name, struct failure *failure)
{
    struct engine *engine = calloc(1, sizeof *engine);
    FILE *file = fopen(name, "a+e");
    if (!engine || !file)
        abort();
    (void)failure;
    engine->is_new = !fgets(engine->schema, sizeof engine->schema, file);
    if (engine->is_new) {
        snprintf(engine->schema, sizeof engine->schema, "s%" PRIx64, hash_random());
        fseek(file, 0, SEEK_END);
        fputs(engine->schema, file);
    }
    fclose(file);
    return engine;
}

void engine_close(struct engine *engine)
{
    free(engine);
}

struct database *engine_connect(struct engine *engine, bool writes, struct failure *failure)
{
    char options[128];
    snprintf(options, sizeof options, "options='-csearch_path=%s -cclient_min_messages=error'",
             engine->schema);
    struct database *database = calloc(1, sizeof *database);
    if (!database)
        abort();
    *database = (struct database){PQconnectdb(options), .writes = writes};
    if (PQstatus(database->connection) == CONNECTION_OK)
        return database;
    failure_set(failure, "%s", PQerrorMessage(database->connection));
    engine_disconnect(database);
    return NULL;
}

void engine_disconnect(struct database *database)
{
    if (database)
        PQfinish(database->connection);
    free(database);
}

bool engine_migrate(struct engine *engine, struct database *writer, struct failure *failure)
{
    char create[64];
    snprintf(create, sizeof create, "CREATE SCHEMA %s", engine->schema);
    (void)failure;
    if (engine->is_new) {
        run(writer, create);
        run(writer, (const char *)functions);
        run(writer, (const char *)tables);
    }
    return true;
}

void engine_add_column(struct database *writer, const char *table, const char *name, int type)
{
    char sql[256];
    snprintf(sql, sizeof sql, "ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s %s", table, name,
             type == SQL_REAL ? "DOUBLE PRECISION" : "BIGINT");
    run(writer, sql);
}

void engine_tidy(struct engine *engine, bool has_failed, reader_wait *wait, void *context)
{
    (void)engine, (void)has_failed, (void)wait, (void)context;
}

void engine_sizes(struct engine *engine, int64_t *database_bytes, int64_t *log_bytes)
{
    (void)engine;
    *database_bytes = *log_bytes = NOT_MEASURED;
}

struct engine_copy *engine_begin_copy(struct engine *engine, struct failure *failure)
{
    (void)engine;
    failure_set(failure, "use pg_dump");
    return NULL;
}

bool engine_copy_more(struct engine_copy *copy)
{
    (void)copy;
    abort();
}

int engine_end_copy(struct engine_copy *copy, struct failure *failure)
{
    (void)copy, (void)failure;
    abort();
}

void database_begin(struct database *database, struct give_up give_up)
{
    database->give_up = give_up;
    run(database, database->writes ? "BEGIN" : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
}

void rows_end(struct rows *rows)
{
    for (int column = 0; rows && column < SQL_MAX_VALUES; column++)
        PQfreemem(rows->bytes[column]);
    if (rows) {
        PQclear(rows->result);
        *rows = (struct rows){.database = rows->database};
    }
}

bool database_end(struct database *database, struct failure *failure)
{
    struct rows *rows;
    MAP_FOR_EACH (rows, &database->statements)
        rows_end(rows);
    map_free(&database->statements);
    bool has_failed = database->failed;
    run(database, has_failed ? "ROLLBACK" : "COMMIT");
    if (has_failed)
        *failure = database->failure;
    database->failed = false;
    return !has_failed;
}

static PGresult *execute(struct database *database, const char *sql, const struct sql_value *given)
{
    /* Those of bigint, double precision, text and bytea. */
    static const Oid type_ids[] = {
        [SQL_INTEGER] = 20, [SQL_REAL] = 701, [SQL_TEXT] = 25, [SQL_BYTES] = 17};
    struct sql_value values[SQL_MAX_VALUES];
    char numbers[SQL_MAX_VALUES][32];
    const char *texts[SQL_MAX_VALUES];
    Oid types[SQL_MAX_VALUES];
    int lengths[SQL_MAX_VALUES], formats[SQL_MAX_VALUES];
    int count = database_expand_values(values, given);
    for (int i = 0; i < count; i++) {
        const struct sql_value *value = &values[i];
        types[i] = type_ids[value->type];
        formats[i] = value->type == SQL_BYTES;
        lengths[i] = formats[i] ? (int)value->bytes.left : 0;
        texts[i] = formats[i]                ? (const char *)value->bytes.at
                   : value->type == SQL_TEXT ? value->text
                                             : numbers[i];
        if (value->type == SQL_INTEGER)
            snprintf(numbers[i], sizeof numbers[i], "%" PRId64, value->integer);
        else if (value->type == SQL_REAL && isnan(value->real))
            texts[i] = NULL;
        else if (value->type == SQL_REAL)
            snprintf(numbers[i], sizeof numbers[i], "%.17g", value->real);
    }
    return checked(
        PQexecParams(database->connection, sql, count, types, texts, lengths, formats, 0), sql);
}

struct rows *database_query(struct database *database, const char *sql,
                            const struct sql_value *values)
{
    if (database->give_up.is_due && database->give_up.is_due(database->give_up.context))
        database_fail(database, "interrupted");
    if (database->failed)
        return NULL;
    struct rows *rows = map_add(&database->statements, MAP_TEXT(sql), sizeof *rows, NULL);
    struct buffer expanded = {0};
    database_expand_sql(&expanded, sql);
    if (!rows || expanded.failed)
        abort();
    for (char *mark = expanded.data; (mark = strchr(mark, '?'));)
        *mark = '$';
    rows_end(rows);
    *rows = (struct rows){database, execute(database, expanded.data, values), .row = -1};
    buffer_free(&expanded);
    return rows;
}

bool rows_next(struct rows *rows)
{
    return rows && !rows->database->failed && ++rows->row < PQntuples(rows->result);
}

int database_change(struct database *database, const char *sql, const struct sql_value *values)
{
    struct rows *rows = database_query(database, sql, values);
    return rows ? (int)strtol(PQcmdTuples(rows->result), NULL, 10) : 0;
}

int64_t database_insert(struct database *database, const char *sql, const struct sql_value *values)
{
    char returning[1024];
    snprintf(returning, sizeof returning, "%s RETURNING id", sql);
    return database_integer(database, returning, values);
}

const char *column_text(struct rows *row, int column)
{
    const char *text = PQgetvalue(row->result, row->row, column);
    return *text ? text : NULL;
}

int64_t column_integer(struct rows *row, int column)
{
    const char *text = column_text(row, column);
    return !text ? 0 : *text == 't' ? 1 : strtoll(text, NULL, 10);
}

int64_t column_count(struct rows *row, int column)
{
    return column_text(row, column) ? column_integer(row, column) : NOT_MEASURED;
}

double column_real(struct rows *row, int column)
{
    const char *text = column_text(row, column);
    return text ? strtod(text, NULL) : NAN;
}

struct unpacking column_bytes(struct rows *row, int column)
{
    const char *text = column_text(row, column);
    size_t length = 0;
    PQfreemem(row->bytes[column]);
    row->bytes[column] = text ? PQunescapeBytea((const unsigned char *)text, &length) : NULL;
    return (struct unpacking){.at = row->bytes[column], .left = length};
}
