/* The cap as writers keep to it, with no shipper running. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "spool_scene.h"
#include "spool_tally.h"

static void drops_past_the_cap_are_counted_and_worded(void **state)
{
    share_spool(state, 01777, 1);
    assert_int_equal(write_batches(state, "run-1", FILES_PER_MEBIBYTE + 6), FILES_PER_MEBIBYTE);
    struct batch batch = example("one-more");
    struct failure failure;
    assert_false(spool_write(*state, &batch, &failure));
    assert_non_null(strstr(failure.message, "is full"));

    struct contents contents = look_into(state, false);
    assert_int_equal(contents.batches, FILES_PER_MEBIBYTE);
    assert_non_null(
        strstr(contents.report, "\"code\":\"spool_full\",\"message\":\"7 batches were"));
    assert_non_null(strstr(contents.report, "\"run\":{\"id\":\"run-1\""));

    /* A tally on its way is sent again unchanged, and later drops start another. */
    assert_string_equal(look_into(state, false).report, contents.report);
    assert_int_equal(write_batches(state, "run-1", 2), 0);
    contents = look_into(state, true);
    assert_int_equal(contents.tallies, 2);
    assert_int_equal(contents.drops, 9);
    assert_int_equal(write_batches(state, "run-1", 3), 3);
}

static void many_runs_cannot_fill_the_spool_with_tallies(void **state)
{
    share_spool(state, 01777, 1);
    write_batches(state, "run", FILES_PER_MEBIBYTE);
    for (int i = 0; i < 50; i++) {
        char run[16];
        snprintf(run, sizeof run, "run-%d", i);
        assert_int_equal(write_batches(state, run, 2), 0);
    }
    struct contents contents = look_into(state, false);
    assert_int_equal(contents.drops, 100);
    assert_int_equal(contents.tallies, FILES_PER_MEBIBYTE / 8 + 1);
}

static void writers_at_once_account_for_every_batch(void **state)
{
    enum {
        WRITERS = 4,
        EACH = 40
    };
    share_spool(state, 01777, 1);
    for (int i = 0; i < WRITERS; i++)
        if (fork() == 0)
            _exit(write_batches(state, "run-1", EACH));
    size_t taken = 0;
    for (int status; wait(&status) > 0;)
        taken += (size_t)WEXITSTATUS(status);
    struct contents contents = look_into(state, false);
    assert_int_equal(contents.batches, taken);
    assert_in_range(taken, FILES_PER_MEBIBYTE - WRITERS, FILES_PER_MEBIBYTE + WRITERS);
    assert_int_equal(contents.drops, (size_t)WRITERS * EACH - taken);
}

/* Two users write at random, and now and then the spool is emptied. */
static void check_shares(void **state, mode_t mode)
{
    skip_unless_root();
    share_spool(state, mode, 1);
    uint64_t seed = mode;
    int held[2] = {0};
    size_t drops = 0, all_drops = 0;
    for (int round = 1; round <= 24; round++) {
        int user = random_below(&seed, 4) == 0, count = (int)random_below(&seed, 40);
        int room = FILES_PER_MEBIBYTE - held[user], expected = count < room ? count : room;
        become(user ? OTHER_USER : ONE_USER);
        int taken = write_batches(state, "run-1", count);
        become(0);
        assert_int_equal(taken, expected);
        held[user] += taken;
        drops += (size_t)(count - taken);
        if (round % 8 == 0) {
            struct contents contents = look_into(state, true);
            assert_int_equal(contents.batches, held[0] + held[1]);
            assert_int_equal(contents.drops, drops);
            all_drops += drops;
            drops = 0;
            held[0] = held[1] = 0;
        }
    }
    assert_true(all_drops > 0);
}

static void each_user_has_a_share_of_its_own(void **state)
{
    check_shares(state, 01777);
}

static void also_where_users_cannot_list_the_spool(void **state)
{
    check_shares(state, 01733);
}

static void a_user_can_neither_set_the_cap_nor_block_another(void **state)
{
    skip_unless_root();
    char name[SPOOL_NAME_BYTES];
    assert_int_equal(chmod(*state, 01733), 0);
    int fd = open(*state, O_PATH | O_CLOEXEC);
    int64_t cap_bytes = spool_cap_bytes(fd);
    become(OTHER_USER);
    int error = spool_set_cap(fd, 1);
    scratch_write(state, SPOOL_CAP_NAME, "1\n", 2);
    spool_name_ledger(name, ONE_USER);
    mkdirat(fd, name, 0777);
    become(ONE_USER);
    int taken = write_batches(state, "run-1", 2);
    become(0);
    assert_int_equal(error, EPERM);
    assert_int_equal(spool_cap_bytes(fd), cap_bytes);
    assert_int_equal(taken, 2);
    close(fd);
}

static void a_drop_writes_through_no_link_and_waits_on_no_pipe(void **state)
{
    char name[SPOOL_NAME_BYTES];
    struct batch batch = example("a");
    share_spool(state, 01777, 1);
    write_batches(state, "run-1", FILES_PER_MEBIBYTE);
    scratch_write(state, "precious", "precious", 8);
    spool_tally_name(name, geteuid(), &batch.run);
    assert_int_equal(symlink("precious", scratch_path(state, name)), 0);
    spool_tally_name(name, geteuid(), NULL);
    assert_int_equal(mkfifo(scratch_path(state, name), 0666), 0);
    assert_int_equal(write_batches(state, "run-1", 1), 0);
    scratch_assert_holds(state, "precious", "precious");
}

static void a_tally_past_the_limit_on_file_size_raises_no_signal(void **state)
{
    struct rlimit previous;
    share_spool(state, 01777, 1);
    write_batches(state, "run-1", FILES_PER_MEBIBYTE + 1);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &previous), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, previous.rlim_max}), 0);
    int taken = write_batches(state, "run-1", 1);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &previous), 0);
    assert_int_equal(taken, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(drops_past_the_cap_are_counted_and_worded),
        scratch_test(many_runs_cannot_fill_the_spool_with_tallies),
        scratch_test(writers_at_once_account_for_every_batch),
        scratch_test(each_user_has_a_share_of_its_own),
        scratch_test(also_where_users_cannot_list_the_spool),
        scratch_test(a_user_can_neither_set_the_cap_nor_block_another),
        scratch_test(a_drop_writes_through_no_link_and_waits_on_no_pipe),
        scratch_test(a_tally_past_the_limit_on_file_size_raises_no_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
