#include <stdlib.h>

#include "figures.h"
#include "unit.h"

/* 100 multiprocessors at 1 GHz: 100 conflicts cost a nanosecond. */
static const struct batch_source gpu = {.sms = 100, .clock_mhz = 1000};

static struct batch_launch row(int64_t duration_ns, int64_t conflicts, int64_t wavefronts)
{
    struct batch_launch launch = batch_launch_unmeasured();
    launch.cells[COLUMN_KERNEL] = 0;
    launch.cells[COLUMN_DURATION_NS] = duration_ns;
    launch.cells[COLUMN_LOAD_CONFLICTS] = conflicts;
    launch.cells[COLUMN_LOAD_WAVEFRONTS] = wavefronts;
    return launch;
}

static struct figures figures_of(struct batch_source source, int64_t blocks, double represents,
                                 const struct batch_launch *rows, size_t count)
{
    struct batch_kernel kernel = {.grid = {blocks, 1, 1}, .represents = represents};
    struct batch batch = {.source = source,
                          .kernels = &kernel,
                          .kernel_count = 1,
                          .launches = rows,
                          .launch_count = count};
    struct figure_scale *scales = figures_scales(&batch);
    struct figures total = figures_empty();
    for (size_t i = 0; i < count; i++) {
        struct figures part = figures_of_launch(&batch, scales, i);
        figures_add(&total, &part);
    }
    free(scales);
    return total;
}

static void loss_is_conflicts_over_busy_multiprocessors_capped_by_the_duration(void **state)
{
    (void)state;
    struct batch_launch launch = row(10000, 300000, 400000);
    struct figures wide = figures_of(gpu, 1000, NAN, &launch, 1);
    assert_near(figures_degree(&wide), 4, 0);
    assert_near(wide.seconds[ESTIMATE_LOST], 3e-6, 1e-15);
    assert_near(figures_lost_share(&wide), 0.3, 1e-12);
    assert_near(figures_of(gpu, 50, NAN, &launch, 1).seconds[ESTIMATE_LOST], 6e-6, 1e-15);
    assert_near(figures_of(gpu, 1, NAN, &launch, 1).seconds[ESTIMATE_LOST], 1e-5, 1e-15);
}

static void what_was_not_measured_is_never_zero(void **state)
{
    (void)state;
    struct batch_launch launch = row(10000, NOT_MEASURED, NOT_MEASURED);
    struct figures figures = figures_of(gpu, 100, NAN, &launch, 1);
    assert_int_equal(figures.sums[SUM_LOAD_CONFLICTS], NOT_MEASURED);
    assert_true(isnan(figures_degree(&figures)) && isnan(figures_lost_share(&figures)));
    assert_near(figures_measured_share(&figures), 0, 0);

    launch = row(10000, 1, 2);
    struct batch_source unknown = {.sms = NOT_MEASURED, .clock_mhz = NAN};
    assert_true(isnan(figures_of(unknown, 100, NAN, &launch, 1).seconds[ESTIMATE_LOST]));
    assert_true(isnan(figures_of(gpu, NOT_MEASURED, NAN, &launch, 1).seconds[ESTIMATE_LOST]));
    assert_true(isnan(figures_degree_of(5, 5)) && isnan(figures_degree_of(0, 0)));
}

static void measured_rows_stand_in_for_the_others(void **state)
{
    (void)state;
    struct batch_launch rows[] = {row(10000, 100000, 200000), row(10000, NOT_MEASURED, 777)};
    struct figures figures = figures_of(gpu, 100, 1000, rows, 2);
    assert_near(figures_degree(&figures), 2, 0);
    assert_near(figures.seconds[ESTIMATE_LOST], 1e-3, 1e-12);
    assert_near(figures.seconds[ESTIMATE_GPU], 1e-2, 1e-12);
    assert_near(figures_measured_share(&figures), 0.5, 1e-12);
}

static void a_cut_launch_gives_the_loss_of_whole_ones(void **state)
{
    (void)state;
    struct batch_launch launch = row(10000, 25000, 50000);
    launch.cells[COLUMN_MEASURED_NS] = 2500;
    struct figures figures = figures_of(gpu, 100, 1000, &launch, 1);
    assert_near(figures.seconds[ESTIMATE_LOST], 1e-3, 1e-12);
    assert_near(figures_lost_share(&figures), 0.1, 1e-12);
}

static void sums_stop_at_their_limit_and_then_give_no_degree(void **state)
{
    (void)state;
    struct batch_launch rows[] = {row(1, 5, INT64_MAX - 1), row(1, 5, 10)};
    struct figures figures = figures_of(gpu, 100, NAN, rows, 2);
    assert_int_equal(figures.sums[SUM_LOAD_WAVEFRONTS], INT64_MAX);
    assert_true(isnan(figures_degree(&figures)));
}

static void the_figures_of_parts_add_up_to_those_of_the_whole(void **state)
{
    (void)state;
    for (uint64_t seed = 0, round = 0; round < 200; round++) {
        struct batch_launch rows[20];
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            int64_t conflicts = (int64_t)random_below(&seed, 1000000);
            rows[i] = row(1 + (int64_t)random_below(&seed, 20000), conflicts,
                          random_below(&seed, 5) ? conflicts + 1000 : NOT_MEASURED);
        }
        size_t cut = random_below(&seed, COUNT_OF(rows));
        struct figures whole = figures_of(gpu, 100, NAN, rows, COUNT_OF(rows));
        struct figures first = figures_of(gpu, 100, NAN, rows, cut);
        struct figures both = figures_of(gpu, 100, NAN, rows + cut, COUNT_OF(rows) - cut);
        figures_add(&both, &first);
        assert_memory_equal(both.sums, whole.sums, sizeof whole.sums);
        assert_near(figures_lost_share(&both), figures_lost_share(&whole), 1e-12);
        assert_true(figures_lost_share(&whole) <= 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loss_is_conflicts_over_busy_multiprocessors_capped_by_the_duration),
        cmocka_unit_test(what_was_not_measured_is_never_zero),
        cmocka_unit_test(measured_rows_stand_in_for_the_others),
        cmocka_unit_test(a_cut_launch_gives_the_loss_of_whole_ones),
        cmocka_unit_test(sums_stop_at_their_limit_and_then_give_no_degree),
        cmocka_unit_test(the_figures_of_parts_add_up_to_those_of_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
