/* The parameters of a statement. */
#ifndef BANKWATCH_SQL_VALUES_H
#define BANKWATCH_SQL_VALUES_H

#include "packing.h"

#define SQL_MAX_VALUES 160

/* What it points to must last until its statement has given its last row. */
struct sql_value {
    enum {
        SQL_END, /* of a list */
        SQL_INTEGER,
        SQL_NO_INTEGER, /* NULL, in the place of an integer */
        SQL_REAL,       /* NAN is NULL */
        SQL_TEXT,       /* NULL is NULL */
        SQL_BYTES,
        SQL_FIGURES, /* the parameters of {#}; only as the last of a list */
    } type;
    union {
        int64_t integer;
        double real;
        const char *text;
        struct unpacking bytes;
        const struct figures *figures;
    };
};

#define SQL_MAKER(member, c_type, sql_type)                                                        \
    static inline struct sql_value sql_##member(c_type member)                                     \
    {                                                                                              \
        return (struct sql_value){sql_type, .member = (member)};                                   \
    }
SQL_MAKER(integer, int64_t, SQL_INTEGER)
SQL_MAKER(real, double, SQL_REAL)
SQL_MAKER(text, const char *, SQL_TEXT)
SQL_MAKER(bytes, struct unpacking, SQL_BYTES)
SQL_MAKER(figures, const struct figures *, SQL_FIGURES)

/* A list of up to 18 parameters, each of the type that its expression has. */
/* clang-format off */
#define VALUES(...) ((const struct sql_value[]){SQL_EACH(__VA_ARGS__, \
    18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(__VA_ARGS__), {0}})
#define SQL_EACH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, count, ...) SQL_##count
#define SQL_1(value) _Generic((value), double: sql_real, char *: sql_text, const char *: sql_text, \
    struct unpacking: sql_bytes, struct figures *: sql_figures, \
    const struct figures *: sql_figures, default: sql_integer)(value)
#define SQL_2(value, ...) SQL_1(value), SQL_1(__VA_ARGS__)
#define SQL_3(value, ...) SQL_1(value), SQL_2(__VA_ARGS__)
#define SQL_4(value, ...) SQL_1(value), SQL_3(__VA_ARGS__)
#define SQL_5(value, ...) SQL_1(value), SQL_4(__VA_ARGS__)
#define SQL_6(value, ...) SQL_1(value), SQL_5(__VA_ARGS__)
#define SQL_7(value, ...) SQL_1(value), SQL_6(__VA_ARGS__)
#define SQL_8(value, ...) SQL_1(value), SQL_7(__VA_ARGS__)
#define SQL_9(value, ...) SQL_1(value), SQL_8(__VA_ARGS__)
#define SQL_10(value, ...) SQL_1(value), SQL_9(__VA_ARGS__)
#define SQL_11(value, ...) SQL_1(value), SQL_10(__VA_ARGS__)
#define SQL_12(value, ...) SQL_1(value), SQL_11(__VA_ARGS__)
#define SQL_13(value, ...) SQL_1(value), SQL_12(__VA_ARGS__)
#define SQL_14(value, ...) SQL_1(value), SQL_13(__VA_ARGS__)
#define SQL_15(value, ...) SQL_1(value), SQL_14(__VA_ARGS__)
#define SQL_16(value, ...) SQL_1(value), SQL_15(__VA_ARGS__)
#define SQL_17(value, ...) SQL_1(value), SQL_16(__VA_ARGS__)
#define SQL_18(value, ...) SQL_1(value), SQL_17(__VA_ARGS__)
/* clang-format on */

#endif
