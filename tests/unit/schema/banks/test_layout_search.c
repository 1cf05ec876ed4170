#include "layout_search.h"
#include "unit.h"

#define REQUESTS 6
#define MOST_BYTES (WARP_LANES * 64 * 16)

/* No two pieces land on each other, and each stays aligned and within the array as it has grown. */
static void assert_keeps_the_data(const struct batch_layout *layout,
                                  const struct shared_array *array)
{
    bool is_taken[3 * MOST_BYTES] = {false};
    for (uint32_t offset = 0; offset < array->bytes; offset += array->widest) {
        struct bank_request piece = {ACCESS_LOAD, array->widest, 1,
                                     .addresses = {array->start + offset}};
        uint32_t moved = layout_move(layout, array, &piece).addresses[0] - array->start;
        assert_int_equal(moved % array->widest, 0);
        assert_in_range(moved + array->widest, 0, array->bytes + layout_added_bytes(layout, array));
        assert_false(is_taken[moved]);
        is_taken[moved] = true;
    }
}

static void a_tile_of_any_width_gets_layouts_that_keep_its_data_and_are_no_worse(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        uint32_t bytes = 4U << random_below(&seed, 3);
        uint32_t row_bytes = bytes * (WARP_LANES + (uint32_t)random_below(&seed, 33));
        struct bank_request requests[REQUESTS];
        struct weighted_request weighted[REQUESTS];
        struct array_use use = {{16 * (uint32_t)random_below(&seed, 100), WARP_LANES * row_bytes,
                                 bytes, bytes, false, NULL},
                                weighted,
                                REQUESTS};
        double ideal = 0;
        for (uint32_t i = 0; i < REQUESTS; i++) {
            requests[i] = (struct bank_request){ACCESS_STORE, bytes, .lanes = UINT32_MAX};
            for (uint32_t lane = 0; lane < WARP_LANES; lane++)
                requests[i].addresses[lane] =
                    use.array.start +
                    (i % 2 ? lane * row_bytes + i * bytes : i * row_bytes + lane * bytes);
            weighted[i] = (struct weighted_request){&requests[i], 1};
            ideal += bank_cost_of(&requests[i]).ideal;
        }
        struct batch_layout padding = layout_best_padding(&use),
                            swizzle = layout_best_swizzle(&use);
        assert_near(layout_wavefronts(&padding, &use), ideal, 0);
        assert_true(layout_wavefronts(&swizzle, &use) <=
                    layout_wavefronts(&(struct batch_layout){0}, &use));
        assert_keeps_the_data(&padding, &use.array);
        assert_keeps_the_data(&swizzle, &use.array);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tile_of_any_width_gets_layouts_that_keep_its_data_and_are_no_worse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
