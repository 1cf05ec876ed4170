#include <stdlib.h>

#include "evidence.h"
#include "unit.h"

static void a_list_adds_up_equal_keys_in_whatever_order_they_come(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        struct evidence_list list = {0};
        double expected[200] = {0};
        for (uint64_t left = random_below(&seed, 1000); left > 0; left--) {
            struct evidence part = {.key = (int64_t)random_below(&seed, COUNT_OF(expected)) - 100};
            part.sums[EVIDENCE_WORK] = (double)left;
            expected[part.key + 100] += (double)left;
            assert_true(evidence_list_add(&list, &part));
            assert_in_range(list.count, 1, 3 * COUNT_OF(expected));
        }
        evidence_list_sort(&list);
        size_t at = 0;
        for (int64_t key = -100; key < 100; key++) {
            if (expected[key + 100] == 0)
                continue;
            assert_int_equal(list.items[at].key, key);
            assert_near(list.items[at++].sums[EVIDENCE_WORK], expected[key + 100], 0);
        }
        assert_int_equal(at, list.count);
        free(list.items);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_adds_up_equal_keys_in_whatever_order_they_come)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
