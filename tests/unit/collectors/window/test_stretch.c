/* Stretches of made-up timelines whose truth is known, and of one recorded training run. */
#include <stdio.h>

#include "recorded.h"
#include "stretch_plan.h"
#include "times.h"
#include "unit.h"

#define START_NS (1000 * SECOND_NS)

static void add_launch(struct trace *trace, int kernel, int64_t start_ns, int64_t duration_ns)
{
    char symbol[16];
    snprintf(symbol, sizeof symbol, "k%d", kernel);
    assert_true(trace_add(trace,
                          (struct launch){.start_ns = start_ns, .end_ns = start_ns + duration_ns},
                          &(struct batch_kernel){.symbol = symbol}));
}

/* Repeats a random step for 1.2 s. Returns its length. */
static int64_t add_steps(struct trace *trace, uint64_t seed, size_t launches, int64_t stall_ns)
{
    int64_t time_ns = START_NS - SECOND_NS / 10, step_ns = 0;
    while (time_ns < START_NS + 11 * SECOND_NS / 10) {
        uint64_t same = seed;
        step_ns = -time_ns;
        for (size_t i = 0; i < launches; i++) {
            int kernel = (int)random_below(&same, 40);
            add_launch(trace, kernel, time_ns, INT64_C(5000) * (kernel + 1));
            time_ns += INT64_C(5000) * (kernel + 1);
        }
        step_ns += time_ns += stall_ns;
    }
    return step_ns;
}

static struct stretch one_second_of(struct trace *trace)
{
    struct stretch stretch;
    trace_sort(trace);
    assert_true(stretch_make(&stretch, trace, START_NS, START_NS + SECOND_NS));
    int64_t total_ns = stretch.sums.idle_ns;
    for (size_t i = 0; i < stretch.sums.kernel_count; i++)
        total_ns += stretch.sums.kernels[i].busy_ns;
    assert_int_equal(total_ns, stretch.sums.span_ns);
    return stretch;
}

static void it_is_cut_to_whole_steps_wherever_it_begins(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 40; round++) {
        struct trace trace = {0};
        size_t launches = 200 + random_below(&seed, 1000);
        int64_t stall_ns = (int64_t)random_below(&seed, 30 * MILLISECOND_NS);
        int64_t step_ns = add_steps(&trace, seed, launches, stall_ns);
        struct stretch stretch = one_second_of(&trace);
        assert_true(stretch.sums.steps >= 4);
        assert_int_equal(stretch.launches, launches * (size_t)stretch.sums.steps);
        assert_int_equal(stretch.sums.span_ns, step_ns * stretch.sums.steps);
        assert_int_equal(stretch.sums.idle_ns, stall_ns * stretch.sums.steps);
        assert_near(stretch.sums.uncertainty, 0, 1e-9);
        stretch_free(&stretch);
        trace_free(&trace);
    }
}

static void a_part_of_a_long_step_is_uncertain(void **state)
{
    (void)state;
    struct trace trace = {0};
    for (int i = 0; i < 1000; i++)
        add_launch(&trace, i / 400 * 2 + i % 2, START_NS + i * MILLISECOND_NS, MILLISECOND_NS);
    struct stretch stretch = one_second_of(&trace);
    assert_int_equal(stretch.sums.steps, 0);
    assert_true(stretch.sums.uncertainty > 0.25);
    stretch_free(&stretch);
    trace_free(&trace);
}

static void kernels_that_overlap_share_the_time(void **state)
{
    (void)state;
    struct trace trace = {0};
    add_launch(&trace, 0, START_NS - 1, SECOND_NS / 2 + 1);
    add_launch(&trace, 1, START_NS + SECOND_NS / 4, SECOND_NS / 2);
    struct stretch stretch = one_second_of(&trace);
    assert_int_equal(stretch.sums.kernels[0].busy_ns, 3 * SECOND_NS / 8);
    assert_int_equal(stretch.sums.kernels[1].busy_ns, 3 * SECOND_NS / 8);
    assert_int_equal(stretch.sums.idle_ns, SECOND_NS / 4);
    stretch_free(&stretch);
    trace_free(&trace);
}

/* The host makes a step's calls in the first fifth of it. */
static struct pace pace_of_bursts(int64_t step_ns, size_t calls, int64_t phase_ns)
{
    struct pace_reading readings[200];
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        int64_t time_ns = phase_ns + (int64_t)i * 5 * MILLISECOND_NS;
        double steps = floor((double)time_ns / (double)step_ns) +
                       fmin(1, 5 * (double)(time_ns % step_ns) / (double)step_ns);
        readings[i] = (struct pace_reading){time_ns, (uint64_t)(steps * (double)calls)};
    }
    return pace_of(readings, COUNT_OF(readings));
}

static void idle_time_that_tracing_added_is_taken_out(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 2; round < 20; round++) {
        struct trace trace = {0};
        int64_t step_ns = add_steps(&trace, seed, 400, 5 * MILLISECOND_NS) - 3 * MILLISECOND_NS;
        struct stretch stretch = one_second_of(&trace);
        struct pace pace = pace_of_bursts(step_ns, 400, (int64_t)random_below(&seed, SECOND_NS));
        stretch_set_pace(&stretch, &pace);
        assert_near((double)stretch.sums.span_ns / (double)(stretch.sums.steps * step_ns), 1,
                    0.005);
        assert_true(stretch.sums.uncertainty < 0.02);
        stretch_free(&stretch);
        trace_free(&trace);
    }
}

static void the_pace_of_other_work_or_none_only_adds_doubt(void **state)
{
    (void)state;
    struct trace trace = {0};
    int64_t step_ns = add_steps(&trace, 5, 400, 5 * MILLISECOND_NS);
    const struct pace paces[] = {{0}, pace_of_bursts(step_ns, 100, 0)};
    for (size_t i = 0; i < COUNT_OF(paces); i++) {
        struct stretch stretch = one_second_of(&trace);
        stretch_set_pace(&stretch, &paces[i]);
        assert_int_equal(stretch.sums.span_ns, step_ns * stretch.sums.steps);
        assert_true(stretch.sums.uncertainty > 0.005);
        stretch_free(&stretch);
    }
    trace_free(&trace);
}

static void a_recorded_training_run_has_steps_of_814_launches(void **state)
{
    (void)state;
    struct recorded recorded;
    struct stretch stretch;
    assert_true(recorded_read(TEST_DATA "/windows/gpt2-stretch.txt.gz", 0, &recorded));
    for (int64_t later_ns = 0; later_ns < 50 * MILLISECOND_NS; later_ns += 7 * MILLISECOND_NS) {
        int64_t from_ns = recorded.trace.launches->start_ns + later_ns;
        assert_true(stretch_make(&stretch, &recorded.trace, from_ns, from_ns + SECOND_NS / 4));
        assert_in_range(stretch.sums.steps, 3, 4);
        assert_int_equal(stretch.launches, 814 * stretch.sums.steps);
        stretch_free(&stretch);
    }
    recorded_free(&recorded);
}

static void stretches_follow_the_warm_up_grow_rarer_and_cost_little(void **state)
{
    (void)state;
    struct stretch_plan plan = {0};
    int first_minute = 0, first_hour = 0;
    for (int64_t age_ns = 0; age_ns < HOUR_NS; age_ns += SECOND_NS) {
        int64_t length_ns = stretch_plan_length_ns(&plan, START_NS + age_ns, 0, 0);
        assert_true(length_ns == 0 || (length_ns == SECOND_NS && age_ns > 2 * SECOND_NS));
        assert_true(stretch_plan_length_ns(&plan, START_NS + age_ns, 0.5, 0) <= SECOND_NS / 4);
        stretch_plan_note_window(&plan, START_NS + age_ns, length_ns > 0);
        first_minute += length_ns > 0 && age_ns < MINUTE_NS;
        first_hour += length_ns > 0;
    }
    assert_in_range(first_minute, 4, 6);
    assert_in_range(first_hour, 30, 35);
}

static void long_steps_get_longer_stretches(void **state)
{
    (void)state;
    struct stretch_plan plan = {.first_window_ns = 1};
    struct stretch_kernel layers = {{.symbol = "forward"}, 50, SECOND_NS};
    struct stretch stretch = {.sums = {SECOND_NS, 0, 50, 0, &layers, 1}};
    stretch_plan_learn(&plan, &stretch);
    stretch_plan_learn(&plan, &stretch);
    assert_int_equal(stretch_plan_length_ns(&plan, START_NS, 0, 0), SECOND_NS);
    layers.kernel.symbol = "backward";
    stretch_plan_learn(&plan, &stretch);
    assert_int_equal(stretch_plan_length_ns(&plan, START_NS, 0, 0), 4 * SECOND_NS);
    stretch.sums.steps = 0;
    for (int i = 0; i < 5; i++)
        stretch_plan_learn(&plan, &stretch);
    assert_int_equal(stretch_plan_length_ns(&plan, START_NS, 0, 0), 16 * SECOND_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_cut_to_whole_steps_wherever_it_begins),
        cmocka_unit_test(a_part_of_a_long_step_is_uncertain),
        cmocka_unit_test(kernels_that_overlap_share_the_time),
        cmocka_unit_test(idle_time_that_tracing_added_is_taken_out),
        cmocka_unit_test(the_pace_of_other_work_or_none_only_adds_doubt),
        cmocka_unit_test(a_recorded_training_run_has_steps_of_814_launches),
        cmocka_unit_test(stretches_follow_the_warm_up_grow_rarer_and_cost_little),
        cmocka_unit_test(long_steps_get_longer_stretches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
