/* Attribution on windows recorded from real GPUs, where arithmetic gives the truth. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alignment.h"
#include "figures.h"
#include "recorded.h"
#include "recording.h"
#include "unit.h"
#include "window.h"

#define RECORDING(name) TEST_DATA "/windows/" name ".txt.gz"
#define WARPS 1056

/* Of launches of strided<S, N>. */
struct score {
    size_t launches, measured, preempted;
    size_t long_launches, long_measured; /* whole ones, of 10 microseconds or more */
};

static int64_t total(const struct batch_launch *row, enum batch_column load)
{
    return row->cells[load] + row->cells[load + 1];
}

static void check_row(const struct batch_launch *row, const char *symbol, struct score *score)
{
    const char *arguments = strstr(symbol, "stridedILi");
    if (!arguments)
        return;
    char *rest;
    long stride = strtol(arguments + strlen("stridedILi"), &rest, 10);
    double requests = 2.0 * WARPS * (double)strtol(rest + strlen("ELi"), NULL, 10);
    double degree = (double)(stride & -stride); /* gcd(stride, 32), for strides up to 33 */
    bool is_whole = row->cells[COLUMN_MEASURED_NS] == row->cells[COLUMN_DURATION_NS];
    bool is_long = is_whole && row->cells[COLUMN_DURATION_NS] >= 10000;
    score->launches++;
    score->long_launches += is_long;
    if (row->cells[COLUMN_LOAD_WAVEFRONTS] == NOT_MEASURED)
        return;
    score->measured++;
    score->long_measured += is_long;
    int64_t wavefronts = total(row, COLUMN_LOAD_WAVEFRONTS);
    assert_near(figures_degree_of(total(row, COLUMN_LOAD_CONFLICTS), wavefronts) / degree, 1, 0.02);
    if (is_whole)
        assert_near((double)wavefronts / (requests * degree), 1, 0.08);
}

/* Checks every launch that got counters against its truth. */
static void check_window(const struct recorded *recorded, struct score *score)
{
    struct window window;
    assert_int_equal(window_join(&window, &recorded->samples, &recorded->trace, 0), WINDOW_OK);
    for (size_t i = 0; i < window.row_count; i++)
        check_row(&window.rows[i], window.kernels[window.rows[i].cells[COLUMN_KERNEL]].symbol,
                  score);
    score->preempted += window.outcomes[OUTCOME_PREEMPTED];
    window_free(&window);
}

static struct score score_of(const char *path)
{
    struct score score = {0};
    struct recorded recorded;
    for (int index = 0; recorded_read(path, index, &recorded); index++) {
        check_window(&recorded, &score);
        recorded_free(&recorded);
    }
    print_message("%zu of %zu measured; of the long ones, %zu of %zu\n", score.measured,
                  score.launches, score.long_measured, score.long_launches);
    assert_true(score.measured > 0);
    return score;
}

static void long_launches_on_a_stream_or_in_a_graph_are_all_measured(void **state)
{
    (void)state;
    const char *paths[] = {RECORDING("stream-1us"), RECORDING("graph-1us")};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct score score = score_of(paths[i]);
        assert_true(score.long_launches > 0);
        assert_int_equal(score.long_measured, score.long_launches);
    }
}

static void a_coarse_interval_leaves_short_launches_without_counters(void **state)
{
    (void)state;
    struct score score = score_of(RECORDING("stream-5us"));
    assert_true(score.measured < score.launches);
}

static void no_interval_gives_a_launch_a_wrong_degree(void **state)
{
    (void)state;
    const char *paths[] = {RECORDING("stream-1us"), RECORDING("graph-1us"),
                           RECORDING("two-processes-2us")};
    uint64_t seed = 1;
    for (size_t factor = 2; factor <= 32; factor *= 2) {
        struct score score = {0};
        for (size_t round = 0; round < 4 * COUNT_OF(paths); round++) {
            struct recorded recorded;
            assert_true(recorded_read(paths[round % COUNT_OF(paths)], 0, &recorded));
            recorded_coarsen(&recorded, factor, random_below(&seed, factor));
            check_window(&recorded, &score);
            recorded_free(&recorded);
        }
        assert_true(score.measured > 0);
    }
}

static void another_process_is_not_charged_to_this_one(void **state)
{
    (void)state;
    assert_true(score_of(RECORDING("two-processes-2us")).measured > 0);
    assert_true(score_of(RECORDING("preempted")).preempted > 0);
}

static void a_launch_beside_a_quiet_one_is_measured(void **state)
{
    (void)state;
    struct score score = score_of(RECORDING("beside-quiet"));
    assert_true(score.long_launches > 0);
    assert_int_equal(score.long_measured, score.long_launches);
}

static void a_300_millisecond_launch_is_measured_though_cut(void **state)
{
    (void)state;
    struct score score = score_of(RECORDING("long"));
    assert_int_equal(score.long_launches, 0);
    assert_true(score.launches > 0);
    assert_int_equal(score.measured, score.launches);
}

static void samples_from_a_sampler_fit_the_launches(void **state)
{
    (void)state;
    struct score score = score_of(RECORDING("served"));
    assert_true(score.long_measured > 0.99 * (double)score.long_launches);
}

static bool holds_if_shifted(struct recorded *recorded, int64_t shift_ns)
{
    for (size_t i = 0; i < recorded->trace.launch_count; i++) {
        recorded->trace.launches[i].start_ns += shift_ns;
        recorded->trace.launches[i].end_ns += shift_ns;
    }
    return alignment_holds(&recorded->samples, &recorded->trace);
}

static void clocks_that_disagree_are_noticed_and_no_others(void **state)
{
    (void)state;
    const char *paths[] = {RECORDING("served"),       RECORDING("stream-1us"),
                           RECORDING("graph-1us"),    RECORDING("stream-5us"),
                           RECORDING("gpt2-2us"),     RECORDING("long"),
                           RECORDING("beside-quiet"), RECORDING("two-processes-2us")};
    struct recorded recorded;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        for (int index = 0; recorded_read(paths[i], index, &recorded); index++) {
            assert_true(holds_if_shifted(&recorded, 0));
            if (i == 0) {
                assert_false(holds_if_shifted(&recorded, 3000));
                assert_false(holds_if_shifted(&recorded, -6000));
            }
            recorded_free(&recorded);
        }
    }
}

static void drift_is_noticed_where_launches_follow_each_other_within_a_sample(void **state)
{
    (void)state;
    for (int index = 0; index < 3; index++) {
        struct recorded recorded;
        assert_true(recorded_read(RECORDING("served-drifting"), index, &recorded));
        assert_int_equal(holds_if_shifted(&recorded, 0), index == 0);
        recorded_free(&recorded);
    }
}

static void most_of_a_training_step_is_measured(void **state)
{
    (void)state;
    for (int index = 0; index < 2; index++) {
        struct recorded recorded;
        struct window window;
        double all_ns = 0, measured_ns = 0;
        assert_true(recorded_read(RECORDING("gpt2-2us"), index, &recorded));
        assert_int_equal(window_join(&window, &recorded.samples, &recorded.trace, 0), WINDOW_OK);
        for (size_t i = 0; i < window.row_count; i++) {
            const int64_t *cells = window.rows[i].cells;
            all_ns += (double)cells[COLUMN_MEASURED_NS];
            if (cells[COLUMN_LOAD_WAVEFRONTS] != NOT_MEASURED)
                measured_ns += (double)cells[COLUMN_MEASURED_NS];
        }
        assert_near(measured_ns / all_ns, 1, 0.05);
        window_free(&window);
        recorded_free(&recorded);
    }
}

static void samples_without_timestamps_are_not_taken_for_no_conflicts(void **state)
{
    (void)state;
    struct recorded recorded;
    struct window window;
    assert_true(recorded_read(RECORDING("gpt2-2us"), 2, &recorded));
    assert_int_equal(window_join(&window, &recorded.samples, &recorded.trace, 0),
                     WINDOW_BAD_SAMPLES);
    assert_int_equal(window.row_count, 0);
    recorded_free(&recorded);
}

static void a_recording_reads_back_as_it_was_written(void **state)
{
    (void)state;
    struct recorded first, second;
    struct buffer text = {0};
    char path[] = "recording-XXXXXX";
    int fd = mkstemp(path);
    assert_true(recorded_read(RECORDING("preempted"), 1, &first));
    recording_write(&text, 1, &first.samples, &first.trace);
    assert_int_equal(buffer_write_fd(&text, fd), 0);
    close(fd);
    assert_true(recorded_read(path, 0, &second));
    unlink(path);
    assert_int_equal(second.samples.count, first.samples.count);
    assert_memory_equal(second.samples.items, first.samples.items,
                        first.samples.count * sizeof(struct sample));
    assert_int_equal(second.trace.launch_count, first.trace.launch_count);
    assert_int_equal(second.trace.kernel_count, first.trace.kernel_count);
    buffer_free(&text);
    recorded_free(&first);
    recorded_free(&second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_launches_on_a_stream_or_in_a_graph_are_all_measured),
        cmocka_unit_test(a_coarse_interval_leaves_short_launches_without_counters),
        cmocka_unit_test(no_interval_gives_a_launch_a_wrong_degree),
        cmocka_unit_test(another_process_is_not_charged_to_this_one),
        cmocka_unit_test(a_launch_beside_a_quiet_one_is_measured),
        cmocka_unit_test(a_300_millisecond_launch_is_measured_though_cut),
        cmocka_unit_test(samples_from_a_sampler_fit_the_launches),
        cmocka_unit_test(clocks_that_disagree_are_noticed_and_no_others),
        cmocka_unit_test(drift_is_noticed_where_launches_follow_each_other_within_a_sample),
        cmocka_unit_test(most_of_a_training_step_is_measured),
        cmocka_unit_test(samples_without_timestamps_are_not_taken_for_no_conflicts),
        cmocka_unit_test(a_recording_reads_back_as_it_was_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
