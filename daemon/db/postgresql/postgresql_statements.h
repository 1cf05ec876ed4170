/* Statements on PostgreSQL: each is prepared once for a connection. */
#ifndef BANKWATCH_POSTGRESQL_STATEMENTS_H
#define BANKWATCH_POSTGRESQL_STATEMENTS_H

#include "postgresql_link.h"

/* As in struct engine_kind. */
struct rows *postgresql_run(struct database *database, const char *sql,
                            const struct sql_value *values, enum statement_use use,
                            int64_t *number);
bool postgresql_next(struct rows *rows);
void postgresql_end_rows(struct rows *rows);
int64_t postgresql_column_integer(struct rows *row, int column, int64_t for_null);
double postgresql_column_real(struct rows *row, int column);
const char *postgresql_column_text(struct rows *row, int column);
struct unpacking postgresql_column_bytes(struct rows *row, int column);

/* Sends the rows that have been gathered, and frees every result. */
void postgresql_end_statements(struct link *link);
void postgresql_forget_statements(struct link *link);

#endif
