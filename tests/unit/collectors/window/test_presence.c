/* Whether CUPTI stays, what staying costs, and how often it may visit. */
#include "attach_cost.h"
#include "presence.h"
#include "unit.h"
#include "visit_budget.h"
#include "visit_cost.h"

#define START_NS HOUR_NS

static void it_never_leaves_past_an_obstacle(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 10000; round++) {
        struct presence_facts facts = {
            .setting = (enum presence_setting)random_below(&seed, 3),
            .obstacle = STAYS_UNKNOWN_DRIVER +
                        (unsigned)random_below(&seed, STAYS_NEVER_STILL - STAYS_UNKNOWN_DRIVER + 1),
            .cost_share = random_unit(&seed) / 100,
            .has_graphs = random_below(&seed, 2),
            .visits = (unsigned)random_below(&seed, 100),
            .has_given_up = random_below(&seed, 2),
        };
        assert_true(presence_is_attached(presence_choose(&facts)));
    }
}

static void it_stays_only_where_that_is_cheap_and_visits_only_so_often(void **state)
{
    (void)state;
    const struct {
        struct presence_facts facts;
        enum presence chosen;
    } cases[] = {
        {{.cost_share = 0.001}, STAYS_HIDDEN},
        {{.cost_share = 0.003}, VISITS_COSTLY},
        {{.has_graphs = true}, VISITS_GRAPHS},
        {{.has_graphs = true, .visits = PRESENCE_MOST_VISITS}, LEFT_VISITS_USED},
        {{.visits = PRESENCE_MOST_VISITS}, STAYS_HIDDEN},
        {{.has_given_up = true}, LEFT_UNMEASURABLE},
        {{.setting = PRESENCE_ALWAYS_STAY, .cost_share = 1}, STAYS_AS_SET},
        {{.setting = PRESENCE_ALWAYS_VISIT, .visits = 1000}, VISITS_AS_SET},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(presence_choose(&cases[i].facts), cases[i].chosen);
}

/* Of 100 steps of 100 kernels, each 100 microseconds long. */
static double cost_of(int64_t kernel_gap_ns, int64_t step_gap_ns, bool waits)
{
    struct trace trace = {0};
    struct attach_cost cost = {0};
    int64_t time_ns = START_NS, wait_ends_ns[100];
    for (size_t step = 0; step < COUNT_OF(wait_ends_ns); step++) {
        for (int i = 0; i < 100; i++, time_ns += 100000 + kernel_gap_ns)
            assert_true(trace_add(&trace,
                                  (struct launch){.start_ns = time_ns, .end_ns = time_ns + 100000},
                                  &(struct batch_kernel){.symbol = "k"}));
        wait_ends_ns[step] = time_ns;
        time_ns += step_gap_ns;
    }
    attach_cost_learn(&cost, &trace, 0, wait_ends_ns, waits ? COUNT_OF(wait_ends_ns) : 0);
    trace_free(&trace);
    return attach_cost_share(&cost);
}

static void only_launches_that_the_gpu_waits_for_cost_anything(void **state)
{
    (void)state;
    assert_near(cost_of(1000, 0, false), 0, 0);
    assert_near(cost_of(50000, 0, false), ATTACH_COST_NS_A_LAUNCH / 150000.0, 1e-4);
    /* A pause is charged for all the launches before it, unless the host had waited for those. */
    assert_near(cost_of(0, 1000000, false), 100 * ATTACH_COST_NS_A_LAUNCH / 11e6, 1e-3);
    assert_near(cost_of(0, 1000000, true), ATTACH_COST_NS_A_LAUNCH / 11e6, 1e-5);
}

/* The mean charge in ms, for visits of 300 ms with an estimate of 30. The job launches every 10 us,
 * but for `lost_ms` of each visit, give or take `noise_ms`. */
static double charge_ms(int lost_ms, int noise_ms, uint64_t launches_between)
{
    uint64_t seed = 3;
    struct visit_cost cost = {0};
    struct pace_reading now = {START_NS, 500};
    const int64_t estimate_ns = 30 * MILLISECOND_NS;
    assert_int_equal(visit_cost_ns(&cost, now, estimate_ns), estimate_ns);
    double sum_ns = 0;
    for (int visit = 0; visit < 1000; visit++) {
        int off_ms = (int)random_below(&seed, 2 * (uint64_t)noise_ms + 1) - noise_ms;
        now.time_ns += 2 * SECOND_NS;
        now.calls += launches_between;
        cost.at_return = now;
        now.time_ns += 300 * MILLISECOND_NS;
        now.calls += (uint64_t)(300 - lost_ms + off_ms) * 100;
        sum_ns += (double)visit_cost_ns(&cost, now, estimate_ns);
    }
    return sum_ns / 1000 / MILLISECOND_NS;
}

static void a_visit_is_charged_for_the_launches_that_it_kept_the_job_from(void **state)
{
    (void)state;
    assert_near(charge_ms(78, 0, 200000), 78, 1e-3);
    assert_near(charge_ms(60, 20, 200000), 60, 1);
    assert_near(charge_ms(30, 20, 200000), 30, 3);
    /* The job sped up, paused, or had been at rest. */
    assert_near(charge_ms(-100, 0, 200000), 30, 0);
    assert_near(charge_ms(300, 0, 200000), 30 * VISIT_COST_MOST_FACTOR, 0);
    assert_near(charge_ms(78, 0, 0), 30, 0);
}

static void visits_as_early_as_allowed_keep_within_the_budget_and_last_a_year(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < 1000; round++) {
        struct visit_budget budget = {0};
        int64_t most_ns = (int64_t)(1 + random_below(&seed, 290)) * MILLISECOND_NS;
        int64_t now_ns = START_NS, early_ns = 0;
        for (unsigned visits = 0; visits < PRESENCE_MOST_VISITS; visits++) {
            int64_t cost_ns = most_ns - (int64_t)random_below(&seed, (uint64_t)most_ns / 2);
            visit_budget_charge(&budget, visits, cost_ns, now_ns);
            int64_t gap_ns = visit_budget_next_ns(&budget) - now_ns;
            early_ns += now_ns - START_NS <= 20 * SECOND_NS ? cost_ns : 0;
            assert_true(now_ns - START_NS < MINUTE_NS || gap_ns >= 1000 * cost_ns);
            now_ns += gap_ns > 0 ? gap_ns : 0;
        }
        assert_true(early_ns <= 20 * SECOND_NS * 3 / 100);
        assert_true(now_ns - START_NS > 365 * DAY_NS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_never_leaves_past_an_obstacle),
        cmocka_unit_test(it_stays_only_where_that_is_cheap_and_visits_only_so_often),
        cmocka_unit_test(only_launches_that_the_gpu_waits_for_cost_anything),
        cmocka_unit_test(a_visit_is_charged_for_the_launches_that_it_kept_the_job_from),
        cmocka_unit_test(visits_as_early_as_allowed_keep_within_the_budget_and_last_a_year),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
