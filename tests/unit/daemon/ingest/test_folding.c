/* A busy store: what waits to be folded is not lost, doubled or kept from those who need it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scene.h"

#define KILLS 100

static void a_flood_is_deferred_and_a_trickle_is_not(void **state)
{
    struct scene *scene = *state;
    scene->daemon.options.prompt_burst = 5;
    scene_open(scene);
    for (int number = 0; number < 20; number++)
        scene_send(scene, number % 4, number);
    assert_int_equal(scene_launches_in(scene, "kernels"), 5 * ROWS);
    assert_int_equal(folding_backlog(scene->daemon.ingest.folding), 15);
    assert_int_equal(scene_ask(scene, "GET", "regressions", NULL), REPLY_OK);
    assert_non_null(strstr(scene->reply.json.data, "\"up_to_date\":false"));

    scene->now_ns += 2 * SECOND_NS;
    scene_send(scene, 0, 20);
    assert_int_equal(scene_launches_in(scene, "kernels"), 6 * ROWS);
    scene_catch_up(scene);
    scene_assert_history(scene, 21 * ROWS);
    assert_int_equal(folding_backlog(scene->daemon.ingest.folding), 0);
}

static void a_young_run_does_not_wait_behind_a_flood(void **state)
{
    struct scene *scene = *state;
    scene->daemon.options.prompt_burst = 0;
    scene->daemon.options.young_burst = 3;
    scene_open(scene);
    scene_send(scene, 0, 0);
    scene->now_ns += 2 * MINUTE_NS;
    for (int number = 1; number <= 5; number++) {
        scene_send(scene, 0, number);
        scene_send(scene, 1, number);
    }
    assert_int_equal(scene_launches_in(scene, "runs?run=r1"), 3 * ROWS);
    scene_assert_history(scene, 4 * ROWS);
}

static void fail_on_log(const char *message)
{
    fail_msg("%s", message);
}

static void compare_sees_a_deferred_batch_at_once(void **state)
{
    struct scene *scene = *state;
    scene->daemon.options.prompt_burst = 0;
    scene_open(scene);
    scene_send(scene, 1, 9); /* its round makes the others wait for the next */
    assert_true(folding_start(scene->daemon.ingest.folding, fail_on_log, &scene->failure));
    while (scene_sql(scene, "SELECT count(*) FROM unfolded") > 0)
        usleep(1000);
    struct buffer text = {0};
    for (int run = 0; run < 4; run++, scene->now_ns += HOUR_NS) {
        buffer_clear(&text);
        scene_write_batch(scene, (const char[]){(char)('a' + run), '\0'}, run, &text);
        scene_expect(scene, "POST", "batches", &text);
    }
    buffer_free(&text);
    assert_int_equal(scene_ask(scene, "GET", "compare?head=r3", NULL), REPLY_OK);
    assert_non_null(strstr(scene->reply.json.data, "\"base\":\"r0\""));
    assert_non_null(strstr(scene->reply.json.data, "\"like_for_like\":true"));
    scene_close(scene);
    scene_open(scene);
    scene_catch_up(scene);
    scene_assert_history(scene, 5 * ROWS);
}

static void a_deleted_run_takes_its_waiting_batches_with_it(void **state)
{
    struct scene *scene = *state;
    scene->daemon.options.prompt_burst = 2;
    scene_open(scene);
    for (int number = 0; number < 10; number++)
        scene_send(scene, number % 2 * 3, number);
    assert_int_equal(scene_ask(scene, "DELETE", "runs/r3", NULL), REPLY_OK);
    assert_true(scene_send(scene, 3, 1));
    scene_catch_up(scene);
    scene_assert_history(scene, 6 * ROWS);
    assert_int_equal(scene_held_launches(scene), 6 * ROWS);
}

/* Each number is told once it is acknowledged. A failed check would return into cmocka. */
static void send_until_killed(struct scene *scene, int number, int fd)
{
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    scene_open(scene);
    for (;; number++) {
        scene->now_ns = START_NS + number * 7 * MINUTE_NS;
        scene_send(scene, number % 5, number);
        if (write(fd, &number, sizeof number) != sizeof number)
            abort();
        if (number % 3 == 0)
            scene_catch_up(scene);
    }
}

static void a_kill_while_folding_or_settling_loses_and_doubles_nothing(void **state)
{
    struct scene *scene = *state;
    uint64_t seed = 9;
    int last = -1;
    scene->daemon.options.prompt_burst = 0;
    for (int kill_count = 0; kill_count < KILLS; kill_count++) {
        int ends[2], status;
        assert_int_equal(pipe(ends), 0);
        pid_t child = fork();
        if (child == 0)
            send_until_killed(scene, last + 1, ends[1]);
        close(ends[1]);
        assert_int_equal(read(ends[0], &last, sizeof last), sizeof last);
        usleep((useconds_t)random_below(&seed, 20000));
        kill(child, SIGKILL);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(WTERMSIG(status), SIGKILL);
        while (read(ends[0], &last, sizeof last) > 0)
            continue;
        close(ends[0]);
    }
    scene_open(scene);
    last++;
    scene->now_ns = START_NS + last * 7 * MINUTE_NS;
    scene_send(scene, last % 5, last);
    scene_catch_up(scene);
    scene_assert_history(scene, (last + 1) * ROWS);
    assert_int_equal(scene_held_launches(scene), (last + 1) * ROWS);
    scene_assert_intact(scene);
}

static void a_damaged_arrival_is_set_aside_and_the_rest_go_on(void **state)
{
    static const char *const damages[] = {"figures = x'ff'", "breakdown = x'0102'",
                                          "evidence = x'00'", "method = 77"};
    struct scene *scene = *state;
    int count = COUNT_OF(damages);
    scene->daemon.options.prompt_burst = 0;
    scene_open(scene);
    for (int i = 0; i < count; i++) {
        char sql[128];
        snprintf(sql, sizeof sql,
                 "UPDATE arrivals SET %s WHERE id = (SELECT max(id) FROM arrivals)", damages[i]);
        scene_send(scene, 0, 2 * i);
        scene_change(scene, sql);
        scene_send(scene, 0, 2 * i + 1);
    }
    scene_catch_up(scene);
    scene_assert_history(scene, count * ROWS);
    assert_int_equal(scene_held_launches(scene), count * ROWS);
    assert_int_equal(scene_sql(scene, "SELECT count(*) FROM damaged"), count);
    assert_int_equal(store_get_health(scene->daemon.store).counters[COUNTER_DAMAGED], count);
    assert_non_null(strstr(scene_expect(scene, "GET", "runs/r0", NULL), "damaged_batch"));

    scene_change(scene, "INSERT INTO held_evidence VALUES (1, 1, 480000, 5, x'00')");
    scene_catch_up(scene);
    assert_false(scene_sql(scene, FOLDING_HAS_WORK));
    assert_int_equal(scene_sql(scene, "SELECT count(*) FROM damaged"), count + 1);
}

static void a_read_never_writes(void **state)
{
    struct scene *scene = *state;
    scene->daemon.options.prompt_burst = 0;
    scene_open(scene);
    scene_send(scene, 0, 0);
    int64_t version = scene_sql(scene, "PRAGMA data_version");
    scene_expect(scene, "GET", "compare?head=r0", NULL);
    scene_expect(scene, "GET", "kernels", NULL);
    assert_int_equal(scene_sql(scene, "PRAGMA data_version"), version);
}

static void a_long_list_of_kernels_is_settled_whole(void **state)
{
    struct scene *scene = *state;
    scene_open(scene);
    for (int count = 1023; count <= 1025; count++, scene->now_ns += HOUR_NS)
        scene_send_kernels(scene, 0, 0, 2 * count);
    scene->now_ns += HOUR_NS;
    scene_catch_up(scene);
    assert_int_equal(scene_sql(scene, "SELECT count(*) FROM rollups WHERE level = 0"), 0);
    assert_int_equal(scene_launches_in(scene, "workloads"), 6 * 1024);
    assert_int_equal(scene_launches_in(scene, "workloads?q=k"), 6 * 1024);
    assert_int_equal(scene_launches_in(scene, "runs?q=k"), 6 * 1024);
    scene_assert_intact(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_flood_is_deferred_and_a_trickle_is_not),
        SCENE_TEST(a_young_run_does_not_wait_behind_a_flood),
        SCENE_TEST(compare_sees_a_deferred_batch_at_once),
        SCENE_TEST(a_deleted_run_takes_its_waiting_batches_with_it),
        SCENE_TEST(a_kill_while_folding_or_settling_loses_and_doubles_nothing),
        SCENE_TEST(a_damaged_arrival_is_set_aside_and_the_rest_go_on),
        SCENE_TEST(a_read_never_writes),
        SCENE_TEST(a_long_list_of_kernels_is_settled_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
