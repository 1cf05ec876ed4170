/* Merge bases, in repositories that git itself makes. */
#include <unistd.h>

#include "git.h"
#include "scratch.h"
#include "tool.h"

static void shell(const char *script)
{
    struct buffer text = {0};
    buffer_format(&text,
                  "export GIT_CONFIG_GLOBAL=/dev/null; commit() { git -c user.name=test"
                  " -c user.email=test@invalid commit --allow-empty -m \"$1\"; }; %s",
                  script);
    assert_int_equal(tool_run((const char *[]){"sh", "-ec", buffer_text(&text), NULL}, -1, -1), 0);
    buffer_free(&text);
}

static void assert_line(const char *branch, const char *first, const char *last, size_t count)
{
    struct buffer commits = {0};
    struct failure failure;
    char id[GIT_ID_BYTES];
    assert_true(git_merge_base_line(branch, &commits, &failure));
    assert_true(git_resolve(first, id));
    assert_int_equal(commits.length, count * (strlen(id) + 1) - 1);
    assert_memory_equal(commits.data, id, strlen(id));
    assert_true(git_resolve(last, id));
    assert_string_equal(strrchr(commits.data, ',') + 1, id);
    buffer_free(&commits);
}

static void assert_refused(const char *branch, const char *words)
{
    struct failure failure;
    assert_false(git_merge_base_line(branch, &(struct buffer){0}, &failure));
    assert_non_null(strstr(failure.message, words));
}

static void the_line_starts_at_the_latest_base_or_the_cause_is_named(void **state)
{
    if (tool_run((const char *[]){"git", "--version", NULL}, -1, -1) != 0)
        skip();
    assert_int_equal(chdir(*state), 0);
    assert_refused("main", "needs a checkout");
    shell("git init -b main; for i in $(seq 52); do commit $i; done; git branch old main~50;"
          "git branch try; commit later; git checkout --orphan apart; commit apart;"
          "git checkout try; commit own; git clone --depth 1 --no-single-branch file://$PWD cut");
    assert_line("main", "main~1", "main~50", 50);
    assert_line("old", "old", "old~1", 2);
    shell("git update-ref refs/remotes/origin/old main; git update-ref refs/remotes/origin/x old");
    assert_line("old", "main~1", "main~50", 50);
    assert_line("x", "old", "old~1", 2);
    assert_refused("mian", "knows no branch mian");
    assert_refused("--all", "knows no branch");
    assert_refused("apart", "no commit in common");
    assert_int_equal(chdir("cut"), 0);
    assert_refused("main", "shallow");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_line_starts_at_the_latest_base_or_the_cause_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
