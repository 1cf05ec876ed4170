#include <stdlib.h>
#include <string.h>

#include "detector.h"
#include "unit.h"

#define SHAPES 3
#define WORK 1e6
#define DURATION_NS 50000

/* A run is its degree in each shape; 0 where it does not have that shape. */
#define RUNS(...) ((const double[][SHAPES]){__VA_ARGS__})
#define FEED(scene, ...)                                                                           \
    feed_all(scene, RUNS(__VA_ARGS__), sizeof(RUNS(__VA_ARGS__)) / sizeof(double[SHAPES]))

/* Runs count from 1. */
struct scene {
    struct detector detector;
    struct findings ended, accepted, all;
    int64_t runs;
    double duration_ns, weights[SHAPES];
};

static void forget(struct scene *scene)
{
    free(scene->ended.items);
    free(scene->accepted.items);
    free(scene->all.items);
    detector_free(&scene->detector);
    memset(scene, 0, sizeof *scene);
    scene->duration_ns = DURATION_NS;
    scene->weights[0] = scene->weights[1] = scene->weights[2] = 1;
}

static int set_up(void **state)
{
    *state = calloc(1, sizeof(struct scene));
    if (*state)
        forget(*state);
    return *state ? 0 : -1;
}

static int tear_down(void **state)
{
    forget(*state);
    free(*state);
    return 0;
}

static struct evidence shape(int64_t key, double degree, double duration_ns, double launches)
{
    return (struct evidence){.key = key,
                             .sums = {[EVIDENCE_LAUNCHES] = launches,
                                      [EVIDENCE_WORK] = launches * WORK,
                                      [EVIDENCE_CONFLICTS] = launches * WORK * (degree - 1),
                                      [EVIDENCE_TIMED] = launches,
                                      [EVIDENCE_LOG_NS] = launches * log(duration_ns)}};
}

static void observe(struct scene *scene, const struct evidence *items, size_t count)
{
    struct detector_rules rules = {.thresholds = default_thresholds, .accepted = &scene->accepted};
    struct place place = {.run_id = scene->runs + 1, .time_ns = scene->runs + 1};
    scene->runs++;
    detector_step(&scene->detector, &rules, &(struct observation){.place = place, items, count},
                  &scene->ended);
    scene->all.count = 0;
    for (size_t i = 0; i < scene->ended.count; i++)
        findings_add(&scene->all, &scene->ended.items[i]);
    detector_list_standing(&scene->detector, &scene->all);
}

static void feed_all(struct scene *scene, const double degrees[][SHAPES], size_t runs)
{
    for (size_t run = 0; run < runs; run++) {
        struct evidence items[SHAPES];
        size_t count = 0;
        for (int key = 0; key < SHAPES; key++)
            if (degrees[run][key] > 0)
                items[count++] = shape(key, degrees[run][key], scene->duration_ns * (key + 1),
                                       scene->weights[key]);
        observe(scene, items, count);
    }
}

/* `resolved` is 0 for one that stands. */
static const struct finding *expect(const struct scene *scene, enum regression_kind kind,
                                    int64_t first, int64_t resolved)
{
    for (size_t i = 0; i < scene->all.count; i++) {
        const struct finding *finding = &scene->all.items[i];
        if (finding->kind == kind && finding->first.run_id == first) {
            assert_int_equal(finding->resolved.run_id, resolved);
            return finding;
        }
    }
    fail_msg("no %s finding starts at run %d", regression_kind_names[kind], (int)first);
    abort();
}

static void steps_stack_and_recover_one_by_one(void **state)
{
    struct scene *scene = *state;
    FEED(scene, {1}, {1.5}, {8}, {1.5});
    expect(scene, KIND_CONFLICTS, 2, 0);
    assert_near(expect(scene, KIND_CONFLICTS, 3, 4)->before, 1.5, 1e-9);
    FEED(scene, {1.2}, {1.2}, {1.2}, {1.01});
    expect(scene, KIND_CONFLICTS, 2, 8);
    assert_int_equal(scene->all.count, 2);
}

static void only_the_shapes_that_rose_can_recover(void **state)
{
    struct scene *scene = *state;
    FEED(scene, {1, 1}, {0, 1}, {16, 0}, {0, 1}, {0, 1}, {0, 1});
    assert_int_equal(expect(scene, KIND_CONFLICTS, 3, 0)->last_good.run_id, 1);
    FEED(scene, {1, 1});
    expect(scene, KIND_CONFLICTS, 3, 7);
}

static void shapes_that_take_turns_show_one_regression(void **state)
{
    struct scene *scene = *state;
    FEED(scene, {1, 2}, {1, 0}, {0, 2}, {1, 0}, {0, 2});
    for (int i = 0; i < 6; i++)
        FEED(scene, {1.1, 0}, {0, 2.2});
    expect(scene, KIND_CONFLICTS, 6, 0);
    assert_int_equal(scene->all.count, 1);
}

static void a_new_grid_opens_and_resolves_by_the_overall_degree(void **state)
{
    struct scene *scene = *state;
    FEED(scene, {1}, {0, 16}, {0, 16}, {0, 0, 1.1});
    assert_false(expect(scene, KIND_CONFLICTS, 2, 4)->like_for_like);
    FEED(scene, {0, 16}, {1});
    expect(scene, KIND_CONFLICTS, 5, 6);
    FEED(scene, {0, 16}, {1}, {0, 16});
    assert_int_equal(scene->all.count, 2);
}

static void a_creep_is_one_regression_until_it_is_accepted(void **state)
{
    struct scene *scene = *state;
    static const double rates[] = {1.001, 1.003, 1.01, 1.02};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        forget(scene);
        double degree = 2;
        for (int run = 0; run < 120; run++) {
            degree *= run < 20 ? 1 : rates[i];
            FEED(scene, {degree * (1 + 0.002 * random_unit(&seed))});
        }
        assert_int_equal(scene->all.count, 1);
        assert_true(scene->all.items[0].is_gradual);
        assert_near(scene->all.items[0].after / degree, 1, 0.08);
        findings_add(&scene->accepted, &scene->all.items[0]);
        for (int run = 0; run < 60; run++)
            FEED(scene, {degree *= rates[i]});
        assert_int_equal(scene->all.count, 2);
    }
}

static void a_duration_creeps_too(void **state)
{
    struct scene *scene = *state;
    uint64_t seed = 5;
    for (int run = 0; run < 150; run++) {
        scene->duration_ns = DURATION_NS * pow(1.002, run) * (1 + 0.02 * random_unit(&seed));
        FEED(scene, {1});
    }
    assert_int_equal(scene->all.count, 1);
    assert_int_equal(scene->all.items[0].kind, KIND_DURATION);
}

static void a_slowdown_shows_only_once_conflicts_do_not_explain_it(void **state)
{
    struct scene *scene = *state;
    FEED(scene, {1}, {1}, {1});
    scene->duration_ns *= 5;
    FEED(scene, {16}, {16}, {16}, {16}, {16}, {16});
    assert_int_equal(scene->all.count, 1);
    FEED(scene, {1}, {1}, {1});
    expect(scene, KIND_CONFLICTS, 4, 10);
    expect(scene, KIND_DURATION, 4, 0);
}

static void a_few_more_conflicts_do_not_hide_a_large_slowdown(void **state)
{
    struct scene *scene = *state;
    FEED(scene, {1}, {1}, {1});
    scene->duration_ns *= 2;
    FEED(scene, {1.05}, {1.05}, {1.05});
    expect(scene, KIND_CONFLICTS, 4, 0);
    expect(scene, KIND_DURATION, 4, 0);
}

static void earlier_jumps_are_not_taken_for_noise(void **state)
{
    struct scene *scene = *state;
    FEED(scene, {1}, {16}, {1}, {8}, {1}, {4}, {1}, {1.05}, {1.05}, {1.05});
    assert_near(expect(scene, KIND_CONFLICTS, 8, 0)->before, 1, 1e-9);
}

static void no_mix_of_shapes_is_a_regression(void **state)
{
    struct scene *scene = *state;
    uint64_t seed = 2;
    FEED(scene, {1, 4, 30});
    for (int run = 0; run < 2000; run++) {
        for (int key = 0; key < SHAPES && run % 5 == 0; key++)
            scene->weights[key] = exp(10 * random_unit(&seed));
        uint64_t present = 1 + random_below(&seed, 7);
        FEED(scene, {present & 1 ? 1 : 0, present & 2 ? 4 : 0, present & 4 ? 30 : 0});
    }
    assert_int_equal(scene->all.count, 0);
}

static void a_noisy_kernel_raises_its_own_bar(void **state)
{
    struct scene *scene = *state;
    uint64_t seed = 3;
    for (int run = 0; run < 530; run++) {
        scene->duration_ns = DURATION_NS * (1 + 0.3 * random_unit(&seed)) * (run < 500 ? 1 : 1.35);
        FEED(scene, {1});
        assert_true(run >= 500 || scene->all.count == 0);
    }
    assert_int_equal(scene->all.count, 1);
    assert_in_range(scene->all.items[0].first.run_id, 499, 503);
}

static void an_outlier_in_a_short_history_hides_no_step(void **state)
{
    struct scene *scene = *state;
    for (int good = 3; good <= 14; good++) {
        for (int outlier = 1; outlier < good - 1; outlier++) {
            forget(scene);
            for (int run = 0; run < good + TRACK_STREAK; run++) {
                scene->duration_ns = DURATION_NS * (run == outlier ? 1.5 : run < good ? 1 : 1.1);
                FEED(scene, {1});
            }
            assert_near(expect(scene, KIND_DURATION, good + 1, 0)->before, DURATION_NS, 1);
        }
    }
}

static void more_shapes_and_steps_than_fit_lose_no_finding(void **state)
{
    struct scene *scene = *state;
    struct evidence items[4 * LEVELS_MAX_SHAPES];
    for (int run = 0; run <= 2 * LEVELS_MARKS; run++) {
        for (int i = 0; i < (int)COUNT_OF(items); i++)
            items[i] = shape(run * 1000 + i, 1, DURATION_NS, 1);
        items[COUNT_OF(items) - 1] = shape(-1, pow(1.5, run), DURATION_NS, 100);
        observe(scene, items, COUNT_OF(items));
    }
    assert_int_equal(scene->all.count, 2 * LEVELS_MARKS);
    for (int run = 2; run <= 2 * LEVELS_MARKS + 1; run++)
        expect(scene, KIND_CONFLICTS, run, 0);
}

static void any_series_gives_findings_that_make_sense(void **state)
{
    struct scene *scene = *state;
    uint64_t seed = 4;
    double degree = 1;
    for (int run = 0; run < 3000; run++) {
        if (random_below(&seed, 6) == 0)
            degree = exp(pow(random_unit(&seed), 3) * 3);
        if (random_below(&seed, 9) == 0)
            scene->duration_ns = DURATION_NS * (1 + random_unit(&seed));
        FEED(scene, {degree * (double)random_below(&seed, 2),
                     degree * (1 + random_unit(&seed) / 50), (double)random_below(&seed, 3)});
    }
    assert_true(scene->all.count > 100);
    for (size_t i = 0; i < scene->all.count; i++) {
        const struct finding *finding = &scene->all.items[i];
        assert_true(finding->after > finding->before && finding->before > 0);
        assert_true(finding->confidence > 0.5 && finding->confidence <= 1);
        assert_in_range(finding->last_good.run_id, 1, finding->first.run_id - 1);
        assert_true(!finding->resolved.run_id || finding->resolved.run_id > finding->first.run_id);
        for (size_t other = 0; other < i; other++)
            assert_false(scene->all.items[other].kind == finding->kind &&
                         scene->all.items[other].changed_ns == finding->changed_ns);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(steps_stack_and_recover_one_by_one),
        TEST(only_the_shapes_that_rose_can_recover),
        TEST(shapes_that_take_turns_show_one_regression),
        TEST(a_new_grid_opens_and_resolves_by_the_overall_degree),
        TEST(a_creep_is_one_regression_until_it_is_accepted),
        TEST(a_duration_creeps_too),
        TEST(a_slowdown_shows_only_once_conflicts_do_not_explain_it),
        TEST(a_few_more_conflicts_do_not_hide_a_large_slowdown),
        TEST(earlier_jumps_are_not_taken_for_noise),
        TEST(no_mix_of_shapes_is_a_regression),
        TEST(a_noisy_kernel_raises_its_own_bar),
        TEST(an_outlier_in_a_short_history_hides_no_step),
        TEST(more_shapes_and_steps_than_fit_lose_no_finding),
        TEST(any_series_gives_findings_that_make_sense),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
