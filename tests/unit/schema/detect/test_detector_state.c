#include <stdlib.h>

#include "detector_state.h"
#include "unit.h"

static unsigned char bytes[DETECTOR_STATE_MAX_BYTES];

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
            .family = (int)i % 2,
            .sums = {1, 1, 1e6, 1e6 * (degree - 1), 1, log(1e5 * degree), 1e9, 1e8 * degree, 1e9}};
    struct detector_rules rules = {is_workload, default_thresholds, NULL};
    struct observation observation = {{run + 1, run, run}, items, count};
    detector_step(detector, &rules, &observation, ended);
}

static void going_on_from_a_saved_state_finds_the_same(void **state)
{
    (void)state;
    static struct detector whole, resumed;
    for (int is_workload = 0; is_workload <= 1; is_workload++) {
        struct findings expected = {0}, found = {0};
        detector_reset(&whole, is_workload);
        detector_reset(&resumed, is_workload);
        for (int run = 0; run < 300; run++) {
            step(&whole, is_workload, run, &expected);
            step(&resumed, is_workload, run, &found);
            size_t length = detector_save(&resumed, is_workload, bytes);
            assert_false(detector_load(&resumed, is_workload, bytes, length - 1));
            resumed = (struct detector){0};
            assert_true(detector_load(&resumed, is_workload, bytes, length));
        }
        assert_true(expected.count > 5);
        assert_int_equal(found.count, expected.count);
        for (size_t i = 0; i < found.count; i++) {
            assert_int_equal(found.items[i].first.run_id, expected.items[i].first.run_id);
            assert_int_equal(found.items[i].ended_ns, expected.items[i].ended_ns);
            assert_near(found.items[i].after, expected.items[i].after, 0);
            assert_near(found.items[i].confidence, expected.items[i].confidence, 0);
        }
        free(expected.items);
        free(found.items);
    }
}

/* Databases hold these bytes. */
static void the_format_keeps_its_layout(void **state)
{
    (void)state;
    static struct detector detector;
    detector.tracks[0].standing[0] = (struct standing){258, .finding.kind = KIND_DURATION};
    detector.tracks[0].standing[0].finding.before = 1.5;
    assert_int_equal(detector_save(&detector, false, bytes), 17640);
    assert_memory_equal(bytes, "\2\1\0\0\0\0\0\0\1\0\0\0", 12);
    assert_memory_equal(bytes + 104, "\0\0\0\0\0\0\xf8\x3f", 8);
    bytes[8] = KIND_COUNT;
    assert_false(detector_load(&detector, false, bytes, 17640));

    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        detector.tracks[measure].levels.shape_count = LEVELS_MAX_SHAPES;
    assert_int_equal(detector_save(&detector, false, bytes), 17640 + 3 * 96 * 632);
    detector_reset(&detector, true);
    assert_int_equal(detector_save(&detector, true, bytes), 29736);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(going_on_from_a_saved_state_finds_the_same),
        cmocka_unit_test(the_format_keeps_its_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
