#include "buffer.h"
#include "times.h"
#include "unit.h"

#define NOON_NS (INT64_C(1798200000) * SECOND_NS) /* 2026-12-25T12:00:00Z */

static void any_time_reads_back_as_it_was_written(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 10000; round++) {
        const int64_t units[] = {1, MICROSECOND_NS, MILLISECOND_NS, SECOND_NS};
        int64_t unit = units[round % 4], read_ns;
        int64_t time_ns = (int64_t)random_below(&seed, INT64_MAX) / unit * unit;
        char text[TIME_TEXT_BYTES];
        time_format(time_ns, text);
        assert_true(time_parse_rfc3339(text, &read_ns));
        assert_int_equal(read_ns, time_ns);
    }
}

static void a_moment_may_be_typed_in_many_ways(void **state)
{
    (void)state;
    const char *noons[] = {"2026-12-25T12:00:00Z",
                           "2026-12-25t13:30:00.000+01:30",
                           "2026-12-25 12:00",
                           "2026-12-25T13:00 0100",
                           "1798200000",
                           "1798200000000",
                           "1.5d",
                           "36 h",
                           "1d12h",
                           "1 day 12 Hours ago",
                           "now-36h",
                           "-36H",
                           " 2160min\r",
                           "36\u00a0h",
                           "@1798200000",
                           "2026/12/25 12:00:00 UTC",
                           "2026-12-25 13:00:00 +0100",
                           "2026-12-25 13:00:00  0100",
                           "2026-12-25 7:00-05",
                           "2026-12-25T12:00:00,000+00:00\n"};
    int64_t time_ns;
    for (size_t i = 0; i < COUNT_OF(noons); i++) {
        assert_true(time_parse_moment(noons[i], NOON_NS + 36 * HOUR_NS, &time_ns));
        assert_int_equal(time_ns, NOON_NS);
    }
    assert_true(time_parse_duration("1y 1w", &time_ns));
    assert_int_equal(time_ns, 372 * DAY_NS);
    assert_true(time_parse_moment("2026-12-25", 0, &time_ns));
    assert_int_equal(time_ns, NOON_NS - 12 * HOUR_NS);
}

static void what_is_ambiguous_or_impossible_is_refused(void **state)
{
    (void)state;
    const char *texts[] = {"",
                           "01/02/2026",
                           "20261225",
                           "2026-02-30",
                           "2026-12-25T24:00",
                           "2026",
                           "7",
                           "202612251200",
                           "20261225120000",
                           "3M",
                           "1 month",
                           "30m1h",
                           "1h30",
                           "now+1h",
                           "now1h",
                           "2026-12-25 12:00 CET",
                           "2026-12-25 02:00 PM",
                           "1,5h",
                           "9999-01-01",
                           "1969-12-31",
                           "99999999999999999w",
                           "7dx"};
    int64_t time_ns;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(time_parse_moment(texts[i], NOON_NS, &time_ns));
    assert_false(time_parse_rfc3339("2026-12-25T12:00:00", &time_ns));
    assert_false(time_parse_rfc3339("2026/12/25 12:00:00 UTC", &time_ns));
    assert_false(time_parse_duration("30", &time_ns));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_time_reads_back_as_it_was_written),
        cmocka_unit_test(a_moment_may_be_typed_in_many_ways),
        cmocka_unit_test(what_is_ambiguous_or_impossible_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
