#include <sched.h>
#include <stdatomic.h>

#include "budget.h"
#include "buffer.h"
#include "times.h"
#include "unit.h"

#define LIMIT 10

static struct budget budget = BUDGET(LIMIT);
static atomic_size_t in_use, faults;

static void what_does_not_fit_is_refused_and_leaves_no_trace(void **state)
{
    (void)state;
    assert_true(budget_take(&budget, 6, 4));
    assert_false(budget_take(&budget, 1, 4));
    assert_false(budget_take(&budget, SIZE_MAX, 0));
    assert_false(budget_await(&budget, 5, MILLISECOND_NS));
    assert_false(budget_await_idle(&budget, 0));
    assert_true(budget_await(&budget, 4, 0));
    budget_give(&budget, LIMIT);
    assert_true(budget_await_idle(&budget, 0));
}

static void *claim_at_random(void *seed)
{
    for (int round = 0; round < 300; round++) {
        size_t amount = 1 + random_below(seed, LIMIT);
        bool is_patient = random_below(seed, 4) > 0;
        if (!budget_await(&budget, amount, is_patient ? HOUR_NS : 0)) {
            faults += is_patient;
            continue;
        }
        faults += atomic_fetch_add(&in_use, amount) + amount > LIMIT;
        sched_yield();
        in_use -= amount;
        budget_give(&budget, amount);
    }
    return NULL;
}

static void threads_never_hold_more_than_the_limit_and_none_starves(void **state)
{
    (void)state;
    pthread_t threads[6];
    uint64_t seeds[COUNT_OF(threads)];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        seeds[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, claim_at_random, &seeds[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(faults, 0);
    assert_true(budget_await_idle(&budget, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_does_not_fit_is_refused_and_leaves_no_trace),
        cmocka_unit_test(threads_never_hold_more_than_the_limit_and_none_starves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
