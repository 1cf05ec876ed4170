/* What expires, when, and what stays true afterwards. */
#include <stdio.h>
#include <string.h>

#include "scene.h"

static void launches_expire_by_age_and_their_history_stays(void **state)
{
    struct scene *scene = *state;
    scene->daemon.options.launch_life_ns = 7 * DAY_NS;
    scene_open(scene);
    for (int day = 0; day < 10; day++, scene->now_ns += DAY_NS)
        for (int number = 0; number < 20; number++)
            scene_send(scene, day % 2, day * 20 + number);
    scene->now_ns += MINUTE_NS;
    scene_catch_up(scene);
    assert_int_equal(scene_held_launches(scene), 6 * 20 * ROWS);

    scene->now_ns += 7 * DAY_NS;
    scene_catch_up(scene);
    assert_int_equal(scene_held_launches(scene), 0);
    assert_int_equal(scene_sql(scene, "SELECT count(*) FROM launch_pieces"), 1);
    assert_false(scene_send(scene, 0, 0));
    scene_assert_history(scene, 200 * ROWS);

    assert_true(scene_send(scene, 0, 999));
    assert_int_equal(scene_held_launches(scene), ROWS);
}

static void the_cap_holds_and_space_is_used_again(void **state)
{
    struct scene *scene = *state;
    int64_t pages = 0;
    scene->daemon.options.launch_cap_bytes = 50000;
    scene->daemon.options.prompt_burst = 0;
    scene_open(scene);
    for (int round = 0; round < 12; round++) {
        for (int number = 0; number < 150; number++)
            scene_send(scene, 0, round * 150 + number);
        scene_catch_up(scene);
        assert_in_range(scene_sql(scene, "SELECT sum(length) FROM launches"), 49000, 50000);
        if (round == 2)
            pages = scene_sql(scene, "PRAGMA page_count");
    }
    assert_in_range(scene_sql(scene, "PRAGMA page_count"), 1, pages + 3);
    assert_int_equal(scene_held_launches(scene),
                     scene_sql(scene, "SELECT held_launches FROM runs"));
    scene_assert_history(scene, 12 * 150 * ROWS);
}

static void past_its_quota_a_run_feeds_the_rollups_only(void **state)
{
    struct scene *scene = *state;
    scene->daemon.options.run_quota = 3 * ROWS;
    scene->daemon.options.launch_life_ns = DAY_NS;
    scene->daemon.options.prompt_burst = 2;
    scene_open(scene);
    for (int number = 0; number < 10; number++)
        scene_send(scene, 0, number);
    scene_send(scene, 1, 0);
    scene_catch_up(scene);
    assert_int_equal(scene_held_launches(scene), 4 * ROWS);
    assert_int_equal(store_get_health(scene->daemon.store).counters[COUNTER_LAUNCHES_PAST_QUOTA],
                     7 * ROWS);
    scene_assert_history(scene, 11 * ROWS);
    assert_non_null(
        strstr(scene_expect(scene, "GET", "runs/r0", NULL), "\"launches_past_quota\":350"));
    char target[64];
    snprintf(target, sizeof target, "kernels/%016llx/launches",
             (long long)scene_sql(scene, "SELECT id FROM kernels WHERE workload = 'w0'"));
    assert_non_null(
        strstr(scene_expect(scene, "GET", target, NULL), "\"launches_past_quota\":175"));

    scene->now_ns += 2 * DAY_NS;
    scene_catch_up(scene);
    scene_send(scene, 0, 10);
    assert_int_equal(scene_held_launches(scene), ROWS);
}

static void a_run_expires_whole_once_nothing_has_come_for_long(void **state)
{
    static const char *const tables[] = {"runs",           "removed_runs",    "batch_ids",
                                         "kernel_runs",    "rollups",         "rollup_kernels",
                                         "stale_rollups",  "changed_kernels", "gpu_hours",
                                         "launches",       "evidence",        "series",
                                         "checkpoints",    "arrivals",        "kernel_keys",
                                         "kernel_symbols", "names",           "symbols",
                                         "workloads",      "hosts",           "gpus"};
    struct scene *scene = *state;
    scene->daemon.options.history_life_ns = 30 * DAY_NS;
    scene_open(scene);
    for (int day = 0; day < 40; day++, scene->now_ns += DAY_NS) {
        scene_send(scene, 0, day);
        scene_send(scene, day + 1, 0);
        scene_catch_up(scene);
    }
    scene_assert_history(scene, (40 + 31) * ROWS);
    assert_int_equal(scene_launches_in(scene, "runs?run=r0"), 40 * ROWS);
    assert_false(scene_send(scene, 10, 0));

    scene->now_ns += 31 * DAY_NS;
    scene_catch_up(scene);
    scene_assert_history(scene, 0);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        char sql[64];
        snprintf(sql, sizeof sql, "SELECT count(*) FROM %s", tables[i]);
        if (scene_sql(scene, sql) != 0)
            fail_msg("%s is not empty", tables[i]);
    }
}

static void names_go_with_their_last_run_and_can_come_back(void **state)
{
    struct scene *scene = *state;
    scene->daemon.options.history_life_ns = 30 * DAY_NS;
    scene->daemon.options.prompt_burst = 0;
    scene_open(scene);
    scene_send_kernels(scene, 0, 0, 2500);
    scene_catch_up(scene);
    scene->now_ns += 31 * DAY_NS;
    scene_send_kernels(scene, 3, 2490, 20); /* it still waits to be folded as the first expires */
    assert_int_equal(expiry_do_all(&scene->daemon.expiry, scene->now_ns, &scene->failure),
                     STORE_OK);
    assert_int_equal(scene_sql(scene, "SELECT count(*) FROM names"), 20);
    assert_int_equal(scene_sql(scene, "SELECT count(*) FROM symbols"), 20);
    scene_send_kernels(scene, 3, 0, 30); /* whose old ids the cache must not give */
    scene_catch_up(scene);
    scene_assert_history(scene, 50);
    assert_int_equal(scene_sql(scene, "SELECT count(name) FROM kernels"), 50);
}

static void rollups_grow_with_hours_and_not_with_batches(void **state)
{
    static const char rows[] =
        "SELECT (SELECT count(*) FROM rollups) + (SELECT count(*) FROM rollup_kernels)"
        " + (SELECT count(*) FROM"
        " gpu_hours) + (SELECT count(*) FROM evidence) + (SELECT count(*)"
        " FROM batch_ids)";
    struct scene *scene = *state;
    scene_open(scene);
    int64_t early_rows = 0;
    for (int number = 0; number < 300; number++) {
        scene_send(scene, 0, number);
        if (number == 40)
            early_rows = scene_sql(scene, rows);
    }
    assert_int_equal(scene_sql(scene, rows), early_rows);
}

static void an_id_is_known_exactly_if_it_was_sent(void **state)
{
    static const char *const stems[] = {"a", "a-", "a-0", "a-1", "", "0", "99999999999999999"};
    static char sent[600][40];
    struct scene *scene = *state;
    uint64_t seed = 3;
    scene_open(scene);
    for (size_t count = 0; count < COUNT_OF(sent); count++) {
        const char *stem = stems[random_below(&seed, COUNT_OF(stems))];
        int number = (int)random_below(&seed, 120);
        snprintf(sent[count], sizeof sent[count], number < 115 || !*stem ? "%s%d" : "%s", stem,
                 number);
        bool is_new = true;
        for (size_t i = 0; i < count; i++)
            is_new &= strcmp(sent[i], sent[count]) != 0;
        assert_int_equal(scene_send_id(scene, sent[count], random_below(&seed, 8) == 0), is_new);
    }
}

static void ids_that_come_out_of_order_end_as_one_range(void **state)
{
    struct scene *scene = *state;
    scene_open(scene);
    for (int number = 0; number < 101; number++)
        assert_true(scene_send(scene, 0, number * 37 % 101));
    assert_int_equal(scene_sql(scene, "SELECT count(*) FROM batch_ids"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(launches_expire_by_age_and_their_history_stays),
        SCENE_TEST(the_cap_holds_and_space_is_used_again),
        SCENE_TEST(past_its_quota_a_run_feeds_the_rollups_only),
        SCENE_TEST(a_run_expires_whole_once_nothing_has_come_for_long),
        SCENE_TEST(names_go_with_their_last_run_and_can_come_back),
        SCENE_TEST(rollups_grow_with_hours_and_not_with_batches),
        SCENE_TEST(an_id_is_known_exactly_if_it_was_sent),
        SCENE_TEST(ids_that_come_out_of_order_end_as_one_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
