#include "ncu_report.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tool.h"

#define MAGIC "NVR" /* with its terminator */

bool ncu_report_is_at(const char *path)
{
    struct stat status;
    char start[sizeof MAGIC];
    int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool is_report =
        read(fd, start, sizeof start) == sizeof start && memcmp(start, MAGIC, sizeof start) == 0;
    close(fd);
    return is_report;
}

static bool export_csv(const char *path, int fd, struct failure *failure)
{
    char report[PATH_MAX], said[200] = "";
    struct stat file;
    /* An absolute path cannot pass for an option. */
    if (!realpath(path, report) || stat(report, &file) != 0)
        return FAIL(failure, "%s", strerror(errno));
    int status =
        tool_run((const char *[]){"ncu", "--import", report, "--csv", "--page", "raw",
                                  "--print-units", "base", "--print-kernel-base", "mangled", NULL},
                 fd, STDERR_FILENO);
    if (status < 0)
        return FAIL(failure,
                    "it is a report, which takes Nsight Compute to read, and ncu does not start: "
                    "%s. Put it on PATH, or convert the report elsewhere with: ncu --import REPORT "
                    "--csv --page raw --print-units base",
                    strerror(-status));
    if (status > 0) {
        bool has_error = pread(fd, said, sizeof said - 1, 0) > 0 && said[0] == '=';
        return FAIL(failure, "ncu could not convert it (status %d)%s%.*s", status,
                    has_error ? ": " : "", has_error ? (int)strcspn(said, "\r\n") : 0, said);
    }
    return futimens(fd, (struct timespec[]){file.st_atim, file.st_mtim}) == 0 ||
           FAIL(failure, "cannot date its CSV: %s", strerror(errno));
}

struct text_file *ncu_report_open(const char *path, struct text_file_options options,
                                  struct failure *failure)
{
    const char *folder = getenv("TMPDIR");
    char name[PATH_MAX];
    folder = folder && *folder ? folder : "/tmp";
    snprintf(name, sizeof name, "%s/bankwatch-XXXXXX", folder);
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0) {
        failure_set(failure, "cannot write its CSV in %.200s: %s; set TMPDIR", folder,
                    strerror(errno));
        return NULL;
    }
    unlink(name);
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    struct text_file *file =
        export_csv(path, fd, failure) ? text_file_open(name, options, failure) : NULL;
    close(fd);
    return file;
}
