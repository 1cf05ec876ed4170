#include "arrivals.h"

#include <stdlib.h>

#define ARRIVALS_SWEPT_AT_ONCE 256

#define ARRIVAL_COLUMNS                                                                            \
    "workload_id, run_id, host_id, gpu_id, model_id, method, rank, time_ns, received_ns, driver,"  \
    " is_blocked, problem_code, problem_message, figures, breakdown, evidence, launches, "         \
    "clock_mhz"

void arrivals_add(struct database *writer, const struct arrival *arrival, enum urgency urgency)
{
    const struct catalog_source *source = &arrival->source;
    database_send(
        writer,
        "INSERT INTO arrivals (" ARRIVAL_COLUMNS ")"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18)",
        VALUES(source->workload_id, arrival->run_id, source->host_id, source->gpu_id,
               source->model_id, arrival->method, arrival->rank, arrival->time_ns,
               arrival->received_ns, arrival->driver, arrival->is_blocked, arrival->problem.code,
               arrival->problem.message, arrival->figures, arrival->kernel_lines, arrival->evidence,
               arrival->launches, arrival->clock_mhz));
    if (arrival->true_ns != 0)
        database_send(writer,
                      "UPDATE arrivals SET true_ns = ?1 WHERE id = (SELECT max(id) FROM arrivals)",
                      VALUES(arrival->true_ns));
    database_send(writer,
                  "INSERT INTO unfolded VALUES ((SELECT max(id) FROM arrivals), ?1, ?2, ?3, ?4)",
                  VALUES(source->workload_id, arrival->run_id, source->host_id, urgency));
}

struct rows *arrivals_select(struct database *writer, const int64_t *ids, size_t count)
{
    struct statement sql = {0};
    statement_add(&sql,
                  "SELECT " ARRIVAL_COLUMNS
                  ", true_ns, (SELECT id FROM drivers WHERE driver = a.driver) FROM ",
                  NULL);
    statement_add_ids(&sql, ids, count);
    statement_add(&sql,
                  " AS wanted CROSS JOIN arrivals AS a WHERE id = column1"
                  " AND (SELECT 1 FROM unfolded WHERE id = column1) = 1",
                  NULL);
    return statement_run(writer, &sql);
}

int arrivals_mark_folded(struct database *writer, const int64_t *ids, size_t count)
{
    struct statement sql = {0};
    statement_add(&sql, "DELETE FROM unfolded WHERE id IN ", NULL);
    statement_add_id_list(&sql, ids, count);
    int marked = database_require_memory(writer, !sql.sql.failed)
                     ? database_change(writer, sql.sql.data, sql.values)
                     : 0;
    buffer_free(&sql.sql);
    return marked;
}

bool arrivals_next(struct rows *row, struct arrival *arrival)
{
    if (!rows_next(row))
        return false;
    *arrival = (struct arrival){
        .source = {.workload_id = column_integer(row, 0),
                   .host_id = column_integer(row, 2),
                   .gpu_id = column_integer(row, 3),
                   .model_id = column_integer(row, 4)},
        .run_id = column_integer(row, 1),
        .method = column_integer(row, 5),
        .rank = column_integer(row, 6),
        .time_ns = column_integer(row, 7),
        .received_ns = column_integer(row, 8),
        .driver = column_text(row, 9),
        .is_blocked = column_integer(row, 10),
        .problem = {column_text(row, 11), column_text(row, 12)},
        .figures = column_bytes(row, 13),
        .kernel_lines = column_bytes(row, 14),
        .evidence = column_bytes(row, 15),
        .launches = column_bytes(row, 16),
        .clock_mhz = column_integer(row, 17),
        .true_ns = column_integer(row, 18),
        .driver_id = column_integer(row, 19),
    };
    return true;
}

void arrivals_list(struct database *writer, const char *condition, const char *text,
                   struct arrival_list *list)
{
    struct statement sql = {0};
    statement_add(&sql, "SELECT id FROM unfolded WHERE ", NULL);
    statement_add(&sql, condition, VALUES(text, text));
    statement_add(&sql, " ORDER BY workload_id, run_id, host_id, id", NULL);
    struct rows *rows = statement_run(writer, &sql);
    list->count = 0;
    while (
        rows_next(rows) &&
        database_require_memory(writer, ARRAY_RESERVE(list->ids, list->capacity, list->count + 1)))
        list->ids[list->count++] = column_integer(rows, 0);
}

bool arrivals_sweep(struct database *writer)
{
    return database_change(
        writer,
        "DELETE FROM arrivals WHERE id < least((SELECT min(id) FROM arrivals) + ?1,"
        " (SELECT min(id) FROM unfolded))",
        VALUES(ARRIVALS_SWEPT_AT_ONCE));
}
