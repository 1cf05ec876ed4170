/* Ten times the data may take ten times the work, and no more. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "scene.h"
#include "steps.h"

static void reopen_empty(struct scene *scene)
{
    scene_close(scene);
    assert_int_equal(truncate(scene->path, 0), 0);
    scene_open(scene);
}

static int64_t steps_of(struct scene *scene, const char *method, const char *target)
{
    scene_catch_up(scene);
    steps_take();
    scene_expect(scene, method, target, NULL);
    return steps_take();
}

static void deleting_a_run_grows_with_its_length(void **state)
{
    struct scene *scene = *state;
    int64_t steps[2];
    for (int i = 0; i < 2; i++) {
        reopen_empty(scene);
        for (int hour = 0; hour < (i ? 90 : 9) * 24; hour += 6, scene->now_ns += 6 * HOUR_NS) {
            scene_send_kernels(scene, 0, 0, 3);
            scene_send_kernels(scene, 3, 0, 3);
        }
        steps[i] = steps_of(scene, "DELETE", "runs/r0");
        assert_non_null(strstr(scene->reply.json.data, "\"up_to_date\":true"));
    }
    assert_in_range(steps[1], steps[0], 11 * steps[0]);
}

static void comparing_grows_with_the_kernels(void **state)
{
    struct scene *scene = *state;
    int64_t steps[2];
    for (int i = 0; i < 2; i++) {
        reopen_empty(scene);
        for (int run = 0; run <= 3; run += 3, scene->now_ns += MINUTE_NS)
            scene_send_kernels(scene, run, 0, i ? 3000 : 300);
        steps[i] = steps_of(scene, "GET", "compare?head=r3");
    }
    assert_in_range(steps[1], steps[0], 11 * steps[0]);
}

static int64_t steps_of_judging(struct scene *scene)
{
    steps_take();
    for (struct judging_round round = {0}; !round.is_over;)
        assert_int_equal(
            detection_judge(scene->daemon.store, &round, scene->now_ns, SECOND_NS, &scene->failure),
            STORE_OK);
    assert_int_equal(scene_sql(scene, DETECTION_HAS_WORK), 0);
    return steps_take();
}

/* The workload's share of lost time is over all of the run's kernels, so it reads each once. */
static void one_more_launch_has_no_other_kernel_judged(void **state)
{
    struct scene *scene = *state;
    int64_t storing[2], judging[2];
    for (int i = 0; i < 2; i++) {
        reopen_empty(scene);
        scene_send_kernels(scene, 0, 0, i ? 3000 : 300);
        scene_judge(scene);
        steps_take();
        scene_send_kernels(scene, 0, 5000, 1);
        scene_send_kernels(scene, 0, 7, 1);
        storing[i] = steps_take();
        assert_int_equal(scene_sql(scene, "SELECT count(*) FROM changed_kernels"), 2);
        judging[i] = steps_of_judging(scene);
    }
    assert_int_equal(storing[1], storing[0]);
    assert_in_range((judging[1] - judging[0]) / 2700, 0, 25);
}

static void one_more_launch_has_no_earlier_large_run_read(void **state)
{
    struct scene *scene = *state;
    int64_t judging[2];
    for (int i = 0; i < 2; i++) {
        reopen_empty(scene);
        scene_send_kernels(scene, 0, 0, i ? 6000 : 3000);
        scene->now_ns += MINUTE_NS;
        scene_send_kernels(scene, 3, 0, 10);
        steps_of_judging(scene);
        for (int times = 0; times < 2; times++) {
            scene_send_kernels(scene, 3, 7, 1);
            judging[i] = steps_of_judging(scene);
        }
    }
    assert_int_equal(judging[1], judging[0]);
}

static void a_page_of_kernels_opens_only_the_costliest_workloads(void **state)
{
    struct scene *scene = *state;
    scene_open(scene);
    scene_send_kernels(scene, 1, 0, 3000);
    for (int times = 0; times < 2; times++)
        scene_send_kernels(scene, 0, 0, 20);
    assert_in_range(steps_of(scene, "GET", "kernels?limit=5"), 1, 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(deleting_a_run_grows_with_its_length),
        SCENE_TEST(comparing_grows_with_the_kernels),
        SCENE_TEST(one_more_launch_has_no_other_kernel_judged),
        SCENE_TEST(one_more_launch_has_no_earlier_large_run_read),
        SCENE_TEST(a_page_of_kernels_opens_only_the_costliest_workloads),
    };
    steps_begin_counting();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
