#include "postgresql_link.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "times.h"

#define OLDEST_SERVER 140000        /* for idle_session_timeout */
#define SILENCE_NS (30 * SECOND_NS) /* after which the server counts as lost */
#define RETRY_NS (200 * MILLISECOND_NS)
#define POLL_MS 50

/* The statements are written for a planner that keeps the order of a CROSS JOIN and looks rows up
 * by an index. Told to do the same, PostgreSQL keeps good plans while a new database grows a
 * hundredfold. Only queries, which may join many rows, get hash joins. A reply promises that a
 * commit is on disk. */
#define SETTINGS                                                                                   \
    "SET jit = off; SET plan_cache_mode = force_generic_plan; SET join_collapse_limit = 1;"        \
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_mergejoin = off;"           \
    "SET enable_memoize = off; SET random_page_cost = 1.1; SET work_mem = '32MB';"                 \
    "SET max_parallel_workers_per_gather = 0; SET client_min_messages = error;"                    \
    "SET client_encoding = UTF8; SET client_connection_check_interval = '500ms';"                  \
    "SET statement_timeout = 0; SET lock_timeout = 0;"                                             \
    "SELECT set_config('synchronous_commit', 'on', false)"                                         \
    " WHERE current_setting('synchronous_commit') = 'off';"

/* The server ends the session of a writer that falls silent, and so frees its locks. */
#define WRITER_SETTINGS                                                                            \
    SETTINGS "SET enable_hashjoin = off; SET enable_material = off;"                               \
             "SET idle_session_timeout = '5s'; SET idle_in_transaction_session_timeout = '5s'"
#define READER_SETTINGS SETTINGS "SET idle_in_transaction_session_timeout = '1min'"

bool link_check_uri(const char *uri, struct failure *failure)
{
    const char *rest = strstr(uri, "://") + strlen("://"), *last_at = strrchr(rest, '@');
    if (last_at && rest + strcspn(rest, "@/?") != last_at)
        return FAIL(failure, "in its URI, write @, / and ? within a name or a password as %%40, "
                             "%%2F and %%3F");
    PQconninfoOption *options = PQconninfoParse(uri, NULL);
    PQconninfoFree(options);
    return options || FAIL(failure, "its URI is not like postgresql://USER@HOST:PORT/DATABASE, or "
                                    "has a parameter that libpq does not know");
}

/* libpq's messages run over several lines. */
static void fail_with(struct link *link, const char *message)
{
    struct failure line = {""};
    size_t length = 0;
    for (; *message && length + 2 < sizeof line.message; message++) {
        bool is_break = *message == '\n' || *message == '\t';
        if (!is_break)
            line.message[length++] = *message;
        else if (message[1] && message[1] != '\t')
            line.message[length++] = ' ';
    }
    database_fail(&link->base, line.message);
}

void link_drop(struct link *link)
{
    PQfinish(link->connection);
    link->connection = NULL;
    link->unanswered = 0;
    link->file_id = 0;
    link->base.leads = false;
    link->base.is_cut_off = true;
    link->base.reconnect_count++;
}

static void lose(struct link *link, const char *cause)
{
    fail_with(link, cause ? cause : PQerrorMessage(link->connection));
    link_drop(link);
}

void link_look_at_client(struct link *link)
{
    const struct give_up *give_up = &link->base.give_up;
    if (!give_up->is_due || time_monotonic_ns() < link->look_due_ns)
        return;
    link->look_due_ns = time_monotonic_ns() + MILLISECOND_NS;
    if (give_up->is_due(give_up->context))
        database_fail(&link->base, "interrupted");
}

/* False if the connection is lost. Dropping it is also how a query is given up. */
static bool await_result(struct link *link)
{
    const struct give_up *give_up = &link->base.give_up;
    for (int64_t silent_ns = 0; link->connection;) {
        int unsent = PQflush(link->connection);
        if (unsent >= 0 && !PQisBusy(link->connection))
            return true;
        struct pollfd socket = {PQsocket(link->connection), POLLIN | (unsent ? POLLOUT : 0), 0};
        int ready = unsent < 0 ? 1 : poll(&socket, 1, POLL_MS);
        silent_ns = ready ? 0 : silent_ns + POLL_MS * MILLISECOND_NS;
        if (unsent < 0 || (ready && !PQconsumeInput(link->connection)))
            lose(link, NULL);
        else if (!ready && give_up->is_due && give_up->is_due(give_up->context))
            lose(link, "interrupted");
        else if (silent_ns > SILENCE_NS && !link->is_patient && !give_up->is_due)
            lose(link, "PostgreSQL does not answer");
    }
    return false;
}

static void check(struct link *link, const PGresult *result)
{
    if (PQresultStatus(result) != PGRES_FATAL_ERROR)
        return;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    link->has_timed_out = state && strcmp(state, "55P03") == 0;
    if (state && (strcmp(state, "XX001") == 0 || strcmp(state, "XX002") == 0))
        engine_note_damage(link->base.engine, message);
    fail_with(link, message ? message : PQresultErrorMessage(result));
    if (PQstatus(link->connection) != CONNECTION_OK)
        link_drop(link);
}

PGresult *link_await(struct link *link)
{
    PGresult *last = NULL;
    if (link->connection && link->unanswered > 0 && !PQpipelineSync(link->connection))
        lose(link, NULL);
    while (link->unanswered > 0 && await_result(link)) {
        PGresult *result = PQgetResult(link->connection);
        if (result && PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
            link->unanswered = 0;
            PQclear(result);
        } else if (result) {
            check(link, result);
            PQclear(last);
            last = result;
        } else if (PQstatus(link->connection) != CONNECTION_OK) {
            lose(link, NULL);
        }
    }
    if (!link->base.failed)
        return last;
    PQclear(last);
    return NULL;
}

void link_note_sent(struct link *link, int is_sent)
{
    if (!is_sent)
        lose(link, NULL);
    else
        link->unanswered++;
}

int64_t link_script(struct link *link, const char *sql)
{
    int64_t value = 0;
    PQclear(link_await(link));
    if (link->connection &&
        !(PQexitPipelineMode(link->connection) && PQsendQuery(link->connection, sql)))
        lose(link, NULL);
    for (PGresult *result; await_result(link) && (result = PQgetResult(link->connection));) {
        check(link, result);
        if (PQntuples(result) > 0)
            value = strtoll(PQgetvalue(result, 0, 0), NULL, 10);
        PQclear(result);
    }
    if (link->connection && !PQenterPipelineMode(link->connection))
        lose(link, NULL);
    return value;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static void set_up(struct link *link)
{
    const char *encoding = PQparameterStatus(link->connection, "server_encoding");
    PQsetNoticeProcessor(link->connection, ignore_notice, NULL);
    if (PQserverVersion(link->connection) < OLDEST_SERVER)
        lose(link, "Bankwatch needs PostgreSQL 14 or later");
    else if (!encoding || (strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0))
        lose(link, "its encoding cannot hold every name; create it with ENCODING 'UTF8'");
    link_script(link, link->base.writes ? WRITER_SETTINGS : READER_SETTINGS);
    link->schema_id =
        link_script(link, "SELECT oid::int FROM pg_namespace WHERE nspname = current_schema()");
    if (link->schema_id == 0)
        database_fail(&link->base, "its search_path names no schema that this user may use");
}

bool link_connect(struct link *link)
{
    /* What the URI says goes before these. Of several hosts, libpq takes the primary. */
    static const char *const names[] = {"connect_timeout",
                                        "keepalives_idle",
                                        "keepalives_interval",
                                        "tcp_user_timeout",
                                        "target_session_attrs",
                                        "fallback_application_name",
                                        "dbname",
                                        NULL};
    const char *const values[] = {"3", "2", "1", "8000", "read-write", "bankwatch", link->uri};
    if (link->connection)
        return true;
    if (time_monotonic_ns() < link->retry_ns) {
        database_fail(&link->base, link->refusal.message);
        return false;
    }
    link->connection = PQconnectdbParams(names, values, true);
    if (PQstatus(link->connection) != CONNECTION_OK || PQsetnonblocking(link->connection, 1) != 0)
        lose(link, NULL);
    else
        set_up(link);
    if (!link->base.failed)
        return true;
    link_drop(link);
    link->refusal = link->base.failure;
    link->retry_ns = time_monotonic_ns() + RETRY_NS;
    return false;
}
