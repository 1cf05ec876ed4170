#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "batch.h"
#include "ncu_number.h"
#include "unit.h"

/* As the only number of a file with semicolons. */
static bool read_alone(const char *text, const char *unit, enum ncu_quantity quantity,
                       int64_t *value, struct failure *failure)
{
    struct ncu_notation notation = {ncu_number_mark(text, unit, quantity, ';'), ';'};
    return ncu_number_read(text, unit, quantity, notation, value, failure);
}

static void spellings_and_units_give_their_value(void **state)
{
    (void)state;
    static const struct {
        const char *text, *unit;
        enum ncu_quantity quantity;
        int64_t value;
    } cases[] = {
        {"1,08,170", "", NCU_COUNT, 108170},
        {"105,600", "", NCU_COUNT, 105600},
        {"105.600", "", NCU_COUNT, 105600},
        {"1\u2019234\u2019567.00", "", NCU_COUNT, 1234567},
        {"1\xa0"
         "234,00",
         "byte", NCU_COUNT, 1234},
        {"6011.000000", "cycle", NCU_COUNT, 6011},
        {"17480663 {21}", "sectors", NCU_COUNT, 17480663},
        {"3 (1; 2)", "", NCU_COUNT, 3},
        {"4.224000", "Kbyte/block", NCU_COUNT, 4224},
        {"1,07", "Gbyte", NCU_COUNT, 1070000000},
        {"1.056e5", "", NCU_COUNT, 105600},
        {"1.056E+05", "", NCU_COUNT, 105600},
        {"9,223,372,036,854,775,807", "", NCU_COUNT, INT64_MAX},
        {"(!) n/a", "", NCU_COUNT, NOT_MEASURED},
        {"2,720.00", "nsecond", NCU_NANOSECONDS, 2720},
        {"2720.5", "ns", NCU_NANOSECONDS, 2721},
        {"741,86", "\u00b5s", NCU_NANOSECONDS, 741860},
        {"741.86 usecond", "", NCU_NANOSECONDS, 741860},
        {"0,125", "msecond", NCU_NANOSECONDS, 125000},
        {"1.5", "second", NCU_NANOSECONDS, 1500000000},
        {"1.59", "Ghz", NCU_HERTZ, 1590000000},
        {"1.41", "cycle/nsecond", NCU_HERTZ, 1410000000},
        {"765.25", "cycle/usecond", NCU_HERTZ, 765250000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value;
        struct failure failure;
        if (!read_alone(cases[i].text, cases[i].unit, cases[i].quantity, &value, &failure))
            fail_msg("%s %s", cases[i].text, failure.message);
        assert_int_equal(value, cases[i].value);
    }
}

static void what_is_doubtful_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const struct {
        const char *text, *unit;
        enum ncu_quantity quantity;
        const char *words;
    } cases[] = {
        {"3,072", "us", NCU_NANOSECONDS, "two ways"},
        {"12.000", "", NCU_COUNT, "two ways"},
        {"105,6", "", NCU_COUNT, "not a whole number"},
        {"1.23457E+11", "", NCU_COUNT, "lost digits"},
        {"3.27E+06", "", NCU_COUNT, "lost digits"},
        {"9223372036854775808", "", NCU_COUNT, "past the limit"},
        {"3072", "", NCU_NANOSECONDS, "no unit"},
        {"28.85", "%", NCU_COUNT, "unknown unit"},
        {"5", "byte/second", NCU_COUNT, "unknown unit"},
        {"-5", "", NCU_COUNT, "not a number"},
        {"1,2,3", "", NCU_COUNT, "not a number"},
        {"12 34", "", NCU_COUNT, "not a number"},
        {"#VALUE!", "", NCU_COUNT, "not a number"},
        {"inf", "", NCU_COUNT, "not a number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value;
        struct failure failure = {""};
        if (read_alone(cases[i].text, cases[i].unit, cases[i].quantity, &value, &failure) ||
            !strstr(failure.message, cases[i].words))
            fail_msg("%s: \"%s\"", cases[i].text, failure.message);
    }
}

static void any_count_keeps_its_digits_in_any_locale(void **state)
{
    (void)state;
    static const struct {
        const char *group;
        char decimal_mark;
        size_t later_group_digits;
    } locales[] = {{",", '.', 3}, {".", ',', 3}, {" ", ',', 3},
                   {"'", '.', 3}, {",", '.', 2}, {"", ',', 3}};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        size_t locale = random_below(&seed, COUNT_OF(locales));
        int64_t count = (int64_t)(random_below(&seed, INT64_MAX) >> random_below(&seed, 63)), value;
        char digits[24], mark = locales[locale].decimal_mark;
        size_t length = (size_t)snprintf(digits, sizeof digits, "%" PRId64, count);
        struct buffer text = {0};
        for (size_t left = length; left > 0; left--) {
            bool starts_group =
                left < length && left >= 3 && (left - 3) % locales[locale].later_group_digits == 0;
            buffer_format(&text, "%s%c", starts_group ? locales[locale].group : "",
                          digits[length - left]);
        }
        if (round % 2)
            buffer_format(&text, "%c%.*s", mark, 1 + (int)random_below(&seed, 6), "000000");

        struct failure failure;
        char shown = ncu_number_mark(text.data, "", NCU_COUNT, ';');
        assert_true(!shown || shown == mark);
        assert_true(ncu_number_read(text.data, "", NCU_COUNT, (struct ncu_notation){mark, ';'},
                                    &value, &failure));
        assert_int_equal(value, count);
        buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_and_units_give_their_value),
        cmocka_unit_test(what_is_doubtful_is_refused_with_its_cause),
        cmocka_unit_test(any_count_keeps_its_digits_in_any_locale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
