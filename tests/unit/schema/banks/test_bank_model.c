#include "bank_model.h"
#include "unit.h"

/* Each `group` of lanes has one address, `stride` bytes after the group before. */
static struct bank_request strided(enum batch_access access, uint32_t bytes, uint32_t stride,
                                   uint32_t group)
{
    struct bank_request request = {access, bytes, .lanes = UINT32_MAX};
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        request.addresses[lane] = lane / group * stride;
    return request;
}

static void assert_cost(struct bank_request request, int wavefronts, int ideal)
{
    assert_int_equal(bank_cost_of(&request).wavefronts, wavefronts);
    assert_int_equal(bank_cost_of(&request).ideal, ideal);
    assert_int_equal(bank_conflicting_lanes(&request) != 0, wavefronts > ideal);
}

static void words_conflict_by_what_their_stride_has_in_common_with_32(void **state)
{
    (void)state;
    for (uint32_t stride = 1; stride <= 65; stride++)
        assert_cost(strided(ACCESS_LOAD, 4, 4 * stride, 1), 1 << __builtin_ctz(stride | 32), 1);
}

static void lanes_share_a_word_unless_they_change_it_atomically(void **state)
{
    (void)state;
    assert_cost(strided(ACCESS_LOAD, 1, 1, 1), 1, 1);
    assert_cost(strided(ACCESS_STORE, 4, 0, 1), 1, 1);
    assert_cost(strided(ACCESS_LOAD, 4, 1024, 16), 2, 1);
    assert_cost(strided(ACCESS_ATOMIC, 4, 0, 1), 32, 1);
    assert_cost(strided(ACCESS_ATOMIC, 4, 4, 1), 1, 1);
}

static void wide_lanes_are_served_in_phases_and_like_pairs_of_loads_in_half_as_many(void **state)
{
    (void)state;
    assert_cost(strided(ACCESS_LOAD, 8, 8, 1), 2, 2);
    assert_cost(strided(ACCESS_LOAD, 16, 16, 1), 4, 4);
    assert_cost(strided(ACCESS_LOAD, 16, 32, 1), 8, 4);
    assert_cost(strided(ACCESS_LOAD, 8, 8, 2), 1, 1);
    assert_cost(strided(ACCESS_LOAD, 16, 0, 1), 2, 2);
    assert_cost(strided(ACCESS_MATRIX, 16, 128, 1), 32, 4);
    assert_cost(strided(ACCESS_MATRIX, 16, 144, 1), 4, 4);
}

static void moving_a_request_changes_nothing_and_fewer_lanes_never_cost_a_store_more(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct bank_request request = {ACCESS_STORE, 1U << random_below(&seed, 5),
                                       .lanes = (uint32_t)random_below(&seed, UINT32_MAX)};
        FOR_EACH_LANE (lane, request.lanes)
            request.addresses[lane] = (uint32_t)random_below(&seed, 200) * request.bytes;
        struct bank_cost cost = bank_cost_of(&request);
        assert_in_range(cost.wavefronts, cost.ideal, __builtin_popcount(request.lanes));
        FOR_EACH_LANE (lane, request.lanes)
            request.addresses[lane] += 16 * (uint32_t)round;
        assert_cost(request, cost.wavefronts, cost.ideal);
        request.lanes &= request.lanes - 1;
        assert_in_range(bank_cost_of(&request).wavefronts, 0, cost.wavefronts);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_conflict_by_what_their_stride_has_in_common_with_32),
        cmocka_unit_test(lanes_share_a_word_unless_they_change_it_atomically),
        cmocka_unit_test(wide_lanes_are_served_in_phases_and_like_pairs_of_loads_in_half_as_many),
        cmocka_unit_test(moving_a_request_changes_nothing_and_fewer_lanes_never_cost_a_store_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
