#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scratch.h"
#include "spool_files.h"

static void write_at(void **state, const char *name, time_t seconds)
{
    scratch_write(state, name, name, strlen(name));
    const struct timespec times[2] = {{.tv_sec = seconds}, {.tv_sec = seconds}};
    assert_int_equal(utimensat(AT_FDCWD, scratch_path(state, name), times, 0), 0);
}

static struct spool_listing list(void **state)
{
    struct spool_listing listing;
    struct failure failure;
    assert_true(spool_list(*state, &listing, &failure));
    return listing;
}

static void lists_oldest_first_then_by_counter(void **state)
{
    enum {
        FILES = 60,
        AGES = 5
    };
    uint64_t seed = 1, ages[FILES];
    char name[32];
    for (int i = 0; i < FILES; i++) {
        ages[i] = random_below(&seed, AGES);
        snprintf(name, sizeof name, "batch-%d.jsonl", i);
        write_at(state, name, (time_t)ages[i]);
    }
    struct spool_listing listing = list(state);
    assert_int_equal(listing.count, FILES);
    size_t next = 0;
    for (uint64_t age = 0; age < AGES; age++) {
        for (int i = 0; i < FILES; i++) {
            snprintf(name, sizeof name, "batch-%d.jsonl", i);
            if (ages[i] == age)
                assert_string_equal(listing.files[next++].name, name);
        }
    }
    spool_listing_free(&listing);
}

static void lists_only_regular_batch_files(void **state)
{
    write_at(state, "a.jsonl", 1);
    write_at(state, ".b.jsonl", 1);
    write_at(state, "c.jsonl.refused", 1);
    assert_int_equal(symlink("a.jsonl", scratch_path(state, "link.jsonl")), 0);
    assert_int_equal(mkfifo(scratch_path(state, "pipe.jsonl"), 0600), 0);
    assert_int_equal(mkdir(scratch_path(state, "folder.jsonl"), 0700), 0);
    write_at(state, "private", 1);
    int fd = open(*state, O_PATH | O_CLOEXEC);
    assert_int_equal(linkat(fd, "private", fd, "hard.jsonl", 0), 0);
    close(fd);
    struct spool_listing listing = list(state);
    assert_int_equal(listing.count, 1);
    assert_int_equal(listing.irregular, 4);
    spool_listing_free(&listing);
}

static void leaves_alone_what_replaced_a_listed_file(void **state)
{
    write_at(state, "a.jsonl", 1);
    write_at(state, "b.jsonl", 2);
    write_at(state, "other", 3);
    struct spool_listing listing = list(state);
    int fd = dirfd(listing.directory);
    assert_int_equal(renameat(fd, "a.jsonl", fd, "moved"), 0);
    assert_int_equal(symlinkat("moved", fd, "a.jsonl"), 0);
    assert_int_equal(renameat(fd, "other", fd, "b.jsonl"), 0);

    struct buffer text = {0};
    for (size_t i = 0; i < listing.count; i++) {
        assert_int_equal(spool_read(&listing, i, &text), ENOENT);
        assert_int_equal(spool_remove(&listing, i), ENOENT);
        assert_int_equal(spool_set_aside(&listing, i, "why"), ENOENT);
    }
    scratch_assert_holds(state, "b.jsonl", "other");
    buffer_free(&text);
    spool_listing_free(&listing);
}

static void writes_a_reason_through_no_link(void **state)
{
    write_at(state, "a.jsonl", 1);
    write_at(state, "precious", 1);
    assert_int_equal(symlink("precious", scratch_path(state, "a.jsonl.reason")), 0);
    struct spool_listing listing = list(state);
    assert_int_equal(spool_set_aside(&listing, 0, "line 2:\033[2J"), 0);
    scratch_assert_holds(state, "a.jsonl.refused", "a.jsonl");
    scratch_assert_holds(state, "a.jsonl.reason", "line 2:\\x1b[2J\n");
    scratch_assert_holds(state, "precious", "precious");
    spool_listing_free(&listing);
}

static void sets_aside_the_longest_name(void **state)
{
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%0*d.jsonl", NAME_MAX - (int)strlen(".jsonl"), 0);
    write_at(state, name, 1);
    struct spool_listing listing = list(state);
    assert_int_equal(spool_set_aside(&listing, 0, "why"), 0);
    spool_listing_free(&listing);
    listing = list(state);
    assert_int_equal(listing.count, 0);
    assert_int_equal(scratch_count(state), 2);
    spool_listing_free(&listing);
}

static void owners_take_turns_and_one_may_be_put_last(void **state)
{
    (void)state;
    struct spool_file files[] = {
        {.name = "a1", .owner = 1, .modified.tv_sec = 1},
        {.name = "a2", .owner = 1, .modified.tv_sec = 2},
        {.name = "a3", .owner = 1, .modified.tv_sec = 3},
        {.name = "b1", .owner = 2, .modified.tv_sec = 8},
        {.name = "b2", .owner = 2, .modified.tv_sec = 9},
        {.name = "c1", .owner = 0, .modified.tv_sec = 5},
    };
    const struct {
        uid_t last;
        const char *order;
    } cases[] = {{SPOOL_NO_OWNER, "a1c1b1a2b2a3"}, {1, "c1b1b2a1a2a3"}, {0, "a1b1a2b2a3c1"}};
    struct spool_listing listing = {.files = files, .count = COUNT_OF(files)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        spool_take_turns(&listing, cases[i].last);
        for (size_t place = 0; place < listing.count; place++)
            assert_memory_equal(files[place].name, cases[i].order + 2 * place, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(lists_oldest_first_then_by_counter),
        scratch_test(lists_only_regular_batch_files),
        scratch_test(leaves_alone_what_replaced_a_listed_file),
        scratch_test(writes_a_reason_through_no_link),
        scratch_test(sets_aside_the_longest_name),
        cmocka_unit_test(owners_take_turns_and_one_may_be_put_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
