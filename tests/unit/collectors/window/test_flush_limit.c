/* When CUPTI's records may be flushed, and when a flush is cut. */
#include "buffer.h"
#include "flush_limit.h"
#include "unit.h"

#define BUFFER_BYTES ((size_t)128 * 1024) /* some 600 launches */

/* Returns the time of the last. */
static int64_t take_buffers(struct flush_limit *limit, int64_t now_ns, int count, int64_t apart_ns)
{
    for (int i = 0; i < count; i++)
        flush_limit_allows_buffer(limit, BUFFER_BYTES, now_ns += apart_ns);
    return now_ns;
}

static void a_flood_is_noticed_at_once_and_is_over_soon_after_its_last_launch(void **state)
{
    (void)state;
    struct flush_limit limit = {0};
    int64_t now_ns = take_buffers(&limit, HOUR_NS, 1000, 7 * MILLISECOND_NS);
    assert_false(flush_limit_is_flooded(&limit, now_ns));
    now_ns = take_buffers(&limit, now_ns, 1, MILLISECOND_NS);
    assert_true(flush_limit_is_flooded(&limit, now_ns));
    now_ns = take_buffers(&limit, now_ns, 1000, 4 * MILLISECOND_NS);
    assert_true(flush_limit_is_flooded(&limit, now_ns + 4 * MILLISECOND_NS));
    assert_false(flush_limit_is_flooded(&limit, now_ns + FLUSH_LIMIT_EBB_NS));
    assert_true(flush_limit_allows_buffer(&limit, BUFFER_BYTES, now_ns));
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
        struct flush_limit limit = {0};
        flush_limit_set_flush(&limit, HOUR_NS);
        int64_t now_ns = take_buffers(&limit, HOUR_NS, cases[i].buffers, cases[i].apart_ns);
        flush_limit_set_flush(&limit, 0);
        assert_int_equal(flush_limit_allows_buffer(&limit, BUFFER_BYTES, now_ns), !cases[i].is_cut);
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
