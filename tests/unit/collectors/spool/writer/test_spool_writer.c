#include <sys/resource.h>
#include <sys/stat.h>

#include "spool_scene.h"

static void leaves_one_whole_file_named_by_the_id(void **state)
{
    struct batch batch = example("abc-7");
    struct buffer expected = {0};
    struct failure failure;
    batch_write(&expected, &batch);
    assert_true(spool_write(*state, &batch, &failure));
    scratch_assert_holds(state, "abc-7.jsonl", buffer_text(&expected));
    assert_int_equal(scratch_count(state), 1);
    buffer_free(&expected);
}

static void is_readable_by_others_whatever_the_umask(void **state)
{
    struct batch batch = example("a");
    struct failure failure;
    mode_t previous = umask(0777);
    bool written = spool_write(*state, &batch, &failure);
    umask(previous);
    assert_true(written);
    struct stat status;
    assert_int_equal(stat(scratch_path(state, "a.jsonl"), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0644);
}

static void names_the_spool_and_the_fix(void **state)
{
    struct batch batch = example("a");
    struct failure failure;
    assert_false(spool_write(scratch_path(state, "absent"), &batch, &failure));
    assert_non_null(strstr(failure.message, "/absent does not exist"));
    assert_non_null(strstr(failure.message, "BANKWATCH_SPOOL"));
    scratch_write(state, "file", "", 0);
    assert_false(spool_write(scratch_path(state, "file"), &batch, &failure));
    assert_non_null(strstr(failure.message, "/file is not a directory"));
}

static void removes_its_temporary_file_on_failure(void **state)
{
    struct batch batch = example("a");
    struct failure failure;
    assert_int_equal(mkdir(scratch_path(state, "a.jsonl"), 0700), 0);
    assert_false(spool_write(*state, &batch, &failure));
    assert_int_equal(scratch_count(state), 1);
}

static void refuses_an_id_that_is_a_path(void **state)
{
    struct batch batch = example("./a");
    struct failure failure;
    assert_false(spool_write(*state, &batch, &failure));
    assert_int_equal(scratch_count(state), 0);
}

static void survives_a_limit_on_file_size(void **state)
{
    struct batch batch = example("a");
    struct failure failure;
    struct rlimit previous;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &previous), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, previous.rlim_max}), 0);
    bool written = spool_write(*state, &batch, &failure);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &previous), 0);
    assert_false(written);
    assert_non_null(strstr(failure.message, "ulimit -f"));
    assert_int_equal(scratch_count(state), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(leaves_one_whole_file_named_by_the_id),
        scratch_test(is_readable_by_others_whatever_the_umask),
        scratch_test(names_the_spool_and_the_fix),
        scratch_test(removes_its_temporary_file_on_failure),
        scratch_test(refuses_an_id_that_is_a_path),
        scratch_test(survives_a_limit_on_file_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
