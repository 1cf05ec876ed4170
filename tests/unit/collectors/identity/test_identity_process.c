/* identity_create in real processes. With --print, this program shows its own identity, so it also
 * serves to try a real launcher. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "identity.h"
#include "text.h"
#include "unit.h"

#define PRINT "\"$0\" --print"
#define WORKER "TORCHELASTIC_RUN_ID=none WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 "

struct printed {
    char id[BATCH_MAX_ID_BYTES + 1];
    char workload[128];
    char rank[24];
};

static const char *own_path;

static int print_identity(void)
{
    struct identity *identity = identity_create();
    if (!identity)
        return 1;
    const struct batch_run *run = identity_run(identity);
    printf("%s %s %" PRId64 "\n", run->id, run->workload, identity_rank(identity));
    identity_destroy(identity);
    return 0;
}

/* Runs a shell script that starts this program twice, in an otherwise empty environment. */
static void run_script(const char *script, struct printed printed[2])
{
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execle("/bin/sh", "sh", "-c", script, own_path, NULL, (char *[]){"USER=ada", NULL});
        _exit(127);
    }
    close(ends[1]);
    struct buffer output = {0};
    assert_int_equal(buffer_read_fd(&output, ends[0], 4096), 0);
    close(ends[0]);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(sscanf(buffer_text(&output), "%128s %127s %23s %128s %127s %23s",
                            printed[0].id, printed[0].workload, printed[0].rank, printed[1].id,
                            printed[1].workload, printed[1].rank),
                     6);
    buffer_free(&output);
}

static void each_execution_is_a_run(void **state)
{
    (void)state;
    struct printed printed[2];
    run_script(PRINT "; " PRINT "; exit", printed);
    assert_string_not_equal(printed[0].id, printed[1].id);
    assert_string_equal(printed[0].workload, "ada/test_identity_process");
    assert_string_equal(printed[0].rank, "-1");
}

static void workers_share_their_launchers_run(void **state)
{
    (void)state;
    static const char launcher[] =
        WORKER "RANK=0 " PRINT "; " WORKER "RANK=1 /bin/sh -c '" PRINT "; exit' \"$0\"; exit";
    struct printed first[2], second[2];
    run_script(launcher, first);
    run_script(launcher, second);
    assert_string_equal(first[0].id, first[1].id);
    assert_string_equal(first[1].rank, "1");
    assert_string_not_equal(first[0].id, second[0].id);
}

static void a_forked_child_stays_in_the_run(void **state)
{
    (void)state;
    struct identity *parent = identity_create();
    pid_t child = fork();
    if (child == 0)
        _exit(strcmp(identity_run(identity_create())->id, identity_run(parent)->id) != 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    identity_destroy(parent);
}

static void the_environment_is_read_as_it_stands(void **state)
{
    (void)state;
    assert_int_equal(setenv("BANKWATCH_WORKLOAD", "late", 1), 0);
    struct identity *before = identity_create();
    assert_int_equal(clearenv(), 0);
    struct identity *after = identity_create();
    assert_string_equal(identity_run(before)->workload, "late");
    assert_true(text_ends_with(identity_run(after)->workload, "/test_identity_process"));
    if (getuid() == 0)
        assert_string_equal(identity_run(after)->user, "root");
    char host[256];
    assert_int_equal(gethostname(host, sizeof host), 0);
    assert_string_equal(identity_host(after), host);
    identity_destroy(before);
    identity_destroy(after);
}

int main(int argument_count, char **arguments)
{
    if (argument_count > 1 && strcmp(arguments[1], "--print") == 0)
        return print_identity();
    own_path = arguments[0];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_execution_is_a_run),
        cmocka_unit_test(workers_share_their_launchers_run),
        cmocka_unit_test(a_forked_child_stays_in_the_run),
        cmocka_unit_test(the_environment_is_read_as_it_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
