/* Joining samples and launches, on made-up timelines whose truth is known. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "figures.h"
#include "joining.h"
#include "time_split.h"
#include "unit.h"
#include "window.h"

#define START_NS INT64_C(1000000000)
#define SAMPLES 1000

struct scene {
    struct sample items[SAMPLES + 1];
    struct samples samples;
    struct trace trace;
    struct window window;
    int64_t interval_ns;
};

/* The window is SAMPLES intervals from START_NS on. */
static struct scene *make_scene(int64_t interval_ns)
{
    struct scene *scene = calloc(1, sizeof *scene);
    assert_non_null(scene);
    scene->interval_ns = interval_ns;
    scene->samples = (struct samples){.items = scene->items, .count = COUNT_OF(scene->items)};
    for (int64_t i = 0; i <= SAMPLES; i++)
        scene->items[i] = (struct sample){.start_ns = START_NS + (i - 1) * interval_ns,
                                          .end_ns = START_NS + i * interval_ns,
                                          .cycles = 2 * interval_ns};
    return scene;
}

static void free_scene(struct scene *scene)
{
    window_free(&scene->window);
    trace_free(&scene->trace);
    free(scene);
}

/* Times count from START_NS. `rate` is in wavefronts a nanosecond. */
static void add_traffic(struct scene *scene, int64_t from_ns, int64_t until_ns, int degree,
                        double rate)
{
    for (size_t i = 0; i <= SAMPLES; i++) {
        struct sample *sample = &scene->items[i];
        double overlap_ns = fmin((double)(START_NS + until_ns), (double)sample->end_ns) -
                            fmax((double)(START_NS + from_ns), (double)sample->start_ns);
        int64_t requests = overlap_ns > 0 ? llround(overlap_ns * rate / degree) : 0;
        sample->counts[LOAD_WAVEFRONTS] += requests * degree;
        sample->counts[LOAD_CONFLICTS] += requests * (degree - 1);
    }
}

/* The kernel's symbol is its degree. With a `rate` of 0 it has no shared memory. */
static void add_launch(struct scene *scene, int64_t from_ns, int64_t until_ns, int degree,
                       double rate)
{
    char symbol[16];
    snprintf(symbol, sizeof symbol, "%d", degree);
    struct batch_kernel kernel = {
        .symbol = symbol, .grid = {1, 1, 1}, .block = {32, 1, 1}, .shared_bytes = rate > 0};
    struct launch launch = {.start_ns = START_NS + from_ns, .end_ns = START_NS + until_ns};
    assert_true(trace_add(&scene->trace, launch, &kernel));
    add_traffic(scene, from_ns, until_ns, degree, rate);
}

static const struct window *join(struct scene *scene, int64_t stands_for_ns)
{
    trace_select(&scene->trace, 0, scene->samples.counted);
    assert_int_equal(window_join(&scene->window, &scene->samples, &scene->trace, stands_for_ns),
                     WINDOW_OK);
    return &scene->window;
}

static double degree_of(const struct batch_launch *row)
{
    return figures_degree_of(row->cells[COLUMN_LOAD_CONFLICTS], row->cells[COLUMN_LOAD_WAVEFRONTS]);
}

/* Launches of any length and degree: apart, back to back, or overlapping. */
static void add_random_launches(struct scene *scene, uint64_t *seed)
{
    double rates[6];
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        rates[i] = 20 + 200 * random_unit(seed);
    for (int64_t time_ns = -50000; time_ns < SAMPLES * scene->interval_ns;) {
        int64_t duration_ns = (int64_t)(1500 * exp(4.5 * random_unit(seed)));
        uint64_t kernel = random_below(seed, COUNT_OF(rates)), spacing = random_below(seed, 10);
        add_launch(scene, time_ns, time_ns + duration_ns, 1 << kernel, rates[kernel]);
        if (spacing == 0)
            time_ns += duration_ns / 2;
        else
            time_ns += duration_ns + (int64_t)random_below(seed, spacing < 6 ? 300 : 5000);
    }
}

static void no_launch_gets_a_wrong_degree(void **state)
{
    (void)state;
    size_t rows = 0, measured = 0;
    double worst = 0;
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round << 32;
        struct scene *scene = make_scene(INT64_C(1000) << random_below(&seed, 4));
        add_random_launches(scene, &seed);
        const struct window *window = join(scene, 0);
        for (size_t i = 0; i < window->row_count; i++, rows++) {
            const struct batch_launch *row = &window->rows[i];
            if (row->cells[COLUMN_LOAD_WAVEFRONTS] == NOT_MEASURED)
                continue;
            double degree = strtod(window->kernels[row->cells[COLUMN_KERNEL]].symbol, NULL);
            worst = fmax(worst, fabs(degree_of(row) / degree - 1));
            measured++;
        }
        free_scene(scene);
    }
    print_message("%zu of %zu measured; worst error %.2f%%\n", measured, rows, 100 * worst);
    assert_near(worst, 0, 0.03);
    assert_true(measured > rows / 4);
}

static void concurrent_launches_have_a_duration_and_no_counters(void **state)
{
    (void)state;
    struct scene *scene = make_scene(1000);
    add_launch(scene, 100000, 300000, 1, 100);
    add_launch(scene, 150000, 350000, 32, 100);
    const struct window *window = join(scene, 0);
    assert_int_equal(window->outcomes[OUTCOME_BLURRED], 2);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(window->rows[i].cells[COLUMN_DURATION_NS], 200000);
        assert_int_equal(window->rows[i].cells[COLUMN_LOAD_CONFLICTS], NOT_MEASURED);
    }
    free_scene(scene);
}

static void a_launch_without_shared_memory_takes_none_of_its_neighbours(void **state)
{
    (void)state;
    struct scene *scene = make_scene(1000);
    add_launch(scene, 100000, 300000, 8, 100);
    add_launch(scene, 150000, 350000, 1, 0);
    const struct window *window = join(scene, 0);
    assert_int_equal(window->rows[0].cells[COLUMN_LOAD_WAVEFRONTS], 200000 * 100);
    assert_int_equal(window->rows[1].cells[COLUMN_LOAD_WAVEFRONTS], 0);
    free_scene(scene);
}

static void a_context_switch_or_an_idle_spell_means_preemption(void **state)
{
    (void)state;
    struct scene *scene = make_scene(1000);
    for (int64_t from_ns = 100000; from_ns < 700000; from_ns += 200000)
        add_launch(scene, from_ns, from_ns + 100000, 2, 100);
    scene->items[150].switch_cycles = 500;
    scene->items[350].idle_cycles = 1900;
    const struct window *window = join(scene, 0);
    assert_int_equal(window->outcomes[OUTCOME_PREEMPTED], 2);
    assert_near(degree_of(&window->rows[2]), 2, 0);
    free_scene(scene);
}

static void a_kernel_that_left_no_record_is_charged_to_nobody(void **state)
{
    (void)state;
    struct scene *scene = make_scene(1000);
    add_traffic(scene, -100000, 400000, 32, 100);
    add_launch(scene, 300000, 500000, 1, 100);
    add_launch(scene, 600000, 700000, 1, 100);
    const struct window *window = join(scene, 0);
    assert_true(window->began_untraced);
    assert_int_equal(window->rows[0].cells[COLUMN_LOAD_CONFLICTS], NOT_MEASURED);
    assert_near(degree_of(&window->rows[1]), 1, 0);
    free_scene(scene);
}

static void only_a_second_untraced_window_is_a_problem(void **state)
{
    (void)state;
    const struct window_news idle = {0}, untraced = {.bits = NEWS_BEGAN_UNTRACED},
                             measured = {.bits = NEWS_BEGAN_UNTRACED | NEWS_HAS_ROWS};
    bool was_untraced = false;
    assert_false(joining_stays_untraced(untraced, &was_untraced));
    assert_false(joining_stays_untraced(measured, &was_untraced));
    assert_false(joining_stays_untraced(untraced, &was_untraced));
    assert_false(joining_stays_untraced(idle, &was_untraced));
    assert_true(joining_stays_untraced(untraced, &was_untraced));
    assert_true(joining_stays_untraced(untraced, &was_untraced));
}

static void a_cut_launch_counts_for_the_part_that_was_seen(void **state)
{
    (void)state;
    struct scene *scene = make_scene(1000);
    add_launch(scene, -4000000, 6000000, 4, 100);
    const struct window *window = join(scene, 30 * 1000000);
    assert_int_equal(window->origin_ns, START_NS - 4000000);
    assert_int_equal(window->rows[0].cells[COLUMN_DURATION_NS], 10000000);
    assert_int_equal(window->rows[0].cells[COLUMN_MEASURED_NS], 1000000);
    assert_near(degree_of(&window->rows[0]), 4, 0);
    assert_near(window->kernels[0].represents, 3, 1e-9);
    assert_near(window->clock_mhz, 2000, 0);
    free_scene(scene);
}

static void samples_after_a_hole_or_a_withheld_count_are_not_used(void **state)
{
    (void)state;
    for (int fault = 0; fault < 2; fault++) {
        struct scene *scene = make_scene(1000);
        add_launch(scene, 0, 1000000, 2, 100);
        if (fault == 0)
            scene->items[501].start_ns++;
        else
            scene->items[501].counts[STORE_CONFLICTS] = NOT_MEASURED;
        assert_int_equal(join(scene, 0)->rows[0].cells[COLUMN_MEASURED_NS], 500000);
        free_scene(scene);
    }
}

static void counts_of_all_traffic_go_into_their_own_columns(void **state)
{
    (void)state;
    struct scene *scene = make_scene(1000);
    struct batch batch = {0};
    scene->samples.counted = COUNTED_ALL_TRAFFIC;
    add_launch(scene, 100000, 200000, 4, 100);
    window_fill_batch(join(scene, 0), &batch);
    assert_false(batch.columns & COLUMN_BIT(COLUMN_LOAD_CONFLICTS));
    assert_true(batch.columns & COLUMN_BIT(COLUMN_ALL_CONFLICTS));
    assert_int_equal(batch.launches[0].cells[COLUMN_ALL_CONFLICTS], 7500000);
    assert_int_equal(batch.launches[0].cells[COLUMN_ALL_WAVEFRONTS], 10000000);
    free_scene(scene);
}

static void a_window_with_too_many_launches_ends_early(void **state)
{
    (void)state;
    struct scene *scene = make_scene(128000);
    struct batch_kernel kernel = {.symbol = "tiny"};
    for (int64_t time_ns = START_NS; time_ns < START_NS + 128000000; time_ns += 4000) {
        struct launch launch = {.start_ns = time_ns, .end_ns = time_ns + 2000};
        assert_true(trace_add(&scene->trace, launch, &kernel));
    }
    const struct window *window = join(scene, 1000000000);
    assert_in_range(window->row_count, WINDOW_MAX_LAUNCHES - 32, WINDOW_MAX_LAUNCHES);
    assert_near(window->kernels[0].represents, 250000, 1);
    free_scene(scene);
}

static void a_window_without_samples_times_the_launches_inside_it(void **state)
{
    (void)state;
    struct scene *scene = make_scene(1000);
    for (int64_t time_ns = 0; time_ns < 1000000; time_ns += 100000)
        add_launch(scene, time_ns, time_ns + 50000, 2, 1);
    trace_select(&scene->trace, 0, COUNTED_LOADS_AND_STORES);
    assert_int_equal(window_of_durations(&scene->window, &scene->trace, START_NS + 190000,
                                         START_NS + 590000, 4000000),
                     WINDOW_OK);
    assert_int_equal(scene->window.row_count, 4);
    assert_int_equal(scene->window.rows[0].cells[COLUMN_DURATION_NS], 50000);
    assert_int_equal(scene->window.rows[0].cells[COLUMN_LOAD_WAVEFRONTS], NOT_MEASURED);
    assert_near(scene->window.kernels[0].represents, 40, 1e-6);
    free_scene(scene);
}

/* Each launch moves its own number of bytes a nanosecond. Every tenth runs beside the next. */
static void bytes_go_to_the_launch_that_moved_them_or_to_none(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 3; round < 20; round++) {
        struct scene *scene = make_scene(8000);
        struct batch_launch rows[100];
        double moved[COUNT_OF(rows)];
        for (int64_t i = 0, from_ns = 0, duration_ns = 0; i < (int64_t)COUNT_OF(rows); i++) {
            duration_ns = i % 10 == 1 ? duration_ns : 1000 + (int64_t)random_below(&seed, 120000);
            double rate = (double)random_below(&seed, 3) * 1000;
            add_launch(scene, from_ns, from_ns + duration_ns, 1, 0);
            moved[i] = rate * (double)duration_ns;
            for (struct sample *each = scene->items; each <= scene->items + SAMPLES; each++)
                each->cells[COLUMN_DRAM_BYTES] += llround(
                    rate *
                    fmax(0, fmin((double)(START_NS + from_ns + duration_ns), (double)each->end_ns) -
                                fmax((double)(START_NS + from_ns), (double)each->start_ns)));
            from_ns += i % 10 == 0 ? 1 : duration_ns;
        }
        assert_true(time_split(scene->items, SAMPLES + 1, &scene->trace,
                               COLUMN_BIT(COLUMN_DRAM_BYTES), rows));
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            const struct launch *launch = &scene->trace.launches[i];
            double duration_ns = (double)(launch->end_ns - launch->start_ns);
            double bytes = (double)rows[i].cells[COLUMN_DRAM_BYTES];
            if (i % 10 < 2 || duration_ns < 8000)
                assert_int_equal(rows[i].cells[COLUMN_DRAM_BYTES], NOT_MEASURED);
            else if (duration_ns >= 50000)
                assert_near(bytes, moved[i], 0.04 * 3000 * duration_ns);
        }
        free_scene(scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_launch_gets_a_wrong_degree),
        cmocka_unit_test(concurrent_launches_have_a_duration_and_no_counters),
        cmocka_unit_test(a_launch_without_shared_memory_takes_none_of_its_neighbours),
        cmocka_unit_test(a_context_switch_or_an_idle_spell_means_preemption),
        cmocka_unit_test(a_kernel_that_left_no_record_is_charged_to_nobody),
        cmocka_unit_test(only_a_second_untraced_window_is_a_problem),
        cmocka_unit_test(a_cut_launch_counts_for_the_part_that_was_seen),
        cmocka_unit_test(samples_after_a_hole_or_a_withheld_count_are_not_used),
        cmocka_unit_test(counts_of_all_traffic_go_into_their_own_columns),
        cmocka_unit_test(a_window_with_too_many_launches_ends_early),
        cmocka_unit_test(a_window_without_samples_times_the_launches_inside_it),
        cmocka_unit_test(bytes_go_to_the_launch_that_moved_them_or_to_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
