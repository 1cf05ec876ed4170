#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "buffer.h"
#include "sqlite/file_system.h"
#include "unit.h"

static void the_mount_that_holds_the_file_decides(void **state)
{
    (void)state;
    /* Each @ is the scratch folder. */
    static const struct {
        const char *mounts, *path, *refused_as;
    } cases[] = {
        {"a / ext4 rw 0 0\nb @/my\\040home nfs4 rw 0 0\n", "my home/new.db", "(nfs4)"},
        {"a / ext4 rw 0 0\nb @/my\\040home lustre rw 0 0\n", "link/new.db", "(lustre)"},
        {"b @ fuse.sshfs rw 0 0\na / ext4 rw 0 0\n", "new.db", "(fuse.sshfs)"},
        {"a @ autofs rw 0 0\nb @ cifs rw 0 0\n", "mounts", "(cifs)"},
        {"a / nfs rw 0 0\nb @ xfs rw 0 0\n", "new.db", NULL},
        {"a / ext4 rw 0 0\nb @/my nfs rw 0 0\n", "my home/new.db", NULL},
        {"a / fuse.fuse-overlayfs rw 0 0\n", "new.db", NULL},
        {"", "new.db", NULL},
    };
    char scratch[] = "/tmp/bankwatch-test-XXXXXX";
    char *folder = realpath(mkdtemp(scratch), NULL);
    assert_int_equal(chdir(folder) | mkdir("my home", 0700) | symlink("my home", "link"), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        FILE *mounts = fopen("mounts", "w");
        for (const char *each = cases[i].mounts; *each; each++)
            fprintf(mounts, "%.*s", *each == '@' ? -1 : 1, *each == '@' ? folder : each);
        fclose(mounts);
        struct failure failure = {""};
        assert_int_equal(file_system_is_local(cases[i].path, "mounts", &failure),
                         !cases[i].refused_as);
        assert_non_null(strstr(failure.message, cases[i].refused_as ? cases[i].refused_as : ""));
    }
    assert_int_equal(unlink("mounts") | unlink("link") | rmdir("my home") | rmdir(folder), 0);
    free(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_mount_that_holds_the_file_decides)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
