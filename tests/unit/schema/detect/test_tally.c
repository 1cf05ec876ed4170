#include "tally.h"
#include "unit.h"

static const struct batch_kernel kernels[] = {
    {"padded", {132, 1, 1}, {256, 1, 1}, 4224, .represents = NAN},
    {"unpadded", {132, 1, 1}, {256, 1, 1}, 4096, .represents = NAN},
    {"wide", {264, 1, 1}, {256, 1, 1}, 4096, .represents = NAN},
};

/* A launch of 100 µs, of which `measured_ns` was seen. */
static struct batch_launch launch(int64_t kernel, int64_t work, int64_t conflicts,
                                  int64_t measured_ns)
{
    struct batch_launch row = batch_launch_unmeasured();
    row.cells[COLUMN_KERNEL] = kernel;
    row.cells[COLUMN_DURATION_NS] = 100000;
    row.cells[COLUMN_MEASURED_NS] = measured_ns;
    row.cells[COLUMN_LOAD_CONFLICTS] = conflicts;
    row.cells[COLUMN_LOAD_WAVEFRONTS] = work + conflicts;
    return row;
}

static struct tally tally_of(const struct batch_launch *launches, size_t count)
{
    struct batch batch = {.kernels = kernels,
                          .kernel_count = COUNT_OF(kernels),
                          .launches = launches,
                          .launch_count = count};
    struct tally tally;
    assert_true(tally_batch(&tally, &batch));
    return tally;
}

static void padding_and_conflicts_leave_a_shape_alike_but_grid_and_size_do_not(void **state)
{
    (void)state;
    const struct batch_launch launches[] = {
        launch(2, 65536, 0, NOT_MEASURED), launch(1, 65600, 2000000, NOT_MEASURED),
        launch(0, 80000, 0, NOT_MEASURED), launch(0, 65500, 0, NOT_MEASURED)};
    struct tally tally = tally_of(launches, COUNT_OF(launches));
    assert_int_equal(tally.line_count, 4);
    assert_int_equal(tally.lines[0].size_class, 64);
    assert_int_equal(tally.lines[1].size_class, 65);
    assert_int_not_equal(tally.lines[0].evidence.key, tally.lines[1].evidence.key);
    assert_int_equal(tally.lines[0].evidence.key, tally.lines[2].evidence.key);
    assert_int_not_equal(tally.lines[0].evidence.key, tally.lines[3].evidence.key);
    tally_free(&tally);
}

static void cuts_join_their_whole_launches_and_slim_ones_are_no_evidence(void **state)
{
    (void)state;
    const struct batch_launch launches[] = {launch(0, 65536, 0, NOT_MEASURED),
                                            launch(0, 32768, 100, 50000),
                                            launch(0, 655, 20000, 1000)};
    struct tally tally = tally_of(launches, COUNT_OF(launches));
    assert_int_equal(tally.line_count, 1);
    assert_int_equal(tally.lines[0].figures.sums[SUM_LOAD_CONFLICTS], 20100);
    assert_near(tally.lines[0].evidence.sums[EVIDENCE_LAUNCHES], 1.5, 1e-9);
    assert_near(tally.lines[0].evidence.sums[EVIDENCE_CONFLICTS], 100, 0);
    tally_free(&tally);
}

static void every_row_is_in_exactly_one_line(void **state)
{
    (void)state;
    uint64_t seed = 1;
    struct batch_launch launches[500];
    int64_t conflicts = 0;
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        int64_t work = (int64_t)random_below(&seed, UINT64_C(1) << random_below(&seed, 12));
        launches[i] = launch((int64_t)(i % COUNT_OF(kernels)), work, (int64_t)i,
                             (int64_t)random_below(&seed, 4) * 50000);
        conflicts += (int64_t)i;
    }
    struct tally tally = tally_of(launches, COUNT_OF(launches));
    struct figures sum = figures_empty();
    for (size_t i = 0; i < tally.line_count; i++)
        figures_add(&sum, &tally.lines[i].figures);
    assert_int_equal(sum.launches, COUNT_OF(launches));
    assert_int_equal(sum.sums[SUM_LOAD_CONFLICTS], conflicts);
    assert_memory_equal(sum.sums, tally.total.sums, sizeof sum.sums);
    tally_free(&tally);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_and_conflicts_leave_a_shape_alike_but_grid_and_size_do_not),
        cmocka_unit_test(cuts_join_their_whole_launches_and_slim_ones_are_no_evidence),
        cmocka_unit_test(every_row_is_in_exactly_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
