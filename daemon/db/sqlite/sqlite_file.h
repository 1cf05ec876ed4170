/* A SQLite database as a whole: its lock, its version, its log and its room on the disk. */
#ifndef BANKWATCH_SQLITE_FILE_H
#define BANKWATCH_SQLITE_FILE_H

#include <limits.h>

#include "sqlite_connection.h"

#define MEBIBYTE (INT64_C(1024) * 1024)
#define SQLITE_PATH_BYTES (PATH_MAX + 32) /* with a suffix */

struct sqlite_file {
    struct engine base;
    char path[PATH_MAX];
    char log_path[SQLITE_PATH_BYTES], copy_path[SQLITE_PATH_BYTES], reserve_path[SQLITE_PATH_BYTES];
    int lock_fd;

    /* The writer's. */
    int log_pages, checkpoint_pages, usual_checkpoint_pages;
    int64_t reserve_due_ns; /* monotonic; INT64_MAX while the reserve is there */
};

/* Opens the file, which is created if `flags` say so, and keeps daemons from it until the
 * descriptor is closed. -1 on failure. */
int sqlite_lock_file(const char *path, int flags, struct failure *failure);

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

/* Reads the whole database, and notes any damage. `is_thorough` also compares each index with its
 * table. */
bool sqlite_verify(struct database *database, bool is_thorough, struct failure *failure);

#endif
