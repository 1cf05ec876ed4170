/* What a view may see, and when it gives up. */
#include <stdio.h>
#include <string.h>

#include "scene.h"

/* Runs r0, r3 and r6 share their workload, kernels, host and GPU; r1 has a workload of its own. */
static void send_two_teams(struct scene *scene)
{
    scene_open(scene);
    scene->scope.teams = ",ours,";
    scene_send_kernels(scene, 0, 0, 2);
    scene->scope.teams = ",theirs,";
    scene_send_kernels(scene, 6, 0, 2);
    scene->now_ns += HOUR_NS;
    scene->conflicts *= 30;
    scene_send_kernels(scene, 3, 0, 5);
    for (int number = 0; number < 20; number++)
        scene_send(scene, 1, number);
    scene_judge(scene);
    struct buffer rule = {0};
    buffer_append_text(&rule, "{\"workload\":\"w1\",\"muted\":true}");
    scene_expect(scene, "POST", "rules", &rule);
    buffer_free(&rule);
}

static void a_team_s_lists_count_only_its_runs(void **state)
{
    static const char *const lists[] = {"kernels",
                                        "kernels?q=k",
                                        "runs",
                                        "workloads",
                                        "timeline",
                                        "gpus",
                                        "hosts",
                                        "totals?group_by=gpu_model",
                                        "totals?group_by=host"};
    struct scene *scene = *state;
    send_two_teams(scene);
    scene->scope.teams = ",ours,";
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        assert_int_equal(scene_launches_in(scene, lists[i]), 2);
        assert_null(strstr(scene->reply.json.data, "\"r3\""));
        assert_null(strstr(scene->reply.json.data, "\"n1\""));
    }
    static const char *const others[] = {"regressions", "rules"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        scene->scope.teams = ",ours,";
        assert_non_null(strstr(scene_expect(scene, "GET", others[i], NULL), "\"items\":[]"));
        scene->scope.teams = ",theirs,";
        assert_null(strstr(scene_expect(scene, "GET", others[i], NULL), "\"items\":[]"));
    }
}

static void another_team_s_things_are_not_found(void **state)
{
    static const struct {
        const char *target, *id_sql;
    } things[] = {
        {"kernels/%016llx", "SELECT id FROM kernels WHERE name = 'k4'"},
        {"kernels/%016llx/history", "SELECT id FROM kernels WHERE name = 'k4'"},
        {"kernels/%016llx/launches", "SELECT id FROM kernels WHERE name = 'k4'"},
        {"regressions/%016llx", "SELECT id FROM regressions"},
        {"runs/r%lld", "SELECT 3"},
        {"compare?head=r%lld", "SELECT 3"},
    };
    struct scene *scene = *state;
    char target[128];
    send_two_teams(scene);
    for (size_t i = 0; i < COUNT_OF(things); i++) {
        snprintf(target, sizeof target, things[i].target,
                 (long long)scene_sql(scene, things[i].id_sql));
        scene->scope.teams = ",theirs,";
        assert_null(strstr(scene_expect(scene, "GET", target, NULL), i == 3 ? "\"r1\"" : "\"r0\""));
        scene->scope.teams = ",ours,";
        assert_int_equal(scene_ask(scene, "GET", target, NULL), REPLY_NOT_FOUND);
        snprintf(target, sizeof target, things[i].target,
                 (long long)scene_sql(scene, "SELECT id FROM kernels WHERE name = 'k0'"));
        if (i < 3)
            assert_null(strstr(scene_expect(scene, "GET", target, NULL), "\"r3\""));
    }
}

static bool always(void *context)
{
    (void)context;
    return true;
}

static void a_long_query_stops_once_nobody_waits_for_it(void **state)
{
    struct scene *scene = *state;
    scene_open(scene);
    scene_send_kernels(scene, 0, 0, 3000);
    scene->give_up.is_due = always;
    assert_int_equal(scene_ask(scene, "GET", "kernels", NULL), REPLY_UNAVAILABLE);
    scene->give_up.is_due = NULL;
    assert_int_equal(scene_ask(scene, "GET", "kernels", NULL), REPLY_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_team_s_lists_count_only_its_runs),
        SCENE_TEST(another_team_s_things_are_not_found),
        SCENE_TEST(a_long_query_stops_once_nobody_waits_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
