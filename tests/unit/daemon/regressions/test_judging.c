/* The store's rounds of judging, and what the deletion or expiry of runs does to its verdicts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "batch_reader.h"
#include "removal.h"
#include "rules.h"
#include "scene.h"

#define NOW_NS (START_NS + 1000 * HOUR_NS)
#define REQUESTS 100000

static struct failure failure;
static int batch_count;

static struct scene *open_scene(void)
{
    void *state;
    assert_int_equal(scene_create(&state), 0);
    struct scene *scene = state;
    scene->now_ns = NOW_NS;
    scene->daemon.options.history_life_ns = DAY_NS;
    scene_open(scene);
    return scene;
}

static void close_scene(struct scene *scene)
{
    assert_int_equal(scene_destroy((void *[]){scene}), 0);
}

static void check(enum store_status status)
{
    if (status != STORE_OK)
        fail_msg("%s", failure.message);
}

/* Run N starts in hour N, and has the id rN and the commit cN. */
static void add_to(struct scene *scene, const char *workload, int run, int hour, double degree)
{
    char text[1024], time[TIME_TEXT_BYTES];
    time_format(START_NS + hour * HOUR_NS, time);
    snprintf(text, sizeof text,
             "{\"format\":1,\"id\":\"b%d\",\"launches\":1,\"time\":\"%s\",\"method\":\"sampled\","
             "\"run\":{\"id\":\"r%d\",\"workload\":\"%s\",\"commit\":\"c%d\"},"
             "\"source\":{\"gpu_model\":\"H200\"},\"kernels\":[{\"symbol\":\"f\"}],"
             "\"columns\":[\"kernel\",\"load_conflicts\",\"load_wavefronts\"]}\n[0,%.0f,%.0f]\n",
             batch_count++, time, run, workload, run, REQUESTS * (degree - 1), REQUESTS * degree);
    struct batch *batch;
    bool is_duplicate;
    assert_int_equal(batch_read(text, strlen(text), &batch, &failure), BATCH_READ_OK);
    check(ingest_batch(&scene->daemon.ingest, batch, NULL, NOW_NS, &is_duplicate, &failure));
    check(folding_do_urgent(scene->daemon.ingest.folding, &failure));
    batch_read_free(batch);
}

static void add(struct scene *scene, int run, double degree)
{
    add_to(scene, "w", run, run, degree);
}

static void forget(struct scene *scene, int run, bool has_expired)
{
    char id[16], sql[64];
    bool is_finished;
    snprintf(id, sizeof id, "r%d", run);
    snprintf(sql, sizeof sql, "UPDATE runs SET heard_hour = 0 WHERE run = '%s'", id);
    if (has_expired)
        scene_change(scene, sql);
    else
        check(removal_delete_run(scene->daemon.store, &(struct author){.now_ns = NOW_NS}, id, NULL,
                                 &is_finished, &failure));
    scene_catch_up(scene);
}

/* Newest first. It lasts until the scene's next reply. */
static const char *listed(struct scene *scene)
{
    struct regression_list found = {0};
    struct view view;
    view_open(&view, &scene->daemon.ingest, scene->scope, NOW_NS, scene->give_up);
    query_regressions(&view, &(struct list){.limit = 999}, &found);
    check(view_close(&view, &failure));
    buffer_clear(&scene->reply.json);
    for (size_t i = 0; i < found.count; i++) {
        const struct regression *each = &found.items[i];
        if (strcmp(each->state, "withdrawn") != 0)
            buffer_format(&scene->reply.json, "%s %s..%s %.2f>%.2f %s;", each->kernel,
                          each->last_good_commit, each->first_commit, each->before, each->after,
                          each->resolved_run ? each->resolved_run : each->state);
    }
    regression_list_free(&found);
    return buffer_text(&scene->reply.json);
}

static const char *verdicts(struct scene *scene)
{
    scene_judge(scene);
    return listed(scene);
}

static double next_degree(uint64_t *seed, double degree)
{
    static const double degrees[] = {1, 1, 1.1, 2, 16};
    return random_below(seed, 8) == 0 ? degrees[random_below(seed, COUNT_OF(degrees))] : degree;
}

static void deleted_runs_leave_the_verdicts_of_the_others(void **state)
{
    (void)state;
    struct scene *with = open_scene(), *without = open_scene();
    uint64_t seed = 1;
    double degree = 1;
    for (int run = 0; run < 150; run++) {
        degree = next_degree(&seed, degree);
        add(with, run, run % 7 == 3 ? 30 : degree);
        if (run % 7 != 3)
            add(without, run, degree);
        if (run % 10 == 0)
            scene_judge(with);
    }
    for (int run = 3; run < 150; run += 7) {
        forget(with, run, false);
        if (run % 2 == 0)
            scene_judge(with);
    }
    assert_true(strlen(verdicts(without)) > 100);
    assert_string_equal(verdicts(with), verdicts(without));
    close_scene(with);
    close_scene(without);
}

static void expiry_drops_only_what_has_ended(void **state)
{
    (void)state;
    struct scene *expiring = open_scene(), *keeping = open_scene();
    uint64_t seed = 2;
    double degree = 1;
    for (int run = 0; run < 200; run++) {
        degree = next_degree(&seed, degree);
        add(expiring, run, degree);
        add(keeping, run, degree);
        if (run >= 20)
            forget(expiring, run - 20, true);
        if (run % 3 != 0)
            continue;
        const char *left = verdicts(expiring), *all = verdicts(keeping);
        for (size_t length; (length = strcspn(left, ";")) > 0; left += length + 1)
            assert_non_null(memmem(all, strlen(all), left, length));
        const char *open = "SELECT count(*) FROM regressions WHERE state = 'open'";
        assert_int_equal(scene_sql(expiring, open), scene_sql(keeping, open));
    }
    assert_true(2 * strlen(verdicts(expiring)) < strlen(verdicts(keeping)));
    close_scene(expiring);
    close_scene(keeping);
}

static void ignore_rule(void *context, const struct rule *rule)
{
    (void)context, (void)rule;
}

static void a_regression_outlives_its_runs_and_a_replay(void **state)
{
    (void)state;
    struct scene *scene = open_scene();
    for (int run = 1; run <= 9; run++)
        add(scene, run, run < 3 ? 1 : 4);
    for (int run = 1; run <= 6; run++)
        forget(scene, run, true);
    struct rule rule = {.workload = "w", .kernel_id = NOT_MEASURED, .values = {0.1}};
    check(rules_set(scene->daemon.store, &(struct author){.now_ns = NOW_NS}, &rule, 1, ignore_rule,
                    NULL, &failure));
    assert_string_equal(verdicts(scene), "f c2..c3 1.00>4.00 open;");
    add(scene, 10, 1);
    assert_string_equal(verdicts(scene), "f c2..c3 1.00>4.00 r10;");
    for (int run = 7; run <= 10; run++)
        forget(scene, run, true);
    assert_int_equal(scene_sql(scene, "SELECT (SELECT count(*) FROM series) + count(*)"
                                      " + (SELECT count(*) FROM checkpoints) FROM regressions"),
                     0);
    close_scene(scene);
}

static void a_regression_outlives_its_runs_and_the_rules_that_found_it(void **state)
{
    static const char *const changes[] = {"UPDATE checkpoints SET version = version - 1",
                                          "UPDATE checkpoints SET state = 'damaged'"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct scene *scene = open_scene();
        for (int run = 1; run <= 9; run++)
            add(scene, run, run < 3 ? 1 : 4);
        for (int run = 1; run <= 6; run++)
            forget(scene, run, true);
        scene_change(scene, changes[i]);
        add(scene, 10, 4);
        assert_string_equal(verdicts(scene), "f c2..c3 1.00>4.00 open;");
        add(scene, 11, 1);
        if (i == 0)
            assert_string_equal(verdicts(scene), "f c2..c3 1.00>4.00 r11;");
        close_scene(scene);
    }
}

static void deliver(struct scene *scene, enum alert_event event, const char *state)
{
    static struct outbox_message message;
    struct outbox_request request = {.receiver_id = 1, .now_ns = NOW_NS};
    struct regression_list found = {0};
    check(outbox_next_message(scene->daemon.store, &request, &message, &found, &failure));
    assert_int_equal(message.event, event);
    assert_int_equal(found.count, 1);
    assert_string_equal(found.items->first_run, "r2");
    assert_string_equal(found.items->state, state);
    regression_list_free(&found);
    check(outbox_record_delivery(scene->daemon.store, &request, &message, NULL, &failure));
}

static void deleting_a_run_ends_the_alert_that_it_caused(void **state)
{
    (void)state;
    for (int hours_later = 0; hours_later <= 5; hours_later += 5) {
        struct scene *scene = open_scene();
        int64_t dropped;
        struct receiver_item receiver = {.id = 1, .kind = "webhook", .server = "test"};
        check(
            outbox_set_receivers(scene->daemon.store, &receiver, 1, 0, NOW_NS, &dropped, &failure));
        add(scene, 1, 1);
        add(scene, 2, 1);
        add_to(scene, "w", 2, 2 + hours_later, 16);
        scene_judge(scene);
        deliver(scene, ALERT_FIRING, "open");
        forget(scene, 2, false);
        scene_judge(scene);
        deliver(scene, ALERT_ENDED, "withdrawn");
        close_scene(scene);
    }
}

static void a_new_run_does_not_wait_for_a_backlog(void **state)
{
    (void)state;
    struct scene *scene = open_scene();
    for (int i = 0; i < 200; i++) {
        char workload[32];
        snprintf(workload, sizeof workload, "busy-%d", i);
        add_to(scene, workload, 0, 0, 1);
    }
    add(scene, 1, 1);
    add(scene, 2, 16);
    /* With no budget, a slice takes one step of the round and one for the newest run. */
    struct judging_round round = {0};
    for (int slice = 0; slice < 30; slice++)
        check(detection_judge(scene->daemon.store, &round, NOW_NS, 0, &failure));
    assert_false(round.has_all_runs);
    assert_string_equal(listed(scene), "f c1..c2 1.00>16.00 open;");
    close_scene(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deleted_runs_leave_the_verdicts_of_the_others),
        cmocka_unit_test(expiry_drops_only_what_has_ended),
        cmocka_unit_test(a_regression_outlives_its_runs_and_a_replay),
        cmocka_unit_test(a_regression_outlives_its_runs_and_the_rules_that_found_it),
        cmocka_unit_test(deleting_a_run_ends_the_alert_that_it_caused),
        cmocka_unit_test(a_new_run_does_not_wait_for_a_backlog),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
