#include "spool_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "batch.h"
#include "hash.h"
#include "spool_cap.h"
#include "spool_output.h"
#include "text.h"

/* How much of a name is kept when a suffix is added. */
#define STEM_MAX_BYTES (NAME_MAX - (int)sizeof SPOOL_REFUSED_SUFFIX)

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

int spool_compare_ages(const struct spool_file *left, const struct spool_file *right)
{
    if (left->modified.tv_sec != right->modified.tv_sec)
        return COMPARE(left->modified.tv_sec, right->modified.tv_sec);
    if (left->modified.tv_nsec != right->modified.tv_nsec)
        return COMPARE(left->modified.tv_nsec, right->modified.tv_nsec);
    /* A process numbers its batches at the end of their ids, so compare digits as numbers. */
    return strverscmp(left->name, right->name);
}

static int compare_turns(const void *left_file, const void *right_file)
{
    const struct spool_file *left = left_file, *right = right_file;
    return left->turn != right->turn ? COMPARE(left->turn, right->turn)
                                     : spool_compare_ages(left, right);
}

static int compare_owners(const void *left_file, const void *right_file)
{
    const struct spool_file *left = left_file, *right = right_file;
    return left->owner != right->owner ? COMPARE(left->owner, right->owner)
                                       : spool_compare_ages(left, right);
}

void spool_sort(struct spool_listing *listing, int (*compare)(const void *, const void *))
{
    if (listing->count > 1)
        qsort(listing->files, listing->count, sizeof *listing->files, compare);
}

void spool_take_turns(struct spool_listing *listing, uid_t last_owner)
{
    spool_sort(listing, compare_owners);
    for (size_t i = 0; i < listing->count; i++) {
        struct spool_file *file = &listing->files[i];
        if (i > 0 && file->owner == file[-1].owner)
            file->turn = file[-1].turn + 1;
        else
            file->turn = file->owner == last_owner ? listing->count : 0;
    }
    spool_sort(listing, compare_turns);
}

/* A file with another hard link could be any file on the machine, such as a secret. */
static bool is_plain(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_nlink <= 1;
}

static bool is_to_ship(enum spool_kind kind)
{
    return kind == SPOOL_BATCH || kind == SPOOL_TALLY || kind == SPOOL_CLOSED_TALLY;
}

/* The entry's kind, going by its file type and not only its name. */
static enum spool_kind true_kind(const char *name, enum spool_kind kind, const struct stat *status)
{
    if (kind == SPOOL_LEDGER) {
        char owners[SPOOL_NAME_BYTES];
        spool_name_ledger(owners, status->st_uid);
        return S_ISDIR(status->st_mode) && strcmp(name, owners) == 0 ? kind : SPOOL_FOREIGN;
    }
    if (!is_plain(status))
        return SPOOL_FOREIGN;
    return kind == SPOOL_TALLY && status->st_size == 0 ? SPOOL_TEMPORARY : kind;
}

static int add_entry(struct spool_listing *listing, const char *name, bool wants_all)
{
    struct stat status;
    enum spool_kind named_kind = spool_kind_of(name);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || !(wants_all || is_to_ship(named_kind)))
        return 0;
    /* One entry that cannot be looked at, such as a user's mount, must not hide the others. */
    if (fstatat(dirfd(listing->directory), name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        listing->irregular += errno != ENOENT;
        return 0;
    }
    enum spool_kind kind = true_kind(name, named_kind, &status);
    listing->irregular += named_kind == SPOOL_BATCH && kind != SPOOL_BATCH;
    if (!wants_all && !is_to_ship(kind))
        return 0;
    if (!ARRAY_RESERVE(listing->files, listing->capacity, listing->count + 1))
        return ENOMEM;
    char *copy = strdup(name);
    if (!copy)
        return ENOMEM;
    listing->files[listing->count++] = (struct spool_file){
        .name = copy,
        .kind = kind,
        .type = status.st_mode & S_IFMT,
        .owner = status.st_uid,
        .inode = status.st_ino,
        .modified = status.st_mtim,
        .charge_bytes = spool_file_charge_bytes(&status),
    };
    return 0;
}

static int add_entries(struct spool_listing *listing, bool wants_all)
{
    /* A folder that may be listed but not entered would look empty. */
    struct stat status;
    if (fstatat(dirfd(listing->directory), ".", &status, 0) != 0)
        return errno;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing->directory);
        int error = entry ? add_entry(listing, entry->d_name, wants_all) : errno;
        if (error || !entry)
            return error;
    }
}

static bool list(const char *directory, bool wants_all, struct spool_listing *listing,
                 struct failure *failure)
{
    *listing = (struct spool_listing){.directory = opendir(directory)};
    if (!listing->directory && errno == ENOENT)
        return FAIL(failure, "spool %s does not exist; create it or set --spool", directory);
    int error = listing->directory ? add_entries(listing, wants_all) : errno;
    if (error)
        return FAIL(failure, "cannot read spool %s: %s", directory, strerror(error));
    spool_sort(listing, compare_turns);
    return true;
}

bool spool_list(const char *directory, struct spool_listing *listing, struct failure *failure)
{
    return list(directory, false, listing, failure);
}

bool spool_list_all(const char *directory, struct spool_listing *listing, struct failure *failure)
{
    return list(directory, true, listing, failure);
}

int spool_list_folder(int fd, struct spool_listing *listing)
{
    *listing = (struct spool_listing){.directory = fdopendir(fd)};
    if (listing->directory)
        return add_entries(listing, true);
    close(fd);
    return ENOMEM;
}

void spool_listing_free(struct spool_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->files[i].name);
    free(listing->files);
    if (listing->directory)
        closedir(listing->directory);
    *listing = (struct spool_listing){0};
}

/* Check the owner too, because the inode number may have been reused for another user's file. */
static bool is_listed_file(const struct spool_file *file, const struct stat *status)
{
    return (status->st_mode & S_IFMT) == file->type && status->st_ino == file->inode &&
           status->st_uid == file->owner;
}

static int check_still_there(const struct spool_listing *listing, size_t index)
{
    const struct spool_file *file = &listing->files[index];
    struct stat status;
    if (fstatat(dirfd(listing->directory), file->name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno;
    return is_listed_file(file, &status) ? 0 : ENOENT;
}

int spool_read(const struct spool_listing *listing, size_t index, struct buffer *text)
{
    const struct spool_file *file = &listing->files[index];
    buffer_clear(text);
    int error = check_still_there(listing, index);
    if (error)
        return error;
    /* Someone may replace the file by a link or a pipe at any moment, so check it again once it is
     * open. */
    int fd = openat(dirfd(listing->directory), file->name,
                    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return errno == ELOOP ? ENOENT : errno;
    struct stat status;
    if (fstat(fd, &status) != 0)
        error = errno;
    else if (!is_listed_file(file, &status) || !is_plain(&status))
        error = ENOENT;
    else if (status.st_size > BATCH_MAX_BYTES)
        error = EFBIG;
    else
        error = buffer_read_fd(text, fd, BATCH_MAX_BYTES);
    close(fd);
    return error;
}

int spool_remove(const struct spool_listing *listing, size_t index)
{
    int error = check_still_there(listing, index);
    if (!error && unlinkat(dirfd(listing->directory), listing->files[index].name, 0) != 0)
        error = errno;
    return error;
}

int spool_rename(const struct spool_listing *listing, size_t index, int destination_fd,
                 const char *name)
{
    int error = check_still_there(listing, index);
    if (!error &&
        renameat(dirfd(listing->directory), listing->files[index].name, destination_fd, name) != 0)
        error = errno;
    return error;
}

int spool_move(const struct spool_listing *listing, size_t index, int destination_fd)
{
    return spool_rename(listing, index, destination_fd, listing->files[index].name);
}

int spool_close_tally(struct spool_listing *listing, size_t index)
{
    struct spool_file *file = &listing->files[index];
    char name[SPOOL_NAME_BYTES];
    spool_name_hidden(name, hash_random(), SPOOL_CLOSED_TALLY_SUFFIX);
    char *copy = strdup(name);
    int error = copy ? spool_rename(listing, index, dirfd(listing->directory), name) : ENOMEM;
    if (error) {
        free(copy);
        return error;
    }
    free(file->name);
    file->name = copy;
    file->kind = SPOOL_CLOSED_TALLY;
    return 0;
}

/* The shipper also logs the reason, so a full disk need not keep a refused file in the queue. */
static void write_reason(int spool_fd, const char *name, const char *reason)
{
    struct buffer line = {0};
    text_append_printable(&line, reason);
    buffer_append_text(&line, "\n");
    unlinkat(spool_fd, name, 0);
    spool_create(spool_fd, name, &line);
    buffer_free(&line);
}

int spool_set_aside(const struct spool_listing *listing, size_t index, const char *reason)
{
    const char *stem = listing->files[index].name;
    int spool_fd = dirfd(listing->directory);
    char name[SPOOL_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s" SPOOL_REFUSED_SUFFIX, STEM_MAX_BYTES, stem);
    int error = spool_rename(listing, index, spool_fd, name);
    if (error)
        return error;
    snprintf(name, sizeof name, "%.*s" SPOOL_REASON_SUFFIX, STEM_MAX_BYTES, stem);
    write_reason(spool_fd, name, reason);
    return 0;
}
