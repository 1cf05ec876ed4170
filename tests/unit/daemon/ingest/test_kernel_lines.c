#include <stdlib.h>

#include "kernel_lines.h"
#include "unit.h"

#define KERNELS 12
#define SHAPES 4

static void lines_add_up_in_any_order_and_through_packing(void **state)
{
    (void)state;
    uint64_t seed = 4;
    for (int round = 0; round < 200; round++) {
        struct kernel_lines sum = {0}, read = {0};
        struct buffer bytes = {0};
        int64_t counts[KERNELS][SHAPES] = {{0}}, last_ns[KERNELS][SHAPES] = {{0}};
        for (uint64_t left = random_below(&seed, 80); left > 0; left--) {
            int64_t name = (int64_t)random_below(&seed, KERNELS),
                    shape = (int64_t)random_below(&seed, SHAPES);
            struct total total = {(int64_t)random_below(&seed, INT64_MAX), figures_empty()};
            total.figures.launches = 1;
            counts[name][shape]++;
            if (total.last_ns > last_ns[name][shape])
                last_ns[name][shape] = total.last_ns;
            kernel_lines_add(
                &sum, &(struct kernel_line){{INT64_MAX - name, 2 * name, name}, shape, total});
            if (random_below(&seed, 10) == 0)
                kernel_lines_sort(&sum);
        }
        kernel_lines_sort(&sum);
        kernel_lines_pack(&bytes, &sum);
        assert_true(kernel_lines_unpack(&read, unpacking_of(&bytes)));
        size_t count = 0;
        for (int64_t place = 0; place < KERNELS * SHAPES; place++) {
            int64_t name = place / SHAPES, shape = place % SHAPES;
            if (counts[name][shape] == 0)
                continue;
            assert_in_range(count + 1, 1, read.count);
            const struct kernel_line *line = &read.items[count++];
            assert_memory_equal(&line->kernel,
                                (&(struct kernel_ref){INT64_MAX - name, 2 * name, name}),
                                sizeof line->kernel);
            assert_int_equal(line->shape_id, shape);
            assert_int_equal(line->total.figures.launches, counts[name][shape]);
            assert_int_equal(line->total.last_ns, last_ns[name][shape]);
        }
        assert_int_equal(count, read.count);
        bytes.length -= count > 0;
        assert_int_equal(kernel_lines_unpack(&read, unpacking_of(&bytes)), count == 0);
        free(sum.items);
        free(read.items);
        buffer_free(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_add_up_in_any_order_and_through_packing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
