/* The part of database.h that is the same for every engine. */
#include "database.h"

#include <stdlib.h>
#include <string.h>

#include "engine.h"

/* The columns of a struct figures: two counts of launches, its sums, and then its estimates. */
#define FIRST_SUM 2
#define FIRST_ESTIMATE (FIRST_SUM + SUM_COUNT)
#define FIGURE_COLUMNS (FIRST_ESTIMATE + ESTIMATE_COUNT)
_Static_assert(FIGURE_COLUMNS + 16 <= SQL_MAX_VALUES, "the figures leave no room for their key");

static const char *figure_name(int column)
{
    if (column < FIRST_SUM)
        return column == 0 ? "launches" : "measured_launches";
    return column < FIRST_ESTIMATE ? figure_sum_names[column - FIRST_SUM]
                                   : figure_estimate_names[column - FIRST_ESTIMATE];
}

void database_add_figure_columns(struct database *writer)
{
    static const char *const tables[] = {"rollups", "rollup_kernels", "gpu_hours"};
    for (const char *const *table = tables; table < tables + COUNT_OF(tables); table++) {
        /* Rankings read these alone, and an earlier column is quicker to reach. */
        writer->kind->add_column(writer, *table, figure_estimate_names[ESTIMATE_LOST], SQL_REAL);
        writer->kind->add_column(writer, *table, figure_estimate_names[ESTIMATE_HIDDEN], SQL_REAL);
        for (int column = 0; column < FIGURE_COLUMNS; column++)
            writer->kind->add_column(writer, *table, figure_name(column),
                                     column < FIRST_ESTIMATE ? SQL_INTEGER : SQL_REAL);
    }
}

struct figures column_figures(struct rows *row, int column)
{
    struct figures figures = {.launches = column_integer(row, column),
                              .measured_launches = column_integer(row, column + 1)};
    for (int sum = 0; sum < SUM_COUNT; sum++)
        figures.sums[sum] = column_count(row, column + FIRST_SUM + sum);
    for (int estimate = 0; estimate < ESTIMATE_COUNT; estimate++)
        figures.seconds[estimate] = column_real(row, column + FIRST_ESTIMATE + estimate);
    return figures;
}

int database_expand_values(struct sql_value expanded[SQL_MAX_VALUES],
                           const struct sql_value *values)
{
    int count = 0;
    for (; values && values->type != SQL_END && values->type != SQL_FIGURES; values++)
        expanded[count++] = *values;
    if (!values || values->type == SQL_END)
        return count;
    const struct figures *figures = values->figures;
    expanded[count++] = sql_integer(figures->launches);
    expanded[count++] = sql_integer(figures->measured_launches);
    for (int sum = 0; sum < SUM_COUNT; sum++)
        expanded[count++] = figures->sums[sum] == NOT_MEASURED
                                ? (struct sql_value){.type = SQL_NO_INTEGER}
                                : sql_integer(figures->sums[sum]);
    for (int estimate = 0; estimate < ESTIMATE_COUNT; estimate++)
        expanded[count++] = sql_real(figures->seconds[estimate]);
    return count;
}

static long highest_parameter(const char *sql)
{
    long highest = 0;
    while ((sql = strchr(sql, '?'))) {
        long number = strtol(++sql, NULL, 10);
        highest = number > highest ? number : highest;
    }
    return highest;
}

void database_expand_sql(struct buffer *expanded, const char *sql)
{
    long first_parameter = highest_parameter(sql) + 1;
    for (const char *open; (open = strchr(sql, '{')); sql = strchr(open, '}') + 1) {
        buffer_append(expanded, sql, (size_t)(open - sql));
        for (int column = 0; column < FIGURE_COLUMNS; column++) {
            buffer_append_text(expanded, column > 0 ? ", " : "");
            for (const char *letter = open + 1; *letter != '}'; letter++) {
                if (*letter == '@')
                    buffer_append_text(expanded, figure_name(column));
                else if (*letter == '#')
                    buffer_format(expanded, "?%ld", first_parameter + column);
                else
                    buffer_append(expanded, letter, 1);
            }
        }
    }
    buffer_append_text(expanded, sql);
}

struct rows *database_row(struct database *database, const char *sql,
                          const struct sql_value *values)
{
    struct rows *rows = database_query(database, sql, values);
    return rows_next(rows) ? rows : NULL;
}

int64_t database_integer(struct database *database, const char *sql, const struct sql_value *values)
{
    struct rows *row = database_row(database, sql, values);
    int64_t integer = row ? column_integer(row, 0) : 0;
    rows_end(row);
    return integer;
}

int64_t database_find_or_add(struct database *database, const char *select, const char *insert,
                             const struct sql_value *values)
{
    int64_t id = database_integer(database, select, values);
    return id != 0 ? id : database_insert(database, insert, values);
}

char *column_copy(struct database *database, struct rows *row, int column)
{
    const char *text = column_text(row, column);
    char *copy = text ? strdup(text) : NULL;
    database_require_memory(database, copy || !text);
    return copy;
}

const char *column_keep(struct database *database, struct map *texts, struct rows *row, int column)
{
    const char *text = column_text(row, column);
    void *entry = text ? map_add(texts, MAP_TEXT(text), 1, NULL) : NULL;
    return text && database_require_memory(database, entry) ? map_key_of(entry).text : NULL;
}

void statement_add(struct statement *statement, const char *sql, const struct sql_value *values)
{
    for (const char *mark; (mark = strchr(sql, '?')); sql = mark + 1) {
        statement->sql.failed |= statement->count == SQL_MAX_VALUES;
        if (statement->sql.failed)
            return;
        statement->values[statement->count++] = *values++;
        const char number[] = {(char)('0' + statement->count / 100),
                               (char)('0' + statement->count / 10 % 10),
                               (char)('0' + statement->count % 10)};
        buffer_append(&statement->sql, sql, (size_t)(mark + 1 - sql));
        buffer_append(&statement->sql, number, sizeof number);
    }
    buffer_append_text(&statement->sql, sql);
}

void statement_add_ids(struct statement *statement, const int64_t *ids, size_t count)
{
    for (size_t i = 0; i < STATEMENT_IDS; i++)
        statement_add(statement, i == 0 ? "(VALUES (?)" : ", (?)", VALUES(i < count ? ids[i] : -1));
    statement_add(statement, ")", NULL);
}

void statement_add_id_list(struct statement *statement, const int64_t *ids, size_t count)
{
    for (size_t i = 0; i < STATEMENT_IDS; i++)
        statement_add(statement, i == 0 ? "(?" : ", ?", VALUES(i < count ? ids[i] : -1));
    statement_add(statement, ")", NULL);
}

struct rows *statement_walk(struct database *database, struct statement *statement)
{
    struct rows *rows =
        database_require_memory(database, !statement->sql.failed) && !database->failed
            ? database->kind->run(database, buffer_text(&statement->sql), statement->values,
                                  USE_SOME_ROWS, NULL)
            : NULL;
    buffer_free(&statement->sql);
    return rows;
}

struct rows *statement_run(struct database *database, struct statement *statement)
{
    database_require_memory(database, !statement->sql.failed);
    struct rows *rows = database_query(database, buffer_text(&statement->sql), statement->values);
    buffer_free(&statement->sql);
    return rows;
}
