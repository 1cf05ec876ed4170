/* The store's connections, and the functions that its SQL may use. */
#include <pthread.h>
#include <unistd.h>

#include "scene.h"

#define MEBIBYTE (INT64_C(1024) * 1024)

static atomic_bool readers_stop;

static void *read_without_a_break(void *store)
{
    struct failure failure;
    while (!readers_stop) {
        struct database *reader = store_begin_read(store, (struct give_up){0});
        database_integer(reader, "SELECT count(*) FROM launch_pieces", NULL);
        usleep(30000);
        store_end_read(store, reader, &failure);
    }
    return NULL;
}

static void write_four_mebibytes(struct database *writer, void *context)
{
    (void)context;
    database_change(writer, "REPLACE INTO launch_pieces VALUES (1, randomblob(4 << 20))", NULL);
}

static void the_log_stays_bounded_under_readers_that_overlap(void **state)
{
    struct scene *scene = *state;
    pthread_t readers[4];
    int64_t most_bytes = 0;
    scene_open(scene);
    for (size_t i = 0; i < COUNT_OF(readers); i++, usleep(7000))
        assert_int_equal(
            pthread_create(&readers[i], NULL, read_without_a_break, scene->daemon.store), 0);
    for (int i = 0; i < 100; i++) {
        store_write(scene->daemon.store, write_four_mebibytes, NULL, &scene->failure);
        struct database *reader = store_begin_lookup(scene->daemon.store);
        int64_t bytes = database_sizes(reader).log_bytes;
        store_end_read(scene->daemon.store, reader, &scene->failure);
        most_bytes = bytes > most_bytes ? bytes : most_bytes;
    }
    readers_stop = true;
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        pthread_join(readers[i], NULL);
    assert_int_equal(store_get_health(scene->daemon.store).counters[COUNTER_WRITE_FAILURES], 0);
    assert_in_range(most_bytes, 64 * MEBIBYTE, 290 * MEBIBYTE);
}

static void the_check_waits_for_no_query(void **state)
{
    struct scene *scene = *state;
    struct database *readers[6];
    scene_open(scene);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        readers[i] = store_begin_read(scene->daemon.store, (struct give_up){0});
    assert_int_equal(store_check(scene->daemon.store, &scene->failure), STORE_OK);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        store_end_read(scene->daemon.store, readers[i], &scene->failure);
}

static void functions_pass_over_null_and_sums_stop_at_their_limit(void **state)
{
    static const char *const truths[] = {
        "SELECT add_figure(NULL, NULL) ISNULL AND add_figure(NULL, 2) = 2 AND add_figure(.5, 1.0) "
        "= 1.5",
        "SELECT add_figure(9223372036854775806, 5) = 9223372036854775807",
        "SELECT sum_figure(column1) = 9007199254740993 FROM (VALUES (9007199254740992), (NULL), "
        "(1))",
        "SELECT sum_figure(1) ISNULL FROM runs",
        "SELECT greatest(NULL, -1) = -1 AND greatest(2, NULL) = 2 AND greatest(.5, .25) = .5",
        "SELECT least(NULL, 1) = 1 AND least(3, 2) = 2 AND least(2, 3) = 2 AND least(NULL, NULL) "
        "ISNULL",
    };
    scene_open(*state);
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        if (!scene_sql(*state, truths[i]))
            fail_msg("%s", truths[i]);
}

static void a_table_gains_the_column_of_a_new_counter(void **state)
{
    struct scene *scene = *state;
    scene_open(scene);
    scene_send(scene, 0, 0);
    scene_change(scene, "ALTER TABLE rollups RENAME COLUMN store_conflicts TO unused");
    scene_close(scene);
    scene_open(scene);
    scene_send(scene, 0, 1);
    scene_assert_history(scene, 2 * ROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_log_stays_bounded_under_readers_that_overlap),
        SCENE_TEST(the_check_waits_for_no_query),
        SCENE_TEST(functions_pass_over_null_and_sums_stop_at_their_limit),
        SCENE_TEST(a_table_gains_the_column_of_a_new_counter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
