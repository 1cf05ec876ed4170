#include "postgresql_values.h"

#include <endian.h>
#include <math.h>
#include <string.h>

#include "text.h"

/* From the catalog pg_type, where they never change. */
enum {
    BYTEA = 17,
    BIGINT = 20,
    TEXT = 25,
    DOUBLE = 701,
    BYTEA_ARRAY = 1001,
    TEXT_ARRAY = 1009,
    BIGINT_ARRAY = 1016,
    DOUBLE_ARRAY = 1022,
    NUMERIC = 1700,
};

#define ARRAY_COUNT_AT 12 /* in an array's header */
#define NUMERIC_NEGATIVE 0x4000

Oid postgresql_type_of(const struct sql_value *value, bool is_array)
{
    static const Oid types[][2] = {[SQL_INTEGER] = {BIGINT, BIGINT_ARRAY},
                                   [SQL_NO_INTEGER] = {BIGINT, BIGINT_ARRAY},
                                   [SQL_REAL] = {DOUBLE, DOUBLE_ARRAY},
                                   [SQL_TEXT] = {TEXT, TEXT_ARRAY},
                                   [SQL_BYTES] = {BYTEA, BYTEA_ARRAY}};
    return types[value->type][is_array];
}

/* The server refuses bad UTF-8, which a query's parameter or a message that was cut may have. */
static void put_text(struct buffer *bytes, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        size_t good = 0;
        for (size_t more = 1; good < left && more > 0; good += more)
            more = text[good] & 0x80 ? text_character_bytes(text + good, left - good) : 1;
        buffer_append(bytes, text, good);
        if (good == left)
            return;
        buffer_append_text(bytes, "\xef\xbf\xbd");
        text += good + 1;
        left -= good + 1;
    }
}

int postgresql_put_value(struct buffer *bytes, const struct sql_value *value)
{
    size_t start = bytes->length;
    if (value->type == SQL_INTEGER || (value->type == SQL_REAL && !isnan(value->real))) {
        uint64_t word = htobe64((uint64_t)value->integer); /* a real's bits too */
        buffer_append(bytes, &word, sizeof word);
    } else if (value->type == SQL_TEXT && value->text) {
        put_text(bytes, value->text);
    } else if (value->type == SQL_BYTES && value->bytes.at) {
        buffer_append(bytes, value->bytes.at, value->bytes.left);
    } else {
        return -1;
    }
    return (int)(bytes->length - start);
}

static void set_word(struct buffer *bytes, size_t at, int number)
{
    uint32_t word = htobe32((uint32_t)number);
    if (!bytes->failed)
        memcpy(bytes->data + at, &word, sizeof word);
}

void postgresql_put_element(struct buffer *bytes, int count, const struct sql_value *value)
{
    if (count == 0) {
        /* One dimension, which may hold NULL; the type; the count; the first index. */
        const uint32_t header[] = {htobe32(1), htobe32(1),
                                   htobe32(postgresql_type_of(value, false)), 0, htobe32(1)};
        buffer_clear(bytes);
        buffer_append(bytes, header, sizeof header);
    }
    size_t length_at = bytes->length;
    buffer_append(bytes, &(uint32_t){0}, sizeof(uint32_t));
    set_word(bytes, length_at, postgresql_put_value(bytes, value));
    set_word(bytes, ARRAY_COUNT_AT, count + 1);
}

static int64_t read_signed(const char *bytes, int length)
{
    uint64_t number = length > 0 && (bytes[0] & 0x80) ? UINT64_MAX : 0;
    for (int i = 0; i < length; i++)
        number = number << 8 | (unsigned char)bytes[i];
    return (int64_t)number;
}

/* Words of 16 bits: the count of digits, the first one's power, the sign, the scale, and then the
 * digits, in base 10,000. A long double holds every 64-bit integer. */
static long double read_numeric(const char *bytes)
{
    int64_t count = read_signed(bytes, 2), power = read_signed(bytes + 2, 2) - count + 1;
    long double number = 0;
    for (int64_t i = 0; i < count; i++)
        number = number * 10000 + (long double)read_signed(bytes + 8 + 2 * i, 2);
    for (; power != 0; power += power < 0 ? 1 : -1)
        number = power < 0 ? number / 10000 : number * 10000;
    return read_signed(bytes + 4, 2) == NUMERIC_NEGATIVE ? -number : number;
}

static long double read_number(const PGresult *result, int row, int column)
{
    const char *bytes = PQgetvalue(result, row, column);
    Oid type = PQftype(result, column);
    if (type == NUMERIC)
        return read_numeric(bytes);
    struct sql_value word = sql_integer(read_signed(bytes, PQgetlength(result, row, column)));
    return type == DOUBLE ? (long double)word.real : (long double)word.integer;
}

int64_t postgresql_integer(const PGresult *result, int row, int column)
{
    long double number = read_number(result, row, column);
    return number < INT64_MAX ? number > INT64_MIN ? (int64_t)number : INT64_MIN : INT64_MAX;
}

double postgresql_real(const PGresult *result, int row, int column)
{
    return (double)read_number(result, row, column);
}
