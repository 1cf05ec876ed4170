#include "spool_kept.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "hash.h"
#include "map.h"
#include "spool_cap.h"

/* Any user could have made something of that name first. -1 on failure. */
static int open_folder(int spool_fd)
{
    struct stat status;
    int fd = openat(spool_fd, SPOOL_KEPT_FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid()))
        return fd;
    close(fd);
    errno = EPERM;
    return -1;
}

int spool_keep(const struct spool_listing *listing, size_t index, int64_t now_ns)
{
    char name[SPOOL_NAME_BYTES];
    /* Back in the spool, a name that others could guess could be taken already. */
    snprintf(name, sizeof name, "%" PRId64 "-%016" PRIx64, now_ns, hash_random());
    mkdirat(dirfd(listing->directory), SPOOL_KEPT_FOLDER, S_IRWXU);
    int fd = open_folder(dirfd(listing->directory));
    if (fd < 0)
        return errno;
    int error = spool_rename(listing, index, fd, name);
    close(fd);
    return error;
}

static int64_t delivery_ns(const struct spool_file *file)
{
    return strtoll(file->name, NULL, 10);
}

/* The caller frees both, also after a failure. Without the folder, `kept` is empty. */
static bool list_both(const char *directory, struct spool_listing *waiting,
                      struct spool_listing *kept, struct failure *failure)
{
    *kept = (struct spool_listing){0};
    if (!spool_list_all(directory, waiting, failure))
        return false;
    int fd = open_folder(dirfd(waiting->directory));
    int error = fd < 0 ? errno : spool_list_folder(fd, kept);
    return error == 0 || error == ENOENT ||
           FAIL(failure, "cannot read %s/" SPOOL_KEPT_FOLDER ": %s", directory, strerror(error));
}

bool spool_send_again(const char *directory, int64_t since_ns, int64_t until_ns, size_t *count,
                      struct failure *failure)
{
    struct spool_listing waiting, kept;
    bool is_done = list_both(directory, &waiting, &kept, failure);
    *count = 0;
    for (size_t i = 0; is_done && i < kept.count; i++) {
        if (delivery_ns(&kept.files[i]) < since_ns || delivery_ns(&kept.files[i]) >= until_ns)
            continue;
        char name[SPOOL_NAME_BYTES];
        snprintf(name, sizeof name, "%.64s" SPOOL_SUFFIX, kept.files[i].name);
        int error = spool_rename(&kept, i, dirfd(waiting.directory), name);
        *count += error == 0;
        if (error && error != ENOENT)
            is_done = FAIL(failure, "cannot move %s back into %s: %s", kept.files[i].name,
                           directory, strerror(error));
    }
    spool_listing_free(&waiting);
    spool_listing_free(&kept);
    return is_done;
}

static int compare_newest_first(const void *left, const void *right)
{
    return (delivery_ns(left) < delivery_ns(right)) - (delivery_ns(left) > delivery_ns(right));
}

/* Adds the file to its owner's sum, and returns that. */
static int64_t charge(struct map *sums, const struct spool_file *file)
{
    int64_t *sum = map_add(sums, MAP_BYTES(file->owner), sizeof *sum, NULL);
    return sum ? *sum += file->charge_bytes : 0;
}

static double room_bytes(const struct spool_listing *kept)
{
    struct statvfs space;
    if (fstatvfs(dirfd(kept->directory), &space) != 0 || space.f_blocks == 0)
        return INT64_MAX;
    double bytes = (double)space.f_bavail * (double)space.f_frsize;
    for (size_t i = 0; i < kept->count; i++)
        bytes += (double)kept->files[i].charge_bytes;
    return bytes;
}

void spool_trim_kept(const char *directory, int64_t before_ns)
{
    struct spool_listing waiting, kept;
    struct failure ignored; /* the shipper meets the same failure, and reports it */
    struct map sums = {0};
    if (list_both(directory, &waiting, &kept, &ignored) && kept.count > 0) {
        int64_t cap_bytes = spool_cap_bytes(dirfd(waiting.directory));
        double left_bytes = room_bytes(&kept) / 4;
        for (size_t i = 0; i < waiting.count; i++)
            if (waiting.files[i].kind != SPOOL_FOREIGN)
                charge(&sums, &waiting.files[i]);
        spool_sort(&kept, compare_newest_first);
        for (size_t i = 0; i < kept.count; i++) {
            const struct spool_file *file = &kept.files[i];
            if (delivery_ns(file) < before_ns || charge(&sums, file) > cap_bytes ||
                (left_bytes -= (double)file->charge_bytes) < 0)
                spool_remove(&kept, i);
        }
    }
    map_free(&sums);
    spool_listing_free(&waiting);
    spool_listing_free(&kept);
}
