/* A user's share is counted afresh from the files each time, so there is no total to go wrong after
 * a crash and no lock that another user could hold.
 *
 * A spool that keeps its users from reading each other's batches cannot be listed. There each user
 * has a ledger: a private folder with an empty file for each name that it wrote. */
#include "spool_cap.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "spool_names.h"
#include "spool_output.h"
#include "text.h"
#include "times.h"

#define COUNT_PATIENCE_NS (500 * MILLISECOND_NS)
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* More than any cap, yet small enough that a sum of sparse files cannot overflow. */
#define MAX_CHARGE_BYTES (SPOOL_MEBIBYTE * SPOOL_MAX_CAP_MIB * 2)

int64_t spool_charge_bytes(int64_t size_bytes)
{
    if (size_bytes > MAX_CHARGE_BYTES)
        return MAX_CHARGE_BYTES;
    return size_bytes > SPOOL_MIN_CHARGE_BYTES ? size_bytes : SPOOL_MIN_CHARGE_BYTES;
}

/* Blocks can be reserved beyond a file's end. */
int64_t spool_file_charge_bytes(const struct stat *status)
{
    int64_t block_bytes = (int64_t)status->st_blocks * S_BLKSIZE;
    return spool_charge_bytes(block_bytes > status->st_size ? block_bytes : status->st_size);
}

static bool may_set_cap(int spool_fd, uid_t user)
{
    struct stat spool;
    return user == 0 || (fstat(spool_fd, &spool) == 0 && spool.st_uid == user);
}

static int64_t read_cap_mib(int spool_fd)
{
    int fd =
        openat(spool_fd, SPOOL_CAP_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return SPOOL_DEFAULT_CAP_MIB;
    struct stat status;
    char text[32] = "";
    int64_t cap_mib;
    bool is_heeded = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
                     may_set_cap(spool_fd, status.st_uid) && read(fd, text, sizeof text - 1) > 0;
    close(fd);
    text[strcspn(text, "\r\n")] = '\0';
    return is_heeded && text_parse_count(text, &cap_mib) && cap_mib > 0 &&
                   cap_mib <= SPOOL_MAX_CAP_MIB
               ? cap_mib
               : SPOOL_DEFAULT_CAP_MIB;
}

/* The lesser of `bytes` and half of `other_bytes`, which a huge file system takes past 2^63. */
static int64_t within_half(int64_t bytes, double other_bytes)
{
    return other_bytes / 2 < (double)bytes ? (int64_t)(other_bytes / 2) : bytes;
}

/* Some file systems have no size to tell. */
static bool read_space(int spool_fd, struct statvfs *space)
{
    return fstatvfs(spool_fd, space) == 0 && space->f_blocks > 0;
}

int64_t spool_cap_bytes(int spool_fd)
{
    struct statvfs space;
    int64_t cap_bytes = read_cap_mib(spool_fd) * SPOOL_MEBIBYTE;
    return read_space(spool_fd, &space)
               ? within_half(cap_bytes, (double)space.f_blocks * (double)space.f_frsize)
               : cap_bytes;
}

int spool_set_cap(int spool_fd, int64_t cap_mib)
{
    if (!may_set_cap(spool_fd, geteuid()))
        return EPERM;
    struct buffer text = {0};
    buffer_format(&text, "%" PRId64 "\n", cap_mib);
    int error = spool_publish(spool_fd, SPOOL_CAP_NAME, &text, SPOOL_FILE_MODE);
    buffer_free(&text);
    return error;
}

/* -1 if another user has taken the name. That must not stop this one from writing. */
static int open_ledger(int spool_fd)
{
    char name[SPOOL_NAME_BYTES];
    struct stat status;
    spool_name_ledger(name, geteuid());
    if (mkdirat(spool_fd, name, S_IRWXU) == 0)
        fchmodat(spool_fd, name, S_IRWXU, 0); /* whatever the umask */
    int fd = openat(spool_fd, name, FOLDER_FLAGS);
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid()))
        return fd;
    close(fd);
    return -1;
}

/* What a name in the spool or the ledger adds to the user's share. */
static int64_t charge_of(const struct spool_share *share, int spool_fd, const char *name,
                         uid_t user)
{
    struct stat status;
    enum spool_kind kind = spool_kind_of(name);
    if (kind < SPOOL_TEMPORARY || kind == SPOOL_LEDGER)
        return 0;
    if (fstatat(spool_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return status.st_uid == user ? spool_file_charge_bytes(&status) : 0;
    if (errno == ENOENT && share->ledger_fd >= 0)
        unlinkat(share->ledger_fd, name, 0);
    return 0;
}

static void count_files(struct spool_share *share, int spool_fd, DIR *names)
{
    int64_t until_ns = time_monotonic_ns() + COUNT_PATIENCE_NS, own_lead = 0;
    uid_t user = geteuid();
    for (const struct dirent *entry; (entry = readdir(names));) {
        int64_t bytes = charge_of(share, spool_fd, entry->d_name, user);
        share->used_bytes += bytes;
        own_lead += bytes > 0 ? 1 : -1;
        if (time_monotonic_ns() > until_ns) {
            /* If there are too many files to count in time, stop only the user who made most of
             * them. */
            if (own_lead > 0 && share->used_bytes < share->allowed_bytes)
                share->allowed_bytes = share->used_bytes;
            return;
        }
    }
}

void spool_share_open(struct spool_share *share, int spool_fd)
{
    *share = (struct spool_share){.allowed_bytes = spool_cap_bytes(spool_fd), .ledger_fd = -1};
    int fd = openat(spool_fd, ".", FOLDER_FLAGS);
    if (fd < 0 && errno == EACCES && (share->ledger_fd = open_ledger(spool_fd)) >= 0)
        fd = openat(share->ledger_fd, ".", FOLDER_FLAGS);
    DIR *names = fd >= 0 ? fdopendir(fd) : NULL;
    if (names) {
        count_files(share, spool_fd, names);
        closedir(names);
    } else if (fd >= 0) {
        close(fd);
    }

    /* A user must leave at least as much of the disk free as that user fills. */
    struct statvfs space;
    if (read_space(spool_fd, &space))
        share->allowed_bytes =
            within_half(share->allowed_bytes, (double)share->used_bytes +
                                                  (double)space.f_bavail * (double)space.f_frsize);
}

void spool_share_add(const struct spool_share *share, const char *name)
{
    int fd = share->ledger_fd < 0
                 ? -1
                 : openat(share->ledger_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    if (fd >= 0)
        close(fd);
}

void spool_share_close(struct spool_share *share)
{
    if (share->ledger_fd >= 0)
        close(share->ledger_fd);
    share->ledger_fd = -1;
}
