/* Each table is read in the order of its key until a page is in the way. Ever longer jumps then
 * find a key beyond that page, and the rows that were jumped over are read backwards from there. */
#include <string.h>

#include "database_files.h"
#include "sqlite_connection.h"

#define MAX_KEY_COLUMNS 16
#define TEXT_JUMP_BYTES 8 /* a jump changes one of a text's first few bytes */

struct key {
    sqlite3_value *values[MAX_KEY_COLUMNS]; /* owned; all NULL before the first row */
};

struct table {
    sqlite3 *source, *copy;
    const char *name;
    struct buffer key_names[MAX_KEY_COLUMNS];
    bool is_text[MAX_KEY_COLUMNS];
    int key_count;
    sqlite3_stmt *insert;
    struct key last; /* the highest that has been reached */
    int copy_error;
};

static void take_key(const struct table *table, struct key *key, sqlite3_stmt *row)
{
    for (int i = 0; i < table->key_count; i++) {
        sqlite3_value_free(key->values[i]);
        key->values[i] = row ? sqlite3_value_dup(sqlite3_column_value(row, i)) : NULL;
    }
}

static void append_key(struct buffer *sql, const struct table *table, int count, const char *each)
{
    for (int i = 0; i < count; i++)
        buffer_format(sql, "%s%s%s", i ? ", " : "", buffer_text(&table->key_names[i]), each);
}

/* Compares the key's first `count` columns with the parameters from `first` on. */
static void append_bound(struct buffer *sql, const struct table *table, int count,
                         const char *comparison, int first)
{
    buffer_append_text(sql, " AND (");
    append_key(sql, table, count, "");
    buffer_format(sql, ") %s (", comparison);
    for (int i = 0; i < count; i++)
        buffer_format(sql, "%s?%d", i ? ", " : "", first + i);
    buffer_append_text(sql, ")");
}

/* The rows' keys and then `more`, from `low` on by its first `low_count` columns, up to `high`. */
static sqlite3_stmt *select_rows(const struct table *table, const char *more, const struct key *low,
                                 int low_count, const struct key *high)
{
    struct buffer sql = {0};
    sqlite3_stmt *rows = NULL;
    bool has_high = high && high->values[0];
    buffer_append_text(&sql, "SELECT ");
    append_key(&sql, table, table->key_count, "");
    buffer_format(&sql, "%s FROM \"%s\" NOT INDEXED WHERE 1", more, table->name);
    if (low_count > 0)
        append_bound(&sql, table, low_count, high ? ">" : ">=", 1);
    if (has_high)
        append_bound(&sql, table, table->key_count, "<", MAX_KEY_COLUMNS + 1);
    buffer_append_text(&sql, " ORDER BY ");
    append_key(&sql, table, table->key_count, high ? " DESC" : "");
    sqlite3_prepare_v2(table->source, buffer_text(&sql), -1, &rows, NULL);
    for (int i = 0; rows && i < table->key_count; i++) {
        if (i < low_count && low->values[i])
            sqlite3_bind_value(rows, 1 + i, low->values[i]);
        if (has_high)
            sqlite3_bind_value(rows, MAX_KEY_COLUMNS + 1 + i, high->values[i]);
    }
    buffer_free(&sql);
    return rows;
}

/* Onwards from the last key or, with `high`, backwards to it. False if damage stopped it. */
static bool copy_rows(struct table *table, const struct key *high)
{
    int low_count = table->last.values[0] ? table->key_count : 0, result;
    sqlite3_stmt *rows = select_rows(table, ", *", &table->last, low_count, high);
    while ((result = sqlite3_step(rows)) == SQLITE_ROW && !table->copy_error) {
        for (int i = table->key_count; i < sqlite3_column_count(rows); i++)
            sqlite3_bind_value(table->insert, i - table->key_count + 1,
                               sqlite3_column_value(rows, i));
        sqlite3_step(table->insert);
        int error = sqlite3_reset(table->insert);
        table->copy_error = error == SQLITE_MISMATCH ? 0 : error;
        if (!high)
            take_key(table, &table->last, rows);
    }
    sqlite3_finalize(rows);
    return result == SQLITE_DONE;
}

/* True if the seek got past the damage. `found` is then the next key, unless the table has ended.
 */
static bool lands(const struct table *table, sqlite3_stmt *seek, struct key *found)
{
    int result = sqlite3_step(seek);
    if (result == SQLITE_ROW)
        take_key(table, found, seek);
    sqlite3_reset(seek);
    return result == SQLITE_ROW || result == SQLITE_DONE;
}

static bool jump_in_column(const struct table *table, int column, struct key *found)
{
    sqlite3_value *last = table->last.values[column];
    sqlite3_stmt *seek = select_rows(table, "", &table->last, column + 1, NULL);
    bool has_landed = false;
    int64_t from = last ? sqlite3_value_int64(last) : -1, to;
    for (int bit = 0; !table->is_text[column] && !has_landed && bit < 63; bit++)
        has_landed = !__builtin_add_overflow(from, INT64_C(1) << bit, &to) &&
                     sqlite3_bind_int64(seek, column + 1, to) == SQLITE_OK &&
                     lands(table, seek, found);
    char text[TEXT_JUMP_BYTES] = "";
    const unsigned char *last_text = last ? sqlite3_value_text(last) : NULL;
    if (last_text)
        memcpy(text, last_text, strnlen((const char *)last_text, sizeof text - 1));
    for (int at = (int)strlen(text) - (strlen(text) == sizeof text - 1);
         table->is_text[column] && !has_landed && at >= 0; at--)
        while (!has_landed && text[at] >= 0 && text[at]++ < '~')
            has_landed = sqlite3_bind_text(seek, column + 1, text, at + 1, SQLITE_STATIC) == 0 &&
                         lands(table, seek, found);
    sqlite3_finalize(seek);
    return has_landed;
}

/* Whether all of it could be read. A damaged page may lead back, so the jumps are counted. */
static bool copy_table(struct table *table)
{
    int jumps = 0;
    for (bool goes_on = true; goes_on && !copy_rows(table, NULL) && !table->copy_error;) {
        struct key next = {0};
        int column = table->last.values[0] ? table->key_count - 1 : 0;
        while (column >= 0 && !jump_in_column(table, column, &next))
            column--;
        copy_rows(table, &next);
        take_key(table, &table->last, NULL);
        table->last = next;
        goes_on = ++jumps < 1000000 && next.values[0];
    }
    take_key(table, &table->last, NULL);
    return jumps == 0;
}

static bool salvage_table(struct database *file, struct table *table, bool has_rowid)
{
    struct buffer insert = {0};
    struct rows *columns = database_query(
        file, "SELECT name, type = 'TEXT', pk FROM pragma_table_info(?1) ORDER BY pk",
        VALUES(table->name));
    buffer_format(&insert, "INSERT OR IGNORE INTO \"%s\" VALUES (", table->name);
    for (int count = 0; rows_next(columns); count++) {
        buffer_append_text(&insert, count ? ", ?" : "?");
        if (has_rowid || !column_integer(columns, 2) || table->key_count == MAX_KEY_COLUMNS)
            continue;
        table->is_text[table->key_count] = column_integer(columns, 1);
        buffer_format(&table->key_names[table->key_count++], "\"%s\"", column_text(columns, 0));
    }
    buffer_append_text(&insert, ")");
    if (has_rowid)
        buffer_append_text(&table->key_names[table->key_count++], "rowid");
    table->copy_error =
        sqlite3_prepare_v2(table->copy, buffer_text(&insert), -1, &table->insert, NULL);
    bool is_whole = table->copy_error || copy_table(table);
    sqlite3_finalize(table->insert);
    buffer_free(&insert);
    for (int i = 0; i < table->key_count; i++)
        buffer_free(&table->key_names[i]);
    return is_whole;
}

/* Runs the statements that a query of the file gives. */
static int run_all(struct database *file, sqlite3 *copy, const char *query)
{
    int result = SQLITE_OK;
    for (struct rows *rows = database_query(file, query, NULL); !result && rows_next(rows);)
        result = sqlite3_exec(copy, column_text(rows, 0), NULL, NULL, NULL);
    return result;
}

/* The copy gets the file's own tables, whichever release made them. */
static int fill(struct database *file, sqlite3 *copy, struct buffer *lossy)
{
    int result = run_all(
        file, copy,
        "SELECT 'PRAGMA journal_mode = OFF; PRAGMA cache_size = -65536; BEGIN'"
        " UNION ALL SELECT 'PRAGMA application_id = ' || application_id FROM pragma_application_id"
        " UNION ALL SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version"
        " UNION ALL SELECT sql FROM sqlite_master WHERE type IN ('table', 'index') AND sql NOTNULL"
        " AND name NOT LIKE 'sqlite%'");
    struct rows *tables = database_query(
        file,
        "SELECT name, sql NOT LIKE '%WITHOUT ROWID' FROM sqlite_master WHERE type = 'table'"
        " AND name NOT LIKE 'sqlite_stat%' ORDER BY name <> 'sqlite_sequence'",
        NULL);
    while (result == SQLITE_OK && rows_next(tables)) {
        struct table table = {sqlite_handle(file), copy, .name = column_text(tables, 0)};
        if (!salvage_table(file, &table, column_integer(tables, 1)))
            buffer_format(lossy, "%s%s ", lossy->length ? "" : " ", table.name);
        result = table.copy_error;
    }
    return result ? result
                  : run_all(file, copy,
                            "SELECT sql FROM sqlite_master WHERE type IN ('view', 'trigger')"
                            " UNION ALL SELECT 'COMMIT'");
}

bool database_salvage_file(struct database *file, const char *path, struct buffer *lossy,
                           struct failure *failure)
{
    sqlite3 *copy;
    sqlite_script(file, "PRAGMA cell_size_check = ON");
    int result = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE, NULL);
    if (result == SQLITE_OK)
        result = fill(file, copy, lossy);
    sqlite3_close(copy);
    return database_end(file, failure) &&
           (result == SQLITE_OK ||
            FAIL(failure, "cannot write %s: %s", path, sqlite3_errstr(result)));
}
