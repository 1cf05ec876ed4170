#include <stdlib.h>
#include <string.h>
#include <zlib.h>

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

/* In the order of the recording's columns. */
static const struct kind {
    enum batch_access access;
    uint32_t bytes;
    enum bank_form form;
    int most_wrong; /* of the 900, where the model is known to miss irregular patterns */
} kinds[] = {
    {ACCESS_LOAD, 1, FORM_PLAIN, 0},          {ACCESS_LOAD, 2, FORM_PLAIN, 0},
    {ACCESS_LOAD, 4, FORM_PLAIN, 0},          {ACCESS_LOAD, 8, FORM_PLAIN, 0},
    {ACCESS_LOAD, 16, FORM_PLAIN, 11},        {ACCESS_STORE, 1, FORM_PLAIN, 0},
    {ACCESS_STORE, 2, FORM_PLAIN, 0},         {ACCESS_STORE, 4, FORM_PLAIN, 0},
    {ACCESS_STORE, 8, FORM_PLAIN, 0},         {ACCESS_STORE, 16, FORM_PLAIN, 0},
    {ACCESS_ATOMIC, 4, FORM_PLAIN, 0},        {ACCESS_ATOMIC, 4, FORM_COUNTING, 0},
    {ACCESS_ATOMIC, 4, FORM_TWO_OPERANDS, 0}, {ACCESS_ATOMIC, 8, FORM_PLAIN, 0},
    {ACCESS_COPY, 4, FORM_PLAIN, 0},          {ACCESS_COPY, 8, FORM_PLAIN, 0},
    {ACCESS_COPY, 16, FORM_PLAIN, 0},         {ACCESS_COPY, 16, FORM_PAST_CACHE, 10},
};

/* No program copies two things to one place. */
static bool has_two_lanes_in_one_place(const struct bank_request *request)
{
    FOR_EACH_LANE (lane, request->lanes)
        FOR_EACH_LANE (other, request->lanes & ((1U << lane) - 1))
            if (request->addresses[lane] == request->addresses[other])
                return true;
    return false;
}

static void it_gives_what_a_gpu_counted_for_random_patterns(void **state)
{
    (void)state;
    int wrong[COUNT_OF(kinds)] = {0}, patterns = 0;
    gzFile file = gzopen(TEST_DATA "/addresses/requests.txt.gz", "r");
    assert_non_null(file);
    for (char line[1024], *at; (at = gzgets(file, line, sizeof line)); patterns++) {
        long indices[WARP_LANES];
        for (int lane = 0; lane < WARP_LANES; lane++)
            indices[lane] = strtol(at, &at, 10);
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            struct bank_request request = {kinds[i].access, kinds[i].bytes, .form = kinds[i].form};
            for (int lane = 0; lane < WARP_LANES; lane++) {
                request.lanes |= (uint32_t)(indices[lane] >= 0) << lane;
                request.addresses[lane] =
                    indices[lane] < 0 ? 0 : (uint32_t)indices[lane] * request.bytes;
            }
            wrong[i] += bank_cost_of(&request).wavefronts != strtol(at, &at, 10) &&
                        !(request.form == FORM_PAST_CACHE && has_two_lanes_in_one_place(&request));
        }
    }
    gzclose(file);
    assert_int_equal(patterns, 900);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_in_range(wrong[i], 0, kinds[i].most_wrong);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_conflict_by_what_their_stride_has_in_common_with_32),
        cmocka_unit_test(lanes_share_a_word_unless_they_change_it_atomically),
        cmocka_unit_test(wide_lanes_are_served_in_phases_and_like_pairs_of_loads_in_half_as_many),
        cmocka_unit_test(it_gives_what_a_gpu_counted_for_random_patterns),
        cmocka_unit_test(moving_a_request_changes_nothing_and_fewer_lanes_never_cost_a_store_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
