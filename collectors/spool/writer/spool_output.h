/* Writes files in a folder that other users write to as well. No link is followed, no signal is
 * raised, and nothing waits for another process. Each returns 0 or an errno value. */
#ifndef BANKWATCH_SPOOL_OUTPUT_H
#define BANKWATCH_SPOOL_OUTPUT_H

#include <sys/types.h>

#include "buffer.h"

/* Files get this mode whatever the job's umask, since the shipper may run as another user. */
#define SPOOL_FILE_MODE 0644

/* Writes `text` under a temporary name, syncs it and renames it, so that a reader sees all of it
 * or nothing. */
int spool_publish(int spool_fd, const char *name, const struct buffer *text, mode_t mode);

/* Makes a file that others may append to at once. EEXIST if the name is taken. */
int spool_create(int spool_fd, const char *name, const struct buffer *text);

/* EPERM unless the name is that of a regular file of this user's, and EFBIG past `max_bytes`. */
int spool_append(int spool_fd, const char *name, const struct buffer *text, size_t max_bytes);

#endif
