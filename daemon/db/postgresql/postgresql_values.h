/* Parameters and results in PostgreSQL's binary format. */
#ifndef BANKWATCH_POSTGRESQL_VALUES_H
#define BANKWATCH_POSTGRESQL_VALUES_H

#include <libpq-fe.h>

#include "sql_values.h"

/* The type of the value, or of an array of its like. */
Oid postgresql_type_of(const struct sql_value *value, bool is_array);

/* Appends the value, and returns its length. For NULL that is -1. */
int postgresql_put_value(struct buffer *bytes, const struct sql_value *value);

/* Appends the value to the array in `bytes`, which has `count` before it. */
void postgresql_put_element(struct buffer *bytes, int count, const struct sql_value *value);

/* Both read any kind of number, which must not be NULL. An integer stops at 2^63 - 1. */
int64_t postgresql_integer(const PGresult *result, int row, int column);
double postgresql_real(const PGresult *result, int row, int column);

#endif
