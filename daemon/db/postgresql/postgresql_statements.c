#include "postgresql_statements.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "postgresql_values.h"
#include "text.h"

#define MAX_UNANSWERED 128
#define MAX_GATHERED_ROWS 1024
#define MAX_GATHERED_BYTES ((size_t)1024 * 1024)
#define FIRST_FETCH_ROWS 128
#define MAX_FETCH_ROWS 4096

struct prepared {
    struct rows base;
    char name[24];
    int64_t reconnect_count; /* of the connection that has it, if it has a name */
    PGresult *result;
    int row;
    int fetch_count; /* of rows, for its cursor's latest fetch; 0 while it has none */

    struct buffer *arrays; /* owned: for each parameter, its values in the gathered rows */
    int array_count, gathered_count;
};

/* A gathered statement gets an array for each parameter: its VALUES (?1, ?2) becomes
 * SELECT unnest($1), unnest($2). The built-in sum is many times quicker than one of ours, and
 * postgresql_integer gives it its limit. */
static void translate(struct buffer *translated, const char *sql, enum statement_use use)
{
    struct buffer expanded = {0};
    database_expand_sql(&expanded, sql);
    int depth = 0; /* of parentheses, within that VALUES */
    for (const char *at = buffer_text(&expanded); *at;) {
        if (use == USE_GATHERED && text_starts_with(at, "VALUES (")) {
            buffer_append_text(translated, "SELECT ");
            at += strlen("VALUES (");
            depth = 1;
        } else if (text_starts_with(at, "sum_figure(")) {
            buffer_append_text(translated, "sum");
            at += strlen("sum_figure");
        } else if (*at == '?') {
            char *end;
            buffer_format(translated, depth ? "unnest($%ld)" : "$%ld", strtol(at + 1, &end, 10));
            at = end;
        } else {
            bool is_last = depth == 1 && *at == ')';
            depth += depth ? (*at == '(') - (*at == ')') : 0;
            buffer_append(translated, at++, !is_last);
        }
    }
    buffer_append_text(translated, use == USE_ID ? " RETURNING id" : "");
    translated->failed |= expanded.failed;
    buffer_free(&expanded);
}

/* The types of its parameters are part of a statement, and so of its key. */
static struct prepared *prepare(struct link *link, const char *sql, const struct sql_value *values,
                                int count, enum statement_use use)
{
    Oid types[SQL_MAX_VALUES + 1];
    for (int i = 0; i < count; i++)
        types[i] = postgresql_type_of(&values[i], use == USE_GATHERED);
    types[count] = use;
    struct map_key key = {types, (size_t)(count + 1) * sizeof *types, sql};
    struct prepared *prepared = map_add(&link->statements, key, sizeof *prepared, NULL);
    if (!database_require_memory(&link->base, prepared))
        return NULL;
    if (prepared->name[0] && prepared->reconnect_count == link->base.reconnect_count)
        return prepared;

    struct buffer translated = {0};
    prepared->base.database = &link->base;
    prepared->reconnect_count = link->base.reconnect_count;
    snprintf(prepared->name, sizeof prepared->name, "s%" PRId64, ++link->prepared_count);
    if (use == USE_SOME_ROWS)
        buffer_format(&translated, "DECLARE c%s NO SCROLL CURSOR FOR ", prepared->name);
    translate(&translated, sql, use);
    if (database_require_memory(&link->base, !translated.failed))
        link_note_sent(
            link, PQsendPrepare(link->connection, prepared->name, translated.data, count, types));
    PQclear(link_await(link));
    buffer_free(&translated);
    if (link->base.failed)
        prepared->name[0] = '\0';
    return link->base.failed ? NULL : prepared;
}

static void send_bytes(struct link *link, const struct prepared *prepared, int count,
                       const char *const *starts, const int *lengths)
{
    int formats[SQL_MAX_VALUES];
    for (int i = 0; i < count; i++)
        formats[i] = 1; /* binary */
    if (link->unanswered >= MAX_UNANSWERED)
        PQclear(link_await(link));
    if (!link->base.failed)
        link_note_sent(link, PQsendQueryPrepared(link->connection, prepared->name, count, starts,
                                                 lengths, formats, 1));
}

static void send_values(struct link *link, const struct prepared *prepared,
                        const struct sql_value *values, int count)
{
    struct buffer bytes = {0};
    const char *starts[SQL_MAX_VALUES];
    int lengths[SQL_MAX_VALUES];
    for (int i = 0; i < count; i++)
        lengths[i] = postgresql_put_value(&bytes, &values[i]);
    const char *next = buffer_text(&bytes);
    for (int i = 0; i < count && database_require_memory(&link->base, !bytes.failed); i++) {
        starts[i] = lengths[i] < 0 ? NULL : next;
        next += lengths[i] < 0 ? 0 : lengths[i];
    }
    send_bytes(link, prepared, count, starts, lengths);
    buffer_free(&bytes);
}

static void send_gathered(struct link *link)
{
    struct prepared *prepared = link->gathering;
    const char *starts[SQL_MAX_VALUES];
    int lengths[SQL_MAX_VALUES];
    if (!prepared)
        return;
    for (int i = 0; i < prepared->array_count; i++) {
        database_require_memory(&link->base, !prepared->arrays[i].failed);
        starts[i] = prepared->arrays[i].data;
        lengths[i] = (int)prepared->arrays[i].length;
    }
    send_bytes(link, prepared, prepared->array_count, starts, lengths);
    for (int i = 0; i < prepared->array_count; i++)
        buffer_free(&prepared->arrays[i]);
    prepared->gathered_count = 0;
    link->gathering = NULL;
}

static void gather(struct link *link, struct prepared *prepared, const struct sql_value *values,
                   int count)
{
    size_t bytes = 0;
    if (!prepared->arrays)
        prepared->arrays = calloc(SQL_MAX_VALUES, sizeof *prepared->arrays);
    if (!database_require_memory(&link->base, prepared->arrays))
        return;
    for (int i = 0; i < count; i++) {
        postgresql_put_element(&prepared->arrays[i], prepared->gathered_count, &values[i]);
        bytes += prepared->arrays[i].length;
    }
    prepared->array_count = count;
    link->gathering = prepared;
    if (++prepared->gathered_count == MAX_GATHERED_ROWS || bytes > MAX_GATHERED_BYTES)
        send_gathered(link);
}

static void send_for_cursor(struct link *link, const struct prepared *prepared, const char *command)
{
    char sql[64];
    snprintf(sql, sizeof sql, "%s c%s", command, prepared->name);
    if (!link->base.failed)
        link_note_sent(link,
                       PQsendQueryParams(link->connection, sql, 0, NULL, NULL, NULL, NULL, 1));
}

static void take_result(struct link *link, struct prepared *prepared)
{
    PQclear(prepared->result);
    prepared->result = link_await(link);
    prepared->row = -1;
}

static void fetch(struct link *link, struct prepared *prepared, int count)
{
    char command[32];
    link_look_at_client(link);
    snprintf(command, sizeof command, "FETCH %d FROM", prepared->fetch_count = count);
    send_for_cursor(link, prepared, command);
}

struct rows *postgresql_run(struct database *database, const char *sql,
                            const struct sql_value *values, enum statement_use use, int64_t *number)
{
    struct link *link = (struct link *)database;
    struct sql_value expanded[SQL_MAX_VALUES];
    int count = database_expand_values(expanded, values);
    struct prepared *prepared = prepare(link, sql, expanded, count, use);
    if (link->gathering != prepared)
        send_gathered(link);
    if (!prepared)
        return NULL;
    link_look_at_client(link);
    if (prepared->fetch_count > 0)
        send_for_cursor(link, prepared, "CLOSE");
    if (use == USE_GATHERED)
        gather(link, prepared, expanded, count);
    else
        send_values(link, prepared, expanded, count);
    if (use == USE_GATHERED || use == USE_LATER)
        return NULL;
    if (use == USE_SOME_ROWS)
        fetch(link, prepared, FIRST_FETCH_ROWS);
    take_result(link, prepared); /* only now, as the values may have come from the last */
    if (!prepared->result)
        return NULL;
    if (use == USE_COUNT)
        *number = strtoll(PQcmdTuples(prepared->result), NULL, 10);
    if (use == USE_ID && PQntuples(prepared->result) > 0)
        *number = postgresql_integer(prepared->result, 0, 0);
    return &prepared->base;
}

bool postgresql_next(struct rows *rows)
{
    struct prepared *prepared = (struct prepared *)rows;
    int count = PQntuples(prepared->result);
    if (prepared->row + 1 == count && count > 0 && count == prepared->fetch_count) {
        fetch((struct link *)rows->database, prepared, count < MAX_FETCH_ROWS ? 2 * count : count);
        take_result((struct link *)rows->database, prepared);
    }
    return ++prepared->row < PQntuples(prepared->result);
}

void postgresql_end_rows(struct rows *rows)
{
    struct prepared *prepared = (struct prepared *)rows;
    PQclear(prepared->result);
    prepared->result = NULL;
}

void postgresql_end_statements(struct link *link)
{
    struct prepared *prepared;
    send_gathered(link);
    MAP_FOR_EACH (prepared, &link->statements) {
        postgresql_end_rows(&prepared->base);
        prepared->fetch_count = 0; /* its cursor ends with the transaction */
    }
}

void postgresql_forget_statements(struct link *link)
{
    struct prepared *prepared;
    MAP_FOR_EACH (prepared, &link->statements)
        free(prepared->arrays);
    map_free(&link->statements);
}

int64_t postgresql_column_integer(struct rows *row, int column, int64_t for_null)
{
    const struct prepared *at = (struct prepared *)row;
    return PQgetisnull(at->result, at->row, column)
               ? for_null
               : postgresql_integer(at->result, at->row, column);
}

double postgresql_column_real(struct rows *row, int column)
{
    const struct prepared *at = (struct prepared *)row;
    return PQgetisnull(at->result, at->row, column) ? NAN
                                                    : postgresql_real(at->result, at->row, column);
}

const char *postgresql_column_text(struct rows *row, int column)
{
    const struct prepared *at = (struct prepared *)row;
    return PQgetvalue(at->result, at->row, column);
}

struct unpacking postgresql_column_bytes(struct rows *row, int column)
{
    const struct prepared *at = (struct prepared *)row;
    size_t length = (size_t)PQgetlength(at->result, at->row, column);
    const char *bytes = length > 0 ? PQgetvalue(at->result, at->row, column) : NULL;
    return (struct unpacking){.at = (const unsigned char *)bytes, .left = length};
}
