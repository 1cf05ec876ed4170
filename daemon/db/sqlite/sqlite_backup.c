/* The copy is read through the writer. SQLite passes that connection's changes on to the pages
 * already copied, so the copy is of the moment at which it ends. A reader would see one state too,
 * but the log would grow for as long as it took. */
#include "sqlite_backup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "sqlite_file.h"

#define PAGES_COPIED_AT_ONCE 1024
#define SPARE_BYTES (256 * MEBIBYTE) /* what a copy must leave free for ingest */

struct sqlite_copy {
    struct sqlite_file *file;
    int fd;
    sqlite3 *connection;
    sqlite3_backup *backup;
    int result;
};

static bool has_room(const struct sqlite_file *file, struct failure *failure)
{
    struct stat database, log;
    struct statvfs disk;
    if (fstat(file->lock_fd, &database) != 0 || fstatvfs(file->lock_fd, &disk) != 0)
        return true;
    int64_t needed_bytes =
        database.st_size + (stat(file->log_path, &log) == 0 ? log.st_size : 0) + SPARE_BYTES;
    return disk.f_bavail * disk.f_frsize >= (uint64_t)needed_bytes ||
           FAIL(failure, "a copy needs %" PRId64 " MiB free beside the database",
                needed_bytes / MEBIBYTE);
}

struct sqlite_copy *sqlite_begin_copy(struct engine *engine, struct failure *failure)
{
    struct sqlite_file *file = (struct sqlite_file *)engine;
    if (!has_room(file, failure))
        return NULL;
    struct sqlite_copy *copy = malloc(sizeof *copy);
    int fd = copy ? open(file->copy_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (fd < 0) {
        failure_set(failure, "cannot make the copy %s: %s", file->copy_path, strerror(errno));
        free(copy);
        return NULL;
    }
    *copy = (struct sqlite_copy){.file = file, .fd = fd};
    copy->result = sqlite3_open_v2(file->copy_path, &copy->connection, SQLITE_OPEN_READWRITE, NULL);
    if (copy->result == SQLITE_OK)
        copy->result =
            sqlite3_exec(copy->connection, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
                         NULL, NULL, NULL);
    return copy;
}

bool sqlite_copy_more(struct sqlite_copy *copy, struct database *writer)
{
    if (copy->result != SQLITE_OK)
        return false;
    if (!copy->backup)
        copy->backup = sqlite3_backup_init(copy->connection, "main", sqlite_handle(writer), "main");
    copy->result =
        copy->backup ? sqlite3_backup_step(copy->backup, PAGES_COPIED_AT_ONCE) : SQLITE_NOMEM;
    if (copy->result != SQLITE_OK)
        sqlite3_backup_finish(copy->backup);
    return copy->result == SQLITE_OK;
}

/* Pages are copied as they are, so damage in the copy is the database's. */
static bool verify(const struct sqlite_copy *copy, struct failure *failure)
{
    if (!sqlite_mark_as_without_log(copy->fd))
        return FAIL(failure, "%s", strerror(errno));
    struct database *reader =
        sqlite_connect(&copy->file->base, copy->file->copy_path, false, failure);
    bool is_sound = reader && database_verify_file(reader, true, failure);
    if (reader)
        sqlite_disconnect(reader);
    return is_sound;
}

int sqlite_end_copy(struct sqlite_copy *copy, struct failure *failure)
{
    int fd = copy->fd;
    sqlite3_close(copy->connection);
    failure_set(failure, "%s", sqlite3_errstr(copy->result));
    if (copy->result != SQLITE_DONE || !verify(copy, failure)) {
        failure_set(failure, "cannot make a copy: %s", failure->message);
        close(fd);
        fd = -1;
    }
    unlink(copy->file->copy_path);
    free(copy);
    return fd;
}
