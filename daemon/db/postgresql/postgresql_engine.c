/* A PostgreSQL database that several daemons share, by two advisory locks.
 *
 * Every transaction that writes takes the first, so writers take turns just as they do on SQLite,
 * and each sees all that went before. The leader has the second for as long as its writer's session
 * lasts. Its work goes through that very session, so none can be committed once the lock is lost.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "postgresql_statements.h"
#include "text.h"
#include "times.h"

#define VERSION 1
#define MAX_KEPT_STATEMENTS 256       /* filters combine into thousands */
#define MAX_LOCK_TRIES 20             /* of a second each */
#define SIZES_LAST_NS (5 * SECOND_NS) /* they take some milliseconds to find */

/* A lock's second key is the schema, so that one database can hold several of ours. */
#define WRITE_LOCK "1114330996" /* "BkWt" */
#define LEAD_LOCK "1114330997"

/* A session's own timeouts do not run while it is in the middle of a message. */
#define END_SILENT_HOLDERS                                                                         \
    "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)"             \
    " WHERE locktype = 'advisory' AND granted AND classid IN (" WRITE_LOCK ", " LEAD_LOCK ")"      \
    " AND objid::int = %" PRId64 " AND datname = current_database() AND usename = current_user"    \
    " AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '6s'"

static const unsigned char functions[] = {
#include "postgresql_functions.sql.inc"
};
static const unsigned char tables[] = {
#include "tables.sql.inc"
};

struct server {
    struct engine base;
    char uri[];
};

static struct engine *open_server(const char *uri, struct failure *failure)
{
    if (!link_check_uri(uri, failure))
        return NULL;
    struct server *server = malloc(sizeof *server + strlen(uri) + 1);
    if (!server) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    server->base = (struct engine){&postgresql_kind, .mutex = PTHREAD_MUTEX_INITIALIZER};
    memcpy(server->uri, uri, strlen(uri) + 1);
    return &server->base;
}

static void close_server(struct engine *engine)
{
    free(engine);
}

static void disconnect(struct database *database)
{
    struct link *link = (struct link *)database;
    link_drop(link);
    postgresql_forget_statements(link);
    free(link);
}

static struct database *connect_to(struct engine *engine, bool writes, struct failure *failure)
{
    struct link *link = malloc(sizeof *link);
    if (!link) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *link = (struct link){.base = {&postgresql_kind, engine, .writes = writes},
                          .uri = ((struct server *)engine)->uri};
    if (link_connect(link))
        return &link->base;
    *failure = link->base.failure;
    disconnect(&link->base);
    return NULL;
}

static void end_silent_holders(struct link *link)
{
    char sql[sizeof END_SILENT_HOLDERS + 32];
    snprintf(sql, sizeof sql, END_SILENT_HOLDERS, link->schema_id);
    link_script(link, sql);
}

/* pg_restore puts other tables in the place of these and leaves the connection standing. What the
 * daemon remembers is then as stale as after a failover, so it is made to connect anew. Having read
 * a table also keeps a restore from committing before this transaction ends. */
static void notice_restore(struct link *link, int64_t file_id)
{
    if (file_id == 0 || (link->file_id != 0 && file_id != link->file_id))
        database_fail(&link->base, "its tables are being restored");
    link->file_id = file_id;
}

static void take_write_lock(struct link *link)
{
    char sql[256];
    snprintf(sql, sizeof sql,
             "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '1s';"
             "SELECT pg_advisory_xact_lock(" WRITE_LOCK ", %" PRId64 ");"
             "SET LOCAL lock_timeout = 0; %s",
             link->schema_id,
             link->is_patient ? "" : "SELECT pg_relation_filenode(tableoid) FROM upkeep");
    for (int tries = 0; link->connection && (link->is_patient || tries < MAX_LOCK_TRIES); tries++) {
        link->has_timed_out = false;
        int64_t file_id = link_script(link, sql);
        if (!link->base.failed && !link->is_patient)
            notice_restore(link, file_id);
        if (!link->has_timed_out || !link->connection)
            return;
        link->base.failed = false;
        link_script(link, "ROLLBACK");
        end_silent_holders(link);
    }
    database_fail(&link->base, "another daemon's transaction does not end");
}

static void try_to_begin(struct link *link)
{
    if (!link_connect(link))
        return;
    if (link->base.writes)
        take_write_lock(link);
    else
        link_script(link, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
}

/* A connection may have died unnoticed while it was idle. */
static void begin(struct database *database)
{
    struct link *link = (struct link *)database;
    bool was_connected = link->connection;
    try_to_begin(link);
    if (database->failed && was_connected) {
        link_drop(link);
        database->failed = false;
        try_to_begin(link);
    }
    database->is_cut_off = database->failed;
}

static void end(struct database *database)
{
    struct link *link = (struct link *)database;
    postgresql_end_statements(link);
    PQclear(link_await(link));
    link_script(link, database->failed ? "ROLLBACK" : "COMMIT");
    if (link->statements.count > MAX_KEPT_STATEMENTS) {
        postgresql_forget_statements(link);
        link_script(link, "DEALLOCATE ALL");
    }
}

/* Asking also shows the server that this daemon is alive. */
static void claim_lead(struct database *writer)
{
    struct link *link = (struct link *)writer;
    char sql[128] = "SELECT 1";
    if (link_connect(link) && !writer->leads) {
        end_silent_holders(link);
        snprintf(sql, sizeof sql, "SELECT pg_try_advisory_lock(" LEAD_LOCK ", %" PRId64 ")::int",
                 link->schema_id);
    }
    writer->leads = link_script(link, sql) && link->connection;
    writer->failed = false;
}

/* Only capitals are replaced, which in tables.sql are keywords. */
static void translate_tables(struct buffer *translated, const char *sql)
{
    static const char *const words[][2] = {
        {" INTEGER PRIMARY KEY AUTOINCREMENT",
         " BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY"},
        {" INTEGER PRIMARY KEY", " BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY"},
        {" INTEGER", " BIGINT"},
        {" REAL", " DOUBLE PRECISION"},
        {" TEXT", " TEXT COLLATE \"C\""},
        {" BLOB", " BYTEA"},
        {" WITHOUT ROWID", ""},
    };
    while (*sql) {
        size_t i = 0;
        while (i < COUNT_OF(words) && !text_starts_with(sql, words[i][0]))
            i++;
        if (i < COUNT_OF(words))
            buffer_append_text(translated, words[i][1]);
        else
            buffer_append(translated, sql, 1);
        sql += i < COUNT_OF(words) ? strlen(words[i][0]) : 1;
    }
}

static void create_tables(struct link *link)
{
    struct buffer sql = {0};
    translate_tables(&sql, (const char *)tables);
    buffer_format(&sql, "%s; INSERT INTO bankwatch_version VALUES (%d)", functions, VERSION);
    if (database_require_memory(&link->base, !sql.failed))
        link_script(link, sql.data);
    buffer_free(&sql);
}

/* Under the write lock, so of two daemons that start at once the second finds the work done. */
static bool migrate(struct database *writer, struct failure *failure)
{
    struct link *link = (struct link *)writer;
    link->is_patient = true;
    database_begin(writer, (struct give_up){0});
    struct rows *row = database_row(writer,
                                    "SELECT count(*), bool_or(relname = 'bankwatch_version')"
                                    " FROM pg_class WHERE relnamespace::int = ?1 AND relkind = 'r'",
                                    VALUES(link->schema_id));
    if (row && column_integer(row, 0) == 0)
        create_tables(link);
    else if (row && !column_integer(row, 1))
        database_fail(writer, "it has another program's tables; give Bankwatch a database or a "
                              "schema of its own");
    if (database_integer(writer, "SELECT version FROM bankwatch_version", NULL) > VERSION)
        database_fail(writer, "it is from a newer release; upgrade Bankwatch");
    database_add_figure_columns(writer);
    bool is_done = database_end(writer, failure);
    link->is_patient = false;
    return is_done;
}

/* ALTER TABLE would wait for every reader, even where it has nothing to add. */
static void add_column(struct database *writer, const char *table, const char *name, int type)
{
    char sql[256];
    snprintf(sql, sizeof sql, "ALTER TABLE %s ADD COLUMN %s %s", table, name,
             type == SQL_REAL ? "DOUBLE PRECISION" : "BIGINT");
    if (!database_integer(writer,
                          "SELECT 1 FROM pg_attribute WHERE attrelid = ?1::regclass"
                          " AND attname = ?2::name",
                          VALUES(table, name)) &&
        !writer->failed)
        link_script((struct link *)writer, sql);
}

static void tidy(struct database *writer, bool has_failed, reader_wait *wait, void *context)
{
    (void)writer, (void)has_failed, (void)wait, (void)context; /* that is the server's job */
}

static struct database_sizes sizes(struct database *reader)
{
    struct link *link = (struct link *)reader;
    if (time_monotonic_ns() < link->sizes_due_ns)
        return link->sizes;
    struct rows *row = database_row(reader, "SELECT * FROM bankwatch_sizes", NULL);
    link->sizes_due_ns = row ? time_monotonic_ns() + SIZES_LAST_NS : 0;
    return link->sizes =
               (struct database_sizes){.file_bytes = row ? column_count(row, 0) : NOT_MEASURED,
                                       .used_bytes = row ? column_count(row, 1) : NOT_MEASURED,
                                       .log_bytes = NOT_MEASURED,
                                       .room_bytes = NOT_MEASURED,
                                       .disk_bytes = NOT_MEASURED};
}

const struct engine_kind postgresql_kind = {
    .is_shared = true,
    .open = open_server,
    .close = close_server,
    .connect = connect_to,
    .disconnect = disconnect,
    .migrate = migrate,
    .add_column = add_column,
    .claim_lead = claim_lead,
    .tidy = tidy,
    .sizes = sizes,
    .begin = begin,
    .end = end,
    .run = postgresql_run,
    .next = postgresql_next,
    .end_rows = postgresql_end_rows,
    .integer = postgresql_column_integer,
    .real = postgresql_column_real,
    .text = postgresql_column_text,
    .bytes = postgresql_column_bytes,
};
