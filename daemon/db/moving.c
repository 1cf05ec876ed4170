/* Moves a SQLite file's rows into PostgreSQL. The file itself says which tables and columns there
 * are, so a new one needs nothing here. */
#include <string.h>

#include "database_files.h"
#include "postgresql/postgresql_link.h"

#define ROWS_BETWEEN_REPORTS 4096
#define TABLES "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"

struct move {
    struct database *file, *server;
    copy_progress *report;
    int64_t row_count, moved_count;
};

static struct rows *query_table(struct database *database, const char *before, const char *table)
{
    struct statement sql = {0};
    buffer_format(&sql.sql, "%s \"%s\"", before, table);
    return statement_run(database, &sql);
}

static int64_t count_rows(struct database *database, const char *table)
{
    struct rows *row = query_table(database, "SELECT count(*) FROM", table);
    return rows_next(row) ? column_integer(row, 0) : 0;
}

/* Unlike those of database.h, this tells '' from NULL and -1 from NULL. */
static struct sql_value value_at(struct rows *row, int column, char type)
{
    const struct engine_kind *kind = row->database->kind;
    if (type == 'T')
        return sql_text(kind->text(row, column));
    if (type == 'R')
        return sql_real(kind->real(row, column));
    if (type == 'B')
        return sql_bytes(kind->bytes(row, column));
    int64_t integer = kind->integer(row, column, 0);
    return integer == kind->integer(row, column, 1) ? sql_integer(integer)
                                                    : (struct sql_value){.type = SQL_NO_INTEGER};
}

static void copy_rows(struct move *move, const char *table)
{
    char types[SQL_MAX_VALUES]; /* by their first letters */
    int count = 0;
    struct buffer insert = {0};
    struct rows *rows =
        database_query(move->file, "SELECT name, type FROM pragma_table_info(?1)", VALUES(table));
    buffer_format(&insert, "INSERT INTO \"%s\" (", table);
    for (; count < SQL_MAX_VALUES && rows_next(rows); count++) {
        buffer_format(&insert, "%s\"%s\"", count ? ", " : "", column_text(rows, 0));
        types[count] = (char)(column_text(rows, 1) ? *column_text(rows, 1) : 'I');
    }
    for (int i = 0; i < count; i++)
        buffer_format(&insert, "%s?%d%s", i ? ", " : ") VALUES (", i + 1, i + 1 < count ? "" : ")");
    database_require_memory(move->server, !insert.failed);
    for (rows = query_table(move->file, "SELECT * FROM", table);
         !database_has_failed(move->server) && rows_next(rows);) {
        struct sql_value values[SQL_MAX_VALUES + 1] = {0};
        for (int i = 0; i < count; i++)
            values[i] = value_at(rows, i, types[i]);
        database_send_row(move->server, insert.data, values);
        if (move->moved_count++ % ROWS_BETWEEN_REPORTS == 0 &&
            !move->report((int)(99 * move->moved_count / (move->row_count + 1))))
            database_fail(move->server, "it was stopped");
    }
    buffer_free(&insert);
}

/* New rows must get ids that the file never gave out. */
static void go_on_counting(const struct move *move, const char *table)
{
    if (!database_integer(move->file,
                          "SELECT 1 FROM pragma_table_info(?1) WHERE name = 'id' AND pk = 1",
                          VALUES(table)))
        return;
    struct rows *row = query_table(move->file, "SELECT max(id) FROM", table);
    int64_t highest = rows_next(row) ? column_integer(row, 0) : 0;
    database_integer(
        move->server,
        "SELECT setval(pg_get_serial_sequence(?1, 'id'), greatest(?2, ?3))"
        " WHERE greatest(?2, ?3) > 0",
        VALUES(table, highest,
               database_integer(move->file, "SELECT seq FROM sqlite_sequence WHERE name = ?1",
                                VALUES(table))));
}

static void copy_tables(struct move *move)
{
    for (struct rows *tables = database_query(move->file, TABLES, NULL); rows_next(tables);)
        move->row_count += count_rows(move->file, column_text(tables, 0));
    for (struct rows *tables = database_query(move->file, TABLES, NULL); rows_next(tables);) {
        const char *table = column_text(tables, 0);
        int64_t before = move->moved_count;
        query_table(move->server, "DELETE FROM", table); /* what tables.sql put there */
        copy_rows(move, table);
        go_on_counting(move, table);
        if (count_rows(move->server, table) != move->moved_count - before)
            database_fail(move->server, "some rows did not arrive");
        query_table(move->server, "ANALYZE", table);
    }
    struct failure failure;
    if (!database_end(move->file, &failure))
        database_fail(move->server, failure.message);
}

bool database_move_file(struct database *file, const char *uri, copy_progress *report,
                        struct failure *failure)
{
    struct move move = {file, engine_open_writer(uri, failure), .report = report};
    struct database *server = move.server;
    if (!server)
        return false;
    ((struct link *)server)->is_patient = true;
    server->kind->claim_lead(server);
    database_begin(server, (struct give_up){0});
    if (!server->leads)
        database_fail(server, "a daemon is using that database; stop it first");
    if (database_integer(server,
                         "SELECT EXISTS (SELECT 1 FROM workloads) OR EXISTS (SELECT 1 FROM rules)",
                         NULL))
        database_fail(server, "that database has data already; give an empty one");
    /* Reading the file may take long, and no daemon is waiting for a turn. */
    database_change(server, "SET LOCAL idle_in_transaction_session_timeout = 0", NULL);
    if (file && !database_has_failed(server))
        copy_tables(&move);
    bool is_moved = database_end(server, failure);
    engine_close_writer(server);
    return is_moved;
}
