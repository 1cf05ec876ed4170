/* Where windows fall in a job's step, which is told in milliseconds here. */
#include <string.h>

#include "hash.h"
#include "sweep.h"
#include "times.h"
#include "unit.h"

#define NOW_NS (1700000000 * SECOND_NS)
#define INTERVAL_NS 8000
#define WINDOW_NS ((int64_t)WINDOW_SAMPLES * INTERVAL_NS)
#define LONGEST_STEP 130

struct job {
    int64_t step_ms;
    int64_t early_wait_ns; /* a second wait comes this long before each step's end, if not 0 */
    int64_t held_ns;       /* a visit lengthens the first step that it sees by this much */
    int64_t known_ns;      /* the step, as the last visit saw it */
    bool hides_last_wait;
    uint64_t seed;
    struct sweep sweep;
    unsigned seen[LONGEST_STEP]; /* by how many windows, for each millisecond of the step */
};

static uint64_t draw(struct job *job)
{
    return hash_mix(++job->seed);
}

/* The window is ready at a random point of the step. */
static void take_window(struct job *job)
{
    int64_t step_ns = job->step_ms * MILLISECOND_NS, waits_ns[8] = {NOW_NS - job->held_ns};
    int64_t now_ns = NOW_NS + 2 * step_ns + (int64_t)(draw(job) % (uint64_t)step_ns);
    size_t count = 1;
    for (int64_t end_ns = NOW_NS + step_ns; end_ns <= NOW_NS + 3 * step_ns; end_ns += step_ns) {
        if (job->early_wait_ns && end_ns - job->early_wait_ns <= now_ns)
            waits_ns[count++] = end_ns - job->early_wait_ns;
        if (end_ns <= now_ns)
            waits_ns[count++] = end_ns;
    }
    struct sweep_moment moment = {INTERVAL_NS, sweep_step_ns(waits_ns, count, job->known_ns),
                                  job->hides_last_wait ? 0 : now_ns - waits_ns[count - 1],
                                  draw(job)};
    int64_t delay_ns = sweep_delay_ns(&job->sweep, &moment);
    assert_in_range(delay_ns, 0, step_ns - 1);
    for (int64_t ms = 0; ms < job->step_ms; ms++)
        job->seen[ms] +=
            (NOW_NS + 5 * step_ns + ms * MILLISECOND_NS - now_ns - delay_ns) % step_ns < WINDOW_NS;
}

static void one_lap_misses_no_part_of_the_step(void **state)
{
    (void)state;
    for (uint64_t trial = 0; trial < 1000; trial++) {
        struct job job = {.step_ms = 19 + (int64_t)(trial % (LONGEST_STEP - 18)),
                          .early_wait_ns = trial % 3 ? 0 : 50 * MICROSECOND_NS,
                          .seed = trial << 32};
        for (int64_t ns = 0; ns < job.step_ms * MILLISECOND_NS * 21 / 20; ns += WINDOW_NS)
            take_window(&job);
        for (int64_t ms = 0; ms < job.step_ms; ms++)
            assert_true(job.seen[ms] > 0);
    }
}

/* As on a GPU, where the steps of 49 ms that a visit saw first took up to 57. */
static void any_three_windows_cover_a_step_that_visits_disturb(void **state)
{
    (void)state;
    for (uint64_t trial = 0; trial < 1000; trial++) {
        struct job job = {.step_ms = 49, .known_ns = 49 * MILLISECOND_NS, .seed = trial << 32};
        for (uint64_t window = 0; window < trial % 5 + 3; window++) {
            if (window == trial % 5)
                memset(job.seen, 0, sizeof job.seen);
            job.held_ns = (int64_t)(draw(&job) % (8 * MILLISECOND_NS));
            take_window(&job);
        }
        for (int64_t ms = 0; ms < job.step_ms; ms++)
            assert_true(job.seen[ms] > 0);
    }
}

static void every_part_is_seen_as_often_wherever_the_job_waits(void **state)
{
    (void)state;
    const int windows = 20000;
    for (int64_t early_ms = 0; early_ms < 49; early_ms += 6) {
        struct job job = {.step_ms = 49, .early_wait_ns = early_ms * MILLISECOND_NS};
        for (int window = 0; window < windows; window++) {
            job.hides_last_wait = window % 5 == 0;
            take_window(&job);
        }
        for (int64_t ms = 0; ms < job.step_ms; ms++)
            assert_near(job.seen[ms] / (windows * 18.0 / 49), 1, 0.05);
    }
}

static void a_window_does_not_wait_where_that_would_not_help(void **state)
{
    (void)state;
    const struct {
        int64_t step_ms, interval_ns;
    } cases[] = {{0, 8000}, {17, 8000}, {49, 1000}, {900, 128000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sweep_moment moment = {cases[i].interval_ns, cases[i].step_ms * MILLISECOND_NS, 1,
                                      hash_mix(i + 1)};
        assert_int_equal(sweep_delay_ns(&(struct sweep){0}, &moment), 0);
    }
}

static void one_wait_leaves_the_step_as_it_was_known(void **state)
{
    (void)state;
    assert_int_equal(sweep_step_ns((int64_t[]){NOW_NS}, 1, 77), 77);
}

static void the_known_step_counts_only_where_the_waits_come_near_it(void **state)
{
    (void)state;
    const int64_t waits_ns[] = {NOW_NS, NOW_NS + 100};
    assert_int_equal(sweep_step_ns(waits_ns, 2, 90), 90);
    assert_int_equal(sweep_step_ns(waits_ns, 2, 50), 100);
    assert_int_equal(sweep_step_ns(waits_ns, 2, 110), 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_lap_misses_no_part_of_the_step),
        cmocka_unit_test(any_three_windows_cover_a_step_that_visits_disturb),
        cmocka_unit_test(every_part_is_seen_as_often_wherever_the_job_waits),
        cmocka_unit_test(a_window_does_not_wait_where_that_would_not_help),
        cmocka_unit_test(one_wait_leaves_the_step_as_it_was_known),
        cmocka_unit_test(the_known_step_counts_only_where_the_waits_come_near_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
