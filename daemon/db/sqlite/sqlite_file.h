/* A SQLite database as a whole: its lock, its version, its log and its room on the disk. */
#ifndef BANKWATCH_SQLITE_FILE_H
#define BANKWATCH_SQLITE_FILE_H

#include <limits.h>

#include "database_files.h"
#include "sqlite_connection.h"

#define MEBIBYTE (INT64_C(1024) * 1024)
#define SQLITE_PATH_BYTES (PATH_MAX + 32) /* with a suffix */
#define SQLITE_WRITE_VERSION_AT 18        /* in the file's header: 1 without a log, 2 with one */

struct sqlite_file {
    struct engine base;
    char path[PATH_MAX];
    char log_path[SQLITE_PATH_BYTES], copy_path[SQLITE_PATH_BYTES], reserve_path[SQLITE_PATH_BYTES];
    int lock_fd;

    /* The writer's. */
    int log_pages, checkpoint_pages, usual_checkpoint_pages;
    bool is_limited;        /* in its pages, by the disk's room */
    int64_t reserve_due_ns; /* monotonic; INT64_MAX while the reserve is there */
};

/* Marks a copy that no connection has open as a database that is whole without a log. */
bool sqlite_mark_as_without_log(int fd);

/* What an open database's header says. False for one that is not Bankwatch's, or is from a newer
 * release. */
enum sqlite_age {
    AGE_EMPTY,
    AGE_OLDER,
    AGE_CURRENT
};
bool sqlite_read_age(struct database *database, enum sqlite_age *age, struct failure *failure);

#endif
