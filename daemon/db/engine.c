/* Chooses the engine, and passes the calls of database.h on to it. */
#include "engine.h"

#include <string.h>

#include "text.h"

bool database_is_uri(const char *name)
{
    return text_starts_with(name, "postgresql://") || text_starts_with(name, "postgres://");
}

bool database_is_file(const char *name)
{
    return !strstr(name, "://") && !text_starts_with(name, "postgresql:") &&
           !text_starts_with(name, "postgres:") && !text_starts_with(name, "host=") &&
           !strstr(name, "password=") && !strstr(name, "dbname=");
}

struct database *engine_open_writer(const char *name, struct failure *failure)
{
    const struct engine_kind *kind = database_is_uri(name) ? &postgresql_kind : &sqlite_kind;
    if (kind == &sqlite_kind && !database_is_file(name)) {
        failure_set(failure, "--db must be a file, or a URI like postgresql://USER@HOST/DATABASE");
        return NULL;
    }
    struct engine *engine = kind->open(name, failure);
    struct database *writer = engine ? kind->connect(engine, true, failure) : NULL;
    if (writer && kind->migrate(writer, failure))
        return writer;
    if (writer)
        kind->disconnect(writer);
    if (engine)
        kind->close(engine);
    failure_set(failure, "cannot open the database %s: %s",
                kind == &sqlite_kind ? name : "on PostgreSQL", failure->message);
    return NULL;
}

void engine_close_writer(struct database *writer)
{
    if (!writer)
        return;
    struct engine *engine = writer->engine;
    engine->kind->disconnect(writer);
    engine->kind->close(engine);
}

void engine_note_damage(struct engine *engine, const char *cause)
{
    pthread_mutex_lock(&engine->mutex);
    if (!engine->damage.message[0])
        failure_set(&engine->damage, "the database is damaged (%.200s); %s", cause,
                    engine->kind == &sqlite_kind ? "bankwatch salvage saves the rest of it, and "
                                                   "bankwatch restore puts a backup in its place"
                                                 : "see PostgreSQL's log");
    pthread_mutex_unlock(&engine->mutex);
}

bool engine_get_damage(struct engine *engine, struct failure *damage)
{
    pthread_mutex_lock(&engine->mutex);
    *damage = engine->damage;
    pthread_mutex_unlock(&engine->mutex);
    return damage->message[0];
}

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

void database_begin(struct database *database, struct give_up give_up)
{
    database->kind->begin(database);
    database->give_up = give_up;
}

bool database_end(struct database *database, struct failure *failure)
{
    database->give_up = (struct give_up){0};
    database->kind->end(database);
    bool has_failed = database->failed;
    if (has_failed)
        *failure = database->failure;
    database->failed = false;
    return !has_failed;
}

struct database_sizes database_sizes(struct database *database)
{
    return database->kind->sizes(database);
}

struct rows *database_query(struct database *database, const char *sql,
                            const struct sql_value *values)
{
    return database->failed ? NULL : database->kind->run(database, sql, values, USE_ROWS, NULL);
}

static int64_t run(struct database *database, const char *sql, const struct sql_value *values,
                   enum statement_use use)
{
    int64_t number = 0;
    if (!database->failed)
        database->kind->run(database, sql, values, use, &number);
    return database->failed ? 0 : number;
}

int database_change(struct database *database, const char *sql, const struct sql_value *values)
{
    return (int)run(database, sql, values, USE_COUNT);
}

int64_t database_insert(struct database *database, const char *sql, const struct sql_value *values)
{
    return run(database, sql, values, USE_ID);
}

void database_send(struct database *database, const char *sql, const struct sql_value *values)
{
    run(database, sql, values, USE_LATER);
}

void database_send_row(struct database *database, const char *sql, const struct sql_value *values)
{
    run(database, sql, values, USE_GATHERED);
}

bool rows_next(struct rows *rows)
{
    return rows && !rows->database->failed && rows->database->kind->next(rows);
}

void rows_end(struct rows *rows)
{
    if (rows)
        rows->database->kind->end_rows(rows);
}

int64_t column_integer(struct rows *row, int column)
{
    return row->database->kind->integer(row, column, 0);
}

int64_t column_count(struct rows *row, int column)
{
    return row->database->kind->integer(row, column, NOT_MEASURED);
}

double column_real(struct rows *row, int column)
{
    return row->database->kind->real(row, column);
}

const char *column_text(struct rows *row, int column)
{
    const char *text = row->database->kind->text(row, column);
    return text && *text ? text : NULL;
}

struct unpacking column_bytes(struct rows *row, int column)
{
    return row->database->kind->bytes(row, column);
}
