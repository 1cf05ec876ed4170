/* The turns of the two sorts of counters, and what each window then stands for. */
#include <stdlib.h>

#include "figures.h"
#include "joining.h"
#include "unit.h"

#define SAMPLES 1001
#define INTERVAL_NS 1000
#define GAP_NS 1e9

static double owed_ns; /* of the job's time, which no window stands for yet */

/* One block is busy throughout, at 1 GHz, so a conflict costs a nanosecond. Returns the seconds
 * that the window's batch says were lost. */
static double take_window(struct counter_rotation *rotation, double of_loads, double of_atomics,
                          enum counted *counted)
{
    static struct sample items[SAMPLES];
    *counted = rotation_next(rotation);
    double share = of_loads + (*counted == COUNTED_ALL_TRAFFIC ? of_atomics : 0);
    for (int64_t i = 0; i < SAMPLES; i++)
        items[i] = (struct sample){
            .start_ns = (i + 9) * INTERVAL_NS,
            .end_ns = (i + 10) * INTERVAL_NS,
            .counts =
                {[LOAD_CONFLICTS] = llround(share * INTERVAL_NS), [LOAD_WAVEFRONTS] = INTERVAL_NS},
            .cycles = INTERVAL_NS};
    struct trace trace = {0};
    struct batch_kernel kernel = {
        .symbol = "k", .grid = {1, 1, 1}, .block = {32, 1, 1}, .shared_bytes = 4};
    assert_true(trace_add(
        &trace, (struct launch){.start_ns = 1, .end_ns = INT64_C(2) * SAMPLES * INTERVAL_NS},
        &kernel));
    struct window window;
    struct window_news news;
    struct samples samples = {.items = items, .count = SAMPLES, .counted = *counted};
    owed_ns += GAP_NS;
    assert_int_equal(joining_run(&(struct joining){&samples, &trace, 0, 1, (int64_t)owed_ns},
                                 rotation, &window, &news),
                     WINDOW_OK);
    owed_ns = news.bits & NEWS_STANDS_FOR_GAP ? 0 : owed_ns - (double)news.length_ns;

    struct batch batch = {.source.sms = 1};
    window_fill_batch(&window, &batch);
    struct figure_scale *scales = figures_scales(&batch);
    double lost_seconds = figures_of_launch(&batch, scales, 0).seconds[ESTIMATE_LOST];
    free(scales);
    window_free(&window);
    trace_free(&trace);
    return lost_seconds;
}

/* Returns how many of them counted all traffic. */
static int take_windows(struct counter_rotation *rotation, int count, double of_loads,
                        double of_atomics, double *lost_seconds)
{
    int all_traffic = 0;
    *lost_seconds = 0;
    for (int i = 0; i < count; i++) {
        enum counted counted;
        *lost_seconds += take_window(rotation, of_loads, of_atomics, &counted);
        all_traffic += counted == COUNTED_ALL_TRAFFIC;
    }
    return all_traffic;
}

static void with_only_loads_every_fourth_counts_all_traffic(void **state)
{
    (void)state;
    struct counter_rotation rotation = {0};
    double lost_seconds;
    owed_ns = 0;
    assert_int_equal(take_windows(&rotation, 100, 0.5, 0, &lost_seconds), 25);
    assert_near(lost_seconds, 50, 0.01);
}

static void atomics_get_every_other_window_and_their_whole_loss(void **state)
{
    (void)state;
    struct counter_rotation rotation = {0};
    double lost_seconds;
    owed_ns = 0;
    assert_int_equal(take_windows(&rotation, 2, 0.1, 0.6, &lost_seconds), 1);
    assert_near(lost_seconds / (0.7 * 2), 1, 0.002);
    assert_int_equal(take_windows(&rotation, 100, 0.1, 0.6, &lost_seconds), 50);
    assert_near(lost_seconds / (0.7 * 100), 1, 0.002);

    take_windows(&rotation, 19, 0.1, 0, &lost_seconds);
    assert_int_equal(take_windows(&rotation, 40, 0.1, 0, &lost_seconds), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_only_loads_every_fourth_counts_all_traffic),
        cmocka_unit_test(atomics_get_every_other_window_and_their_whole_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
