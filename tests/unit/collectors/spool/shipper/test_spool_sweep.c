#include "spool_scene.h"
#include "spool_sweep.h"

#define CEILING_FILES (FILES_PER_MEBIBYTE + FILES_PER_MEBIBYTE / 4)

static void sweep(void **state, struct spool_sweep options, int64_t later_ns)
{
    options.directory = *state;
    options.owners = &(struct spool_owners){0};
    options.now_ns = time_now_ns() + later_ns;
    spool_sweep(&options);
}

static bool exists(void **state, const char *name)
{
    struct stat status;
    return lstat(scratch_path(state, name), &status) == 0;
}

static void touch(void **state, const char *name)
{
    scratch_write(state, name, "x", 1);
}

static void only_its_own_leftovers_go_and_only_when_stale(void **state)
{
    static const char *const kept[] = {"a.jsonl",   "b.jsonl.refused", "b.jsonl.reason",
                                       "notes.txt", ".editor.tmp",     "my.reason"};
    char temporary[SPOOL_NAME_BYTES];
    spool_name_temporary(temporary);
    touch(state, temporary);
    touch(state, "gone.jsonl.reason");
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        touch(state, kept[i]);
    sweep(state, (struct spool_sweep){0}, 0);
    assert_true(exists(state, temporary));
    assert_false(exists(state, "gone.jsonl.reason"));
    sweep(state, (struct spool_sweep){0}, 2 * SPOOL_STALE_NS);
    assert_false(exists(state, temporary));
    assert_int_equal(scratch_count(state), COUNT_OF(kept));
}

static void batches_past_the_cap_go_only_from_a_shared_spool_that_is_stuck(void **state)
{
    const struct spool_sweep stuck = {.may_drop_batches = true};
    assert_int_equal(write_batches(state, "run-1", 100), 100);
    share_spool(state, 0775, 1);
    sweep(state, stuck, 0);
    share_spool(state, 01777, 1);
    sweep(state, (struct spool_sweep){0}, 0);
    assert_int_equal(look_into(state, false).batches, 100);

    for (int round = 0; round < 3; round++)
        sweep(state, stuck, 0);
    struct contents contents = look_into(state, false);
    assert_in_range(contents.batches, CEILING_FILES - 1, CEILING_FILES);
    assert_int_equal(contents.drops, 100 - contents.batches);
}

static void a_user_past_the_cap_loses_refused_files_then_its_newest_batches(void **state)
{
    skip_unless_root();
    share_spool(state, 01777, 2);
    become(OTHER_USER);
    write_batches(state, "modest", 10);
    become(ONE_USER);
    touch(state, "a.jsonl.refused");
    write_batches(state, "early", CEILING_FILES);
    write_batches(state, "late", 5);
    become(0);
    share_spool(state, 01777, 1);
    sweep(state, (struct spool_sweep){.may_drop_batches = true}, 0);
    struct contents contents = look_into(state, false);
    assert_false(exists(state, "a.jsonl.refused"));
    assert_int_equal(contents.batches, CEILING_FILES + 10);
    assert_int_equal(contents.drops, 5);
    assert_non_null(strstr(contents.report, "\"id\":\"late\""));
    assert_non_null(strstr(contents.report, "\"user\":\"61001\""));
}

static void a_dedicated_spool_loses_its_users_junk_and_nothing_else(void **state)
{
    skip_unless_root();
    share_spool(state, 01777, 1);
    assert_int_equal(mkdir(scratch_path(state, "roots"), 0755), 0);
    touch(state, "roots/precious");
    become(ONE_USER);
    mkdir(scratch_path(state, "nest"), 0700);
    mkdir(scratch_path(state, "nest/deeper"), 0700);
    mkdir(scratch_path(state, "host"), 0700);
    touch(state, "nest/deeper/junk");
    touch(state, "small");
    touch(state, "large");
    bool is_set_up = truncate(scratch_path(state, "large"), 2 * SPOOL_MEBIBYTE) == 0 &&
                     symlink("../roots", scratch_path(state, "nest/link")) == 0 &&
                     symlink("roots", scratch_path(state, "link.jsonl")) == 0;
    become(0);
    assert_true(is_set_up);
    assert_int_equal(mkdir(scratch_path(state, "host/guest"), 0755), 0);
    touch(state, "host/guest/precious");

    int count = scratch_count(state);
    sweep(state, (struct spool_sweep){.may_drop_batches = true}, 2 * SPOOL_STALE_NS);
    assert_int_equal(scratch_count(state), count);
    sweep(state, (struct spool_sweep){.is_dedicated = true}, 0);
    assert_false(exists(state, "nest") || exists(state, "large") || exists(state, "link.jsonl"));
    sweep(state, (struct spool_sweep){.is_dedicated = true}, 2 * SPOOL_STALE_NS);
    assert_false(exists(state, "small"));
    assert_true(exists(state, "roots/precious") && exists(state, "host/guest/precious") &&
                exists(state, SPOOL_CAP_NAME));
}

static void a_ledger_keeps_what_waits_and_goes_when_unused(void **state)
{
    skip_unless_root();
    share_spool(state, 01733, 1);
    become(ONE_USER);
    write_batches(state, "run-1", FILES_PER_MEBIBYTE);
    become(0);
    sweep(state, (struct spool_sweep){.is_dedicated = true}, 2 * SPOOL_STALE_NS);
    become(ONE_USER);
    int taken = write_batches(state, "run-1", 1);
    become(0);
    assert_int_equal(taken, 0);
    look_into(state, true);
    sweep(state, (struct spool_sweep){0}, 2 * SPOOL_STALE_NS);
    assert_int_equal(scratch_count(state), 1); /* the cap */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(only_its_own_leftovers_go_and_only_when_stale),
        scratch_test(batches_past_the_cap_go_only_from_a_shared_spool_that_is_stuck),
        scratch_test(a_user_past_the_cap_loses_refused_files_then_its_newest_batches),
        scratch_test(a_dedicated_spool_loses_its_users_junk_and_nothing_else),
        scratch_test(a_ledger_keeps_what_waits_and_goes_when_unused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
