/* Telling a network file system from a local one. On the first, SQLite's locks and shared memory do
 * not hold between machines, and a sync may return before the data is safe. */
#ifndef BANKWATCH_FILE_SYSTEM_H
#define BANKWATCH_FILE_SYSTEM_H

#include "failure.h"

#define FILE_SYSTEM_MOUNTS "/proc/self/mounts"

/* `path` need not exist yet. `mounts` is a file in fstab's format; if it cannot be read, or the
 * path's folder is not there, nothing is refused. */
bool file_system_is_local(const char *path, const char *mounts, struct failure *failure);

#endif
