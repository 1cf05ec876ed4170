#include "recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "database_files.h"
#include "mending.h"
#include "times.h"
#include "upgrade_series.h"

#define PATH_BYTES (PATH_MAX + 96) /* with suffixes */

/* A file beside another, which is to take its place or to be thrown away. */
struct scratch {
    char target[PATH_MAX], path[PATH_BYTES];
};

static const char *suffixed(char result[PATH_BYTES], const char *path, const char *suffix)
{
    snprintf(result, PATH_BYTES, "%.*s%s", PATH_MAX + 64, path, suffix);
    return result;
}

static bool explain(const char *action, const char *path, struct failure *failure)
{
    return FAIL(failure, "cannot %s %.400s: %s", action, path, strerror(errno));
}

static bool make_scratch(struct scratch *scratch, const char *beside, struct failure *failure)
{
    if (!realpath(beside, scratch->target))
        snprintf(scratch->target, sizeof scratch->target, "%s%s", *beside == '/' ? "" : "./",
                 beside);
    suffixed(scratch->path, scratch->target, ".partial-XXXXXX");
    int fd = mkostemp(scratch->path, O_CLOEXEC);
    if (fd >= 0)
        return close(fd) == 0;
    *scratch->path = '\0';
    return explain("make a file beside", beside, failure);
}

static void remove_scratch(const struct scratch *scratch)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-reserve"};
    char path[PATH_BYTES];
    for (size_t i = 0; *scratch->path && i < COUNT_OF(suffixes); i++)
        unlink(suffixed(path, scratch->path, suffixes[i]));
}

static struct database *open_sound(const char *path, bool is_thorough, bool *is_current,
                                   struct failure *failure)
{
    struct database *file = database_open_file(path, is_current, failure);
    if (file && database_verify_file(file, is_thorough, failure))
        return file;
    database_close_file(file);
    return NULL;
}

bool recovery_verify(const char *path, struct failure *failure)
{
    bool is_current;
    struct database *file = open_sound(path, false, &is_current, failure);
    database_close_file(file);
    return file;
}

/* Root may run this, but the daemon's user must be able to write the file. */
static bool make_ready(const struct scratch *scratch, int folder_fd, struct failure *failure)
{
    struct stat model;
    int fd = open(scratch->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    bool had_file = stat(scratch->target, &model) == 0;
    bool is_ready = fd >= 0 && (had_file || fstat(folder_fd, &model) == 0) &&
                    (geteuid() != 0 || fchown(fd, model.st_uid, model.st_gid) == 0) &&
                    (!had_file || fchmod(fd, model.st_mode & ACCESSPERMS) == 0) && fsync(fd) == 0;
    if (!is_ready)
        explain("write", scratch->path, failure);
    if (fd >= 0)
        close(fd);
    return is_ready;
}

/* The old log goes first, and with the old file: applied to the new one it would destroy it. */
static bool set_aside(const char *target, char *aside, size_t aside_bytes, struct failure *failure)
{
    char from[PATH_BYTES], to[PATH_BYTES];
    snprintf(aside, aside_bytes, "%s.replaced-%lld", target,
             (long long)(time_now_ns() / MILLISECOND_NS));
    bool had_file = link(target, aside) == 0;
    if (!had_file && errno != ENOENT)
        return explain("keep the old", target, failure);
    if (rename(suffixed(from, target, "-wal"), suffixed(to, aside, "-wal")) != 0 && errno != ENOENT)
        return explain("move", from, failure);
    unlink(suffixed(from, target, "-shm"));
    if (!had_file)
        *aside = '\0';
    return true;
}

static bool put_in_place(const struct scratch *scratch, struct recovery *recovery,
                         struct failure *failure)
{
    char folder[PATH_BYTES];
    suffixed(folder, scratch->target, "");
    int folder_fd = open(dirname(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0)
        return explain("open the folder of", scratch->target, failure);
    bool is_done = make_ready(scratch, folder_fd, failure) &&
                   set_aside(scratch->target, recovery->replaced_path,
                             sizeof recovery->replaced_path, failure) &&
                   ((fsync(folder_fd) == 0 && rename(scratch->path, scratch->target) == 0 &&
                     fsync(folder_fd) == 0) ||
                    explain("replace", scratch->target, failure));
    close(folder_fd);
    return is_done;
}

bool recovery_restore(const char *database, const char *backup, struct recovery *recovery,
                      struct failure *failure)
{
    struct scratch scratch = {0};
    struct stat old, new;
    bool is_current, exists = stat(database, &old) == 0;
    if (exists && stat(backup, &new) == 0 && old.st_dev == new.st_dev &&old.st_ino == new.st_ino)
        return FAIL(failure, "%s is the database itself; name a backup", backup);
    if (exists && !S_ISREG(old.st_mode))
        return FAIL(failure, "%s is not a regular file; give --db the database's", database);
    int lock_fd = exists ? database_lock_file(database, O_RDONLY, failure) : -1;
    if (exists && lock_fd < 0)
        return FAIL(failure, "cannot replace %s: %s", database, failure->message);
    struct database *file = open_sound(backup, true, &is_current, failure);
    if (file)
        recovery->heard_ns =
            HOUR_NS * database_integer(file, "SELECT max(heard_hour) FROM runs", NULL);
    bool is_done = (file || FAIL(failure, "cannot restore %s: %s", backup, failure->message)) &&
                   database_end(file, failure) && make_scratch(&scratch, database, failure) &&
                   database_copy_file(file, scratch.path, failure) &&
                   put_in_place(&scratch, recovery, failure);
    remove_scratch(&scratch);
    database_close_file(file);
    if (lock_fd >= 0)
        close(lock_fd);
    return is_done;
}

/* `lossy` is as in struct recovery, or NULL. Closing the store moves its log into the file. */
static bool bring_up_to_date(const char *path, upgrade_progress *report, const char *lossy,
                             struct failure *failure)
{
    char log[PATH_BYTES];
    struct store *store = store_open(path, &store_unlimited, failure);
    bool is_done = store && upgrade_series(store, report, failure) &&
                   upgrade_rollups(store, report, failure) &&
                   (!lossy || mending_mend(store, lossy, failure) == STORE_OK);
    store_close(store);
    return is_done && (access(suffixed(log, path, "-wal"), F_OK) != 0 ||
                       FAIL(failure, "cannot write %.400s; is its disk full?", path));
}

bool recovery_salvage(const char *database, upgrade_progress *report, struct recovery *recovery,
                      struct failure *failure)
{
    struct scratch scratch = {0};
    bool is_current;
    struct database *file = database_open_file(database, &is_current, failure);
    bool is_done = file && make_scratch(&scratch, database, failure) &&
                   database_salvage_file(file, scratch.path, &recovery->lossy, failure) &&
                   bring_up_to_date(scratch.path, report, recovery->lossy.data, failure) &&
                   put_in_place(&scratch, recovery, failure);
    remove_scratch(&scratch);
    database_close_file(file);
    return is_done || FAIL(failure, "cannot salvage %s: %s", database, failure->message);
}

bool recovery_move(const char *path, const char *uri, upgrade_progress *report_upgrade,
                   upgrade_progress *report_copy, struct failure *failure)
{
    struct scratch scratch = {0};
    bool is_current;
    struct database *file = open_sound(path, false, &is_current, failure), *upgraded = NULL;
    bool is_done = file;
    if (is_done && !is_current)
        is_done = database_move_file(NULL, uri, NULL, failure) &&
                  make_scratch(&scratch, path, failure) &&
                  database_copy_file(file, scratch.path, failure) &&
                  bring_up_to_date(scratch.path, report_upgrade, NULL, failure) &&
                  (upgraded = database_open_file(scratch.path, &is_current, failure));
    is_done = is_done && database_move_file(upgraded ? upgraded : file, uri, report_copy, failure);
    database_close_file(upgraded);
    remove_scratch(&scratch);
    database_close_file(file);
    return is_done || FAIL(failure, "cannot move %s: %s", path, failure->message);
}
