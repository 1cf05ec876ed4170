#include <limits.h>

#include "backoff.h"
#include "unit.h"

static void doubles_up_to_a_limit_and_spreads_out(void **state)
{
    (void)state;
    static const struct {
        unsigned failures;
        int64_t ceiling_seconds;
    } cases[] = {{1, 1}, {2, 2}, {3, 4}, {5, 16}, {6, 30}, {UINT_MAX, 30}};
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int64_t ceiling_ns = cases[i].ceiling_seconds * SECOND_NS, least = INT64_MAX, most = 0;
        for (int draw = 0; draw < 1000; draw++) {
            int64_t wait_ns =
                backoff_wait_ns(cases[i].failures, 0, random_below(&seed, UINT64_MAX));
            least = wait_ns < least ? wait_ns : least;
            most = wait_ns > most ? wait_ns : most;
        }
        assert_in_range(least, ceiling_ns / 2, ceiling_ns / 100 * 52);
        assert_in_range(most, ceiling_ns / 100 * 98, ceiling_ns);
    }
}

static void waits_as_long_as_the_server_requests_within_reason(void **state)
{
    (void)state;
    assert_in_range(backoff_wait_ns(1, MINUTE_NS, 12345), MINUTE_NS, MINUTE_NS + SECOND_NS);
    assert_in_range(backoff_wait_ns(1, DAY_NS, 12345), 5 * MINUTE_NS, 5 * MINUTE_NS + SECOND_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doubles_up_to_a_limit_and_spreads_out),
        cmocka_unit_test(waits_as_long_as_the_server_requests_within_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
