#include <stdlib.h>
#include <string.h>

#include "detector_state.h"
#include "unit.h"

/* Runs whose shapes, or for a workload whose kernels, come and go and change their level. */
static void step(struct detector *detector, bool is_workload, int run, struct findings *ended)
{
    uint64_t seed = (uint64_t)run;
    struct evidence items[120];
    size_t count = 1 + random_below(&seed, run % 50 == 49 ? COUNT_OF(items) : 3);
    double degree = 1 + (double)(hash_mix((uint64_t)run / 7) % 4);
    for (size_t i = 0; i < count; i++)
        items[i] = (struct evidence){
            .key = (int64_t)i + (is_workload ? run / 7 * 1000 : 0),
            .kernel = 1 + run / 20 + (i > 1),
            .family = (int)i % 2,
            .sums = {1, 1, 1e6, 1e6 * (degree - 1), 1, log(1e5 * degree), 1e9, 1e8 * degree, 1e9}};
    struct detector_rules rules = {.is_workload = is_workload, default_thresholds, NULL};
    struct observation observation = {.place = {run + 1, run, run}, items, count};
    detector_step(detector, &rules, &observation, ended);
    if (is_workload && (detector->time || (detector->time = calloc(1, sizeof *detector->time)))) {
        struct time_link link = {.change = run % 20 == 5 ? 0.25 : run % 20 == 15 ? -0.2 : 0, 0.01};
        time_track_step(detector->time, 0.05, observation.place, &link, ended);
    }
}

static void going_on_from_a_saved_state_finds_the_same(void **state)
{
    (void)state;
    for (int is_workload = 0; is_workload <= 1; is_workload++) {
        struct detector whole = {0}, resumed = {0};
        struct findings expected = {0}, found = {0};
        for (int run = 0; run < 300; run++) {
            struct buffer bytes = {0};
            step(&whole, is_workload, run, &expected);
            step(&resumed, is_workload, run, &found);
            detector_save(&resumed, &bytes);
            detector_free(&resumed);
            assert_false(detector_load(&resumed, bytes.data, bytes.length - 1));
            detector_free(&resumed);
            assert_true(detector_load(&resumed, bytes.data, bytes.length));
            buffer_free(&bytes);
        }
        assert_true(expected.count > 5);
        assert_int_equal(found.count, expected.count);
        for (size_t i = 0; i < found.count; i++) {
            assert_int_equal(found.items[i].first.run_id, expected.items[i].first.run_id);
            assert_int_equal(found.items[i].kernel, expected.items[i].kernel);
            assert_int_equal(found.items[i].ended_ns, expected.items[i].ended_ns);
            assert_near(found.items[i].after, expected.items[i].after, 0);
            assert_near(found.items[i].confidence, expected.items[i].confidence, 0);
        }
        free(expected.items);
        free(found.items);
        detector_free(&whole);
        detector_free(&resumed);
    }
}

/* Databases hold these bytes. */
static void the_first_format_is_still_read(void **state)
{
    (void)state;
    static unsigned char bytes[29736] = {2, 1, [8] = KIND_DURATION, [110] = 0xf8, 0x3f};
    struct detector detector = {0};
    assert_true(detector_load_first_format(&detector, 7, bytes, 17640));
    const struct standing *standing = detector.lineages[0].tracks[BY_SHAPE][0]->standing;
    assert_int_equal(standing->first_index, 258);
    assert_int_equal(standing->finding.kind, KIND_DURATION);
    assert_int_equal(standing->finding.kernel, 7);
    assert_near(standing->finding.before, 1.5, 0);
    bytes[8] = KIND_COUNT;
    assert_false(detector_load_first_format(&detector, 8, bytes, 17640));
    assert_int_equal(detector.count, 1);
    memset(bytes, 0, sizeof bytes);
    assert_true(detector_load_first_format(&detector, 0, bytes, sizeof bytes));
    detector_free(&detector);
}

static void the_present_format_keeps_its_length(void **state)
{
    (void)state;
    struct detector detector = {0};
    struct findings ended = {0};
    struct buffer bytes = {0};
    for (int run = 0; run < 60; run++)
        step(&detector, false, run, &ended);
    detector_save(&detector, &bytes);
    assert_int_equal(bytes.length, 83021);
    buffer_free(&bytes);
    free(ended.items);
    detector_free(&detector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(going_on_from_a_saved_state_finds_the_same),
        cmocka_unit_test(the_first_format_is_still_read),
        cmocka_unit_test(the_present_format_keeps_its_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
