#include "sqlite_functions.h"

#include <stdint.h>
#include <string.h>

#include "buffer.h"

/* Zero-initialised is NULL. */
struct sum {
    int type;
    int64_t integer;
    double real;
};

static void add_value(struct sum *sum, sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return;
    sum->type = type;
    if (type != SQLITE_INTEGER)
        sum->real += sqlite3_value_double(value);
    else if (__builtin_add_overflow(sum->integer, sqlite3_value_int64(value), &sum->integer))
        sum->integer = INT64_MAX;
}

static void give_sum(sqlite3_context *call, const struct sum *sum)
{
    if (sum && sum->type == SQLITE_INTEGER)
        sqlite3_result_int64(call, sum->integer);
    else if (sum && sum->type)
        sqlite3_result_double(call, sum->real);
}

static void add_figure(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    struct sum sum = {0};
    for (int i = 0; i < count; i++)
        add_value(&sum, arguments[i]);
    give_sum(call, &sum);
}

static void sum_step(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    struct sum *sum = sqlite3_aggregate_context(call, sizeof *sum);
    if (sum)
        add_value(sum, arguments[0]);
    else
        sqlite3_result_error_nomem(call);
}

static void sum_final(sqlite3_context *call)
{
    give_sum(call, sqlite3_aggregate_context(call, 0));
}

/* Of two integers or two reals. */
static void give_extreme(sqlite3_context *call, sqlite3_value **both, bool wants_greater)
{
    int first = sqlite3_value_type(both[0]), second = sqlite3_value_type(both[1]);
    bool is_greater = first == SQLITE_INTEGER
                          ? sqlite3_value_int64(both[1]) > sqlite3_value_int64(both[0])
                          : sqlite3_value_double(both[1]) > sqlite3_value_double(both[0]);
    sqlite3_result_value(
        call, both[first == SQLITE_NULL || (second != SQLITE_NULL && is_greater == wants_greater)]);
}

static void greatest(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    give_extreme(call, arguments, true);
}

static void least(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    give_extreme(call, arguments, false);
}

static void holds_text(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    const char *part = (const char *)sqlite3_value_text(arguments[1]);
    if (text && part)
        sqlite3_result_int(call, strcasestr(text, part) != NULL);
    else
        sqlite3_result_error_nomem(call);
}

int sqlite_add_functions(sqlite3 *connection)
{
    static const struct {
        const char *name;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } pairs[] = {{"add_figure", add_figure},
                 {"greatest", greatest},
                 {"least", least},
                 {"holds_text", holds_text}};
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    int result = sqlite3_create_function(connection, "sum_figure", 1, flags, NULL, NULL, sum_step,
                                         sum_final);
    for (size_t i = 0; i < COUNT_OF(pairs) && result == SQLITE_OK; i++)
        result = sqlite3_create_function(connection, pairs[i].name, 2, flags, NULL, pairs[i].call,
                                         NULL, NULL);
    return result;
}
