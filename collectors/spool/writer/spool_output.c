#include "spool_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spool_names.h"

#define APPEND_FLAGS (O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* A margin for what other processes might append between our check of a file's size and our
 * write. */
#define RACE_BYTES 4096

/* Writing at or past RLIMIT_FSIZE raises SIGXFSZ, which would kill the job. */
static bool fits_file_size_limit(size_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
           bytes <= limit.rlim_cur;
}

static int close_written(int fd, int error)
{
    return close(fd) != 0 && errno != EINTR && !error ? errno : error;
}

static int create(int spool_fd, const char *name, const struct buffer *text, size_t most_bytes,
                  mode_t mode)
{
    if (!fits_file_size_limit(most_bytes))
        return EFBIG;
    int fd = openat(spool_fd, name, APPEND_FLAGS | O_CREAT | O_EXCL, mode);
    if (fd < 0)
        return errno;
    /* File systems without modes refuse this, and their files are readable anyway. */
    fchmod(fd, mode);
    int error = buffer_write_fd(text, fd);
    if (!error && fsync(fd) != 0)
        error = errno;
    error = close_written(fd, error);
    if (error)
        unlinkat(spool_fd, name, 0);
    return error;
}

int spool_create(int spool_fd, const char *name, const struct buffer *text)
{
    return create(spool_fd, name, text, text->length + RACE_BYTES, SPOOL_FILE_MODE);
}

/* A shared spool may let its users write but not read it. The file system then decides when the
 * new name reaches the disk. */
static void sync_names(int spool_fd)
{
    int fd = openat(spool_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

int spool_publish(int spool_fd, const char *name, const struct buffer *text, mode_t mode)
{
    char temporary[SPOOL_NAME_BYTES];
    spool_name_temporary(temporary);
    int error = create(spool_fd, temporary, text, text->length, mode);
    if (error)
        return error;
    if (renameat(spool_fd, temporary, spool_fd, name) == 0) {
        sync_names(spool_fd);
        return 0;
    }
    error = errno;
    unlinkat(spool_fd, temporary, 0);
    return error;
}

int spool_append(int spool_fd, const char *name, const struct buffer *text, size_t max_bytes)
{
    int fd = openat(spool_fd, name, APPEND_FLAGS);
    if (fd < 0)
        return errno;
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        status.st_nlink > 1)
        return close_written(fd, EPERM);
    size_t bytes = (size_t)status.st_size + text->length;
    if (bytes > max_bytes || !fits_file_size_limit(bytes + RACE_BYTES))
        return close_written(fd, EFBIG);
    return close_written(fd, buffer_write_fd(text, fd));
}
