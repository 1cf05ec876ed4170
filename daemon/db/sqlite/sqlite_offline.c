/* Opening, checking and copying a file that no daemon has open. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "database_files.h"
#include "sqlite_file.h"

/* Opened in the usual way, a file would be left with an empty log beside it. */
static struct database *connect_to(struct sqlite_file *file, struct failure *failure)
{
    struct buffer uri = {0};
    char write_version = 0;
    snprintf(file->log_path, sizeof file->log_path, "%s-wal", file->path);
    bool has_log = pread(file->lock_fd, &write_version, 1, SQLITE_WRITE_VERSION_AT) == 1 &&
                   write_version != 1 && access(file->log_path, F_OK) == 0;
    buffer_append_text(&uri, "file:");
    for (const char *letter = file->path; *letter; letter++)
        buffer_format(&uri, strchr("%?#", *letter) ? "%%%02x" : "%c", *letter);
    buffer_append_text(&uri, has_log ? "" : "?immutable=1");
    failure_set(failure, "out of memory");
    struct database *database =
        uri.failed ? NULL : sqlite_connect(&file->base, uri.data, false, failure);
    buffer_free(&uri);
    return database;
}

static bool check_age(struct database *database, bool *is_current, struct failure *failure)
{
    enum sqlite_age age;
    sqlite_script(database, "PRAGMA writable_schema = ON"); /* which lets a cut file be read */
    if (!sqlite_read_age(database, &age, failure))
        return false;
    *is_current = age == AGE_CURRENT && !database_integer(database, "SELECT 1 FROM upgrade", NULL);
    database_end(database, failure); /* any damage shows again later */
    return age != AGE_EMPTY || FAIL(failure, "it is empty");
}

static void release(struct sqlite_file *file)
{
    if (file->lock_fd >= 0)
        close(file->lock_fd);
    free(file);
}

struct database *database_open_file(const char *path, bool *is_current, struct failure *failure)
{
    struct sqlite_file *file = malloc(sizeof *file);
    struct database *database = NULL;
    if (!file) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *file = (struct sqlite_file){.base = {&sqlite_kind, .mutex = PTHREAD_MUTEX_INITIALIZER},
                                 .lock_fd = database_lock_file(path, O_RDONLY, failure)};
    if (file->lock_fd >= 0 && (realpath(path, file->path) || FAIL(failure, "%s", strerror(errno))))
        database = connect_to(file, failure);
    if (database && check_age(database, is_current, failure))
        return database;
    if (database)
        sqlite_disconnect(database);
    release(file);
    return NULL;
}

void database_close_file(struct database *file)
{
    if (!file)
        return;
    struct engine *engine = file->engine;
    sqlite_disconnect(file);
    release((struct sqlite_file *)engine);
}

bool database_copy_file(struct database *file, const char *path, struct failure *failure)
{
    sqlite3 *copy;
    int result = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_exec(copy, "PRAGMA journal_mode = OFF", NULL, NULL, NULL);
    sqlite3_backup *backup =
        result == SQLITE_OK ? sqlite3_backup_init(copy, "main", sqlite_handle(file), "main") : NULL;
    result = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
    sqlite3_backup_finish(backup);
    sqlite3_close(copy);
    return result == SQLITE_DONE ||
           FAIL(failure, "cannot write %s: %s", path, sqlite3_errstr(result));
}
