/* When CUPTI's records may be flushed, and when a flush is cut. */
#include "buffer.h"
#include "chase.h"
#include "unit.h"

#define BUFFER_BYTES ((size_t)128 * 1024) /* some 600 launches */

/* Returns the time of the last. */
static int64_t take_buffers(struct chase *chase, int64_t now_ns, int count, int64_t apart_ns)
{
    for (int i = 0; i < count; i++)
        chase_allows_buffer(chase, BUFFER_BYTES, now_ns += apart_ns);
    return now_ns;
}

static void a_flood_is_noticed_at_once_and_is_over_soon_after_its_last_launch(void **state)
{
    (void)state;
    struct chase chase = {0};
    int64_t now_ns = take_buffers(&chase, HOUR_NS, 1000, 7 * MILLISECOND_NS);
    assert_false(chase_is_flooded(&chase, now_ns));
    now_ns = take_buffers(&chase, now_ns, 1, MILLISECOND_NS);
    assert_true(chase_is_flooded(&chase, now_ns));
    now_ns = take_buffers(&chase, now_ns, 1000, 4 * MILLISECOND_NS);
    assert_true(chase_is_flooded(&chase, now_ns + 4 * MILLISECOND_NS));
    assert_false(chase_is_flooded(&chase, now_ns + CHASE_EBB_NS));
    assert_true(chase_allows_buffer(&chase, BUFFER_BYTES, now_ns));
}

static void only_a_flush_that_takes_both_buffers_and_time_is_cut(void **state)
{
    (void)state;
    const struct {
        int buffers;
        int64_t apart_ns;
        bool is_cut;
    } cases[] = {{30, MILLISECOND_NS, false}, {10, SECOND_NS, false}, {50, MILLISECOND_NS, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct chase chase = {0};
        chase_set_flush(&chase, HOUR_NS);
        int64_t now_ns = take_buffers(&chase, HOUR_NS, cases[i].buffers, cases[i].apart_ns);
        chase_set_flush(&chase, 0);
        assert_int_equal(chase_allows_buffer(&chase, BUFFER_BYTES, now_ns), !cases[i].is_cut);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_is_noticed_at_once_and_is_over_soon_after_its_last_launch),
        cmocka_unit_test(only_a_flush_that_takes_both_buffers_and_time_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
