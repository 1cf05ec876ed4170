/* When windows open, and how finely they sample. */
#include "interval.h"
#include "schedule.h"
#include "unit.h"

#define NOW_NS (INT64_C(1798192000) * SECOND_NS)

/* Adds launches back to back, as in a graph. */
static void add_launches(struct trace *trace, size_t count, int64_t duration_ns, int64_t gap_ns)
{
    struct batch_kernel kernel = {.symbol = "kernel", .shared_bytes = 128};
    for (size_t i = 0; i < count; i++) {
        size_t before = trace->launch_count;
        int64_t start_ns = before > 0 ? trace->launches[before - 1].end_ns + gap_ns : NOW_NS;
        struct launch launch = {.start_ns = start_ns, .end_ns = start_ns + duration_ns};
        assert_true(trace_add(trace, launch, &kernel));
    }
}

static struct interval_history history_of(struct trace *trace)
{
    struct interval_history history = {0};
    interval_learn(&history, trace);
    trace_free(trace);
    return history;
}

static void the_interval_follows_the_launches(void **state)
{
    (void)state;
    const struct {
        int64_t duration_ns, gap_ns, interval_ns;
    } cases[] = {
        {3000, 200, 1000},
        {40000, 200, 4000},
        {300 * MILLISECOND_NS, 200, 256000},
        {3000, 50 * MILLISECOND_NS, 256000},
    };
    assert_int_equal(interval_choose(&(struct interval_history){0}), FINEST_INTERVAL_NS);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct trace trace = {0};
        add_launches(&trace, 100, cases[i].duration_ns, cases[i].gap_ns);
        struct interval_history history = history_of(&trace);
        assert_int_equal(interval_choose(&history), cases[i].interval_ns);
    }
}

static void short_launches_beside_a_long_one_get_every_third_window(void **state)
{
    (void)state;
    struct trace trace = {0};
    add_launches(&trace, 1, 300 * MILLISECOND_NS, 200);
    add_launches(&trace, 1000, 3000, 200);
    struct interval_history history = history_of(&trace);
    for (int window = 1; window <= 6; window++)
        assert_int_equal(interval_choose(&history), window % 3 == 0 ? 1000 : 256000);
}

static void long_launches_without_shared_memory_get_their_units_counted(void **state)
{
    (void)state;
    for (size_t short_ones = 0; short_ones <= 10; short_ones += 10) {
        struct trace trace = {0};
        assert_true(trace_add(&trace, (struct launch){.start_ns = NOW_NS, .end_ns = NOW_NS + 70000},
                              &(struct batch_kernel){.symbol = "copy"}));
        add_launches(&trace, short_ones, 3000, 200);
        struct interval_history history = history_of(&trace);
        for (int window = 1; window <= 3; window++)
            assert_int_equal(interval_choose(&history) >= UNITS_INTERVAL_NS,
                             !short_ones || window == 2);
    }
}

static void a_lone_launch_with_shared_memory_does_not_blur_the_others(void **state)
{
    (void)state;
    struct trace trace = {0};
    for (int64_t i = 0; i < 60; i++)
        assert_true(trace_add(
            &trace,
            (struct launch){.start_ns = NOW_NS + i * 80000, .end_ns = NOW_NS + (i + 1) * 80000},
            &(struct batch_kernel){.symbol = "k", .shared_bytes = i % 6 == 0}));
    struct interval_history history = history_of(&trace);
    for (int window = 1; window <= 3; window++)
        assert_int_equal(interval_choose(&history), 8000);
}

static void a_step_longer_than_the_window_doubles_it(void **state)
{
    (void)state;
    const struct {
        size_t launches;
        int64_t duration_ns, interval_ns;
    } cases[] = {{100, 40000, 4000}, {1000, 40000, 8000}, {10000, 3000, 1000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct trace trace = {0};
        struct batch_kernel once = {.symbol = "once a step", .shared_bytes = 128};
        assert_true(trace_add(
            &trace, (struct launch){.start_ns = NOW_NS, .end_ns = NOW_NS + MILLISECOND_NS}, &once));
        add_launches(&trace, cases[i].launches, cases[i].duration_ns, 200);
        struct interval_history history = history_of(&trace);
        assert_int_equal(interval_choose(&history), cases[i].interval_ns);
    }
}

static void a_window_far_too_coarse_lasts_as_long_as_a_right_one(void **state)
{
    (void)state;
    const struct {
        int64_t interval_ns;
        size_t launches, samples, fitting;
    } cases[] = {
        {1000, 100, 4000, 4000},
        {8000, 100, 4000, 4000},
        {16000, 100, 4000, WINDOW_SAMPLES / 4},
        {128000, 100, 4000, WINDOW_SAMPLES / 32},
        {128000, 100, 50, 50},
        {128000, 0, 4000, 4000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct trace trace = {0};
        struct samples samples = {.count = cases[i].samples, .interval_ns = cases[i].interval_ns};
        add_launches(&trace, cases[i].launches, 40000, 200);
        assert_int_equal(interval_fitting_samples(&samples, &trace), cases[i].fitting);
        trace_free(&trace);
    }
}

static void a_window_is_not_too_coarse_where_the_chip_has_no_finer_interval(void **state)
{
    (void)state;
    struct trace trace = {0};
    struct samples samples = {.count = 4000, .interval_ns = 16000, .finest_interval_ns = 16000};
    add_launches(&trace, 100, 3000, 200);
    assert_int_equal(interval_fitting_samples(&samples, &trace), 4000);
    trace_free(&trace);
}

static void ranks_that_start_apart_agree_on_the_instants(void **state)
{
    (void)state;
    uint64_t seed = 1;
    const int64_t gap_ns = SCHEDULE_DEFAULT_PERIOD_NS;
    int64_t instant_ns = schedule_next_ns("run-a", gap_ns, NOW_NS);
    for (int window = 0; window < 1000; window++) {
        int64_t next_ns = schedule_next_ns("run-a", gap_ns, instant_ns);
        int64_t later_ns = instant_ns + (int64_t)random_below(&seed, next_ns - instant_ns);
        assert_int_equal(schedule_next_ns("run-a", gap_ns, later_ns), next_ns);
        assert_int_not_equal(schedule_next_ns("run-b", gap_ns, later_ns), next_ns);
        assert_in_range(next_ns - instant_ns, gap_ns / 2, gap_ns * 3 / 2);
        instant_ns = next_ns;
    }
}

static void windows_do_not_fall_into_step_with_a_job(void **state)
{
    (void)state;
    int in_first_half = 0;
    int64_t instant_ns = NOW_NS;
    for (int window = 0; window < 2000; window++) {
        instant_ns = schedule_next_ns("run-a", SCHEDULE_DEFAULT_PERIOD_NS, instant_ns);
        in_first_half += instant_ns % SECOND_NS < SECOND_NS / 2;
    }
    assert_in_range(in_first_half, 900, 1100);
}

static void windows_come_often_at_first_and_then_once_a_period(void **state)
{
    (void)state;
    struct schedule schedule = {.period_ns = SCHEDULE_DEFAULT_PERIOD_NS};
    for (int64_t time_ns = 0; time_ns < MINUTE_NS; schedule.windows++)
        time_ns += schedule_gap_ns(&schedule);
    assert_int_equal(schedule.windows, 14);
    assert_int_equal(schedule_gap_ns(&schedule), SCHEDULE_DEFAULT_PERIOD_NS);
    schedule.windows = 4000000000;
    assert_int_equal(schedule_gap_ns(&schedule), SCHEDULE_DEFAULT_PERIOD_NS);
    schedule = (struct schedule){.period_ns = SCHEDULE_SHORTEST_PERIOD_NS};
    assert_int_equal(schedule_gap_ns(&schedule), SCHEDULE_SHORTEST_PERIOD_NS);
}

static void failures_and_idleness_lengthen_the_gap_within_bounds(void **state)
{
    (void)state;
    struct schedule schedule = {.period_ns = SCHEDULE_DEFAULT_PERIOD_NS, .failures = 1};
    assert_int_equal(schedule_gap_ns(&schedule), SECOND_NS / 2);
    schedule.failures = 3;
    assert_int_equal(schedule_gap_ns(&schedule), 2 * SECOND_NS);
    schedule.failures = 1000;
    assert_int_equal(schedule_gap_ns(&schedule), 8 * SECOND_NS);
    schedule = (struct schedule){.period_ns = SCHEDULE_DEFAULT_PERIOD_NS, .idle_ns = DAY_NS};
    assert_int_equal(schedule_gap_ns(&schedule), SCHEDULE_DEFAULT_PERIOD_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_follows_the_launches),
        cmocka_unit_test(short_launches_beside_a_long_one_get_every_third_window),
        cmocka_unit_test(long_launches_without_shared_memory_get_their_units_counted),
        cmocka_unit_test(a_lone_launch_with_shared_memory_does_not_blur_the_others),
        cmocka_unit_test(a_step_longer_than_the_window_doubles_it),
        cmocka_unit_test(a_window_far_too_coarse_lasts_as_long_as_a_right_one),
        cmocka_unit_test(a_window_is_not_too_coarse_where_the_chip_has_no_finer_interval),
        cmocka_unit_test(ranks_that_start_apart_agree_on_the_instants),
        cmocka_unit_test(windows_do_not_fall_into_step_with_a_job),
        cmocka_unit_test(windows_come_often_at_first_and_then_once_a_period),
        cmocka_unit_test(failures_and_idleness_lengthen_the_gap_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
