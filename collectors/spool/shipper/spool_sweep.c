#include "spool_sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "batch_reader.h"
#include "spool_cap.h"
#include "spool_files.h"
#include "spool_tally.h"

#define MAX_FOLDER_DEPTH 64
#define DROP_CAUSE                                                                                 \
    "the user was past the spool's cap while the daemon was away (other runs' drops may be "       \
    "included)"

struct sweeping {
    const struct spool_sweep *sweep;
    struct spool_listing listing;
    int spool_fd;
    struct stat spool;
};

static bool is_absent(int spool_fd, const char *name)
{
    struct stat status;
    return fstatat(spool_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT;
}

/* A date far in the future counts as stale too, or a user could keep a file for ever. */
static bool is_stale(const struct sweeping *sweeping, const struct spool_file *file)
{
    int64_t now_seconds = sweeping->sweep->now_ns / SECOND_NS;
    return file->modified.tv_sec < now_seconds - SPOOL_STALE_NS / SECOND_NS ||
           file->modified.tv_sec > now_seconds + SPOOL_STALE_NS / SECOND_NS;
}

/* What the node's own services put there, such as the cap or a socket, stays. */
static bool is_junk(const struct sweeping *sweeping, const struct spool_file *file)
{
    return file->kind == SPOOL_FOREIGN && sweeping->sweep->is_dedicated &&
           !spool_owners_is_trusted(sweeping->sweep->owners, file->owner) &&
           file->owner != sweeping->spool.st_uid && file->owner != geteuid();
}

static bool is_live_ledger_entry(const struct sweeping *sweeping, int ledger_fd, const char *name)
{
    struct stat status;
    return fstatat(ledger_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
           status.st_size == 0 && !is_absent(sweeping->spool_fd, name);
}

/* Enters only folders of `top`'s owner, so it removes nothing that this user could not. */
static void empty_folder(const struct sweeping *sweeping, const struct spool_file *top,
                         int parent_fd, const char *name, int depth)
{
    struct stat status;
    int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return;
    DIR *folder = fstat(fd, &status) == 0 && status.st_uid == top->owner &&
                          status.st_dev == sweeping->spool.st_dev
                      ? fdopendir(fd)
                      : NULL;
    if (!folder) {
        close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *child = entry->d_name;
        if (strcmp(child, ".") == 0 || strcmp(child, "..") == 0 ||
            (top->kind == SPOOL_LEDGER && depth == 0 && is_live_ledger_entry(sweeping, fd, child)))
            continue;
        if (unlinkat(fd, child, 0) != 0 && errno == EISDIR && depth < MAX_FOLDER_DEPTH) {
            empty_folder(sweeping, top, fd, child, depth + 1);
            unlinkat(fd, child, AT_REMOVEDIR);
        }
    }
    closedir(folder);
}

static bool is_orphaned_reason(const struct sweeping *sweeping, const struct spool_file *file)
{
    char refused[SPOOL_NAME_BYTES];
    if (file->kind != SPOOL_REASON || file->owner != geteuid() ||
        !strstr(file->name, SPOOL_SUFFIX SPOOL_REASON_SUFFIX))
        return false;
    snprintf(refused, sizeof refused, "%.*s" SPOOL_REFUSED_SUFFIX,
             (int)(strlen(file->name) - strlen(SPOOL_REASON_SUFFIX)), file->name);
    return is_absent(sweeping->spool_fd, refused);
}

/* True if the entry no longer counts toward its owner's cap. */
static bool tidy(const struct sweeping *sweeping, size_t index)
{
    const struct spool_file *file = &sweeping->listing.files[index];
    bool junk = is_junk(sweeping, file), stale = is_stale(sweeping, file);
    if (file->type == S_IFDIR && (junk || file->kind == SPOOL_LEDGER)) {
        empty_folder(sweeping, file, sweeping->spool_fd, file->name, 0);
        if (junk || stale)
            unlinkat(sweeping->spool_fd, file->name, AT_REMOVEDIR);
        return true;
    }
    /* It may be another program's temporary file, so it stays for an hour. */
    if ((junk && file->type != S_IFREG) || (stale && (junk || file->kind == SPOOL_TEMPORARY)) ||
        is_orphaned_reason(sweeping, file))
        return spool_remove(&sweeping->listing, index) == 0;
    return file->kind == SPOOL_FOREIGN && !junk;
}

/* Of two shippers, only the one whose removal succeeds counts the drop. A file that is no valid
 * batch names no run, and so is not counted. */
static int drop_batch(const struct sweeping *sweeping, size_t index, const char *user)
{
    const struct spool_file *file = &sweeping->listing.files[index];
    struct buffer text = {0};
    struct batch *batch = NULL;
    struct failure ignored;
    if (spool_read(&sweeping->listing, index, &text) == 0)
        batch_read(buffer_text(&text), text.length, &batch, &ignored);
    int error = spool_remove(&sweeping->listing, index);
    if (!error && batch) {
        char name[SPOOL_NAME_BYTES];
        if (!spool_owners_is_trusted(sweeping->sweep->owners, file->owner))
            batch->run.user = user;
        spool_tally_name(name, file->owner, NULL);
        spool_tally_add(sweeping->spool_fd, name, batch, DROP_CAUSE);
    }
    batch_read_free(batch);
    buffer_free(&text);
    return error;
}

/* The files from `first` up to `end` are one user's, those to lose first at the front. */
static void trim_user(const struct sweeping *sweeping, size_t first, size_t end,
                      int64_t excess_bytes)
{
    const struct spool_file *files = sweeping->listing.files;
    char user[SPOOL_USER_BYTES];
    size_t removed = 0;
    spool_owner_name(files[first].owner, user);
    for (size_t i = first; i < end && excess_bytes > 0; i++) {
        if (files[i].charge_bytes == 0)
            continue;
        if (files[i].kind >= SPOOL_BATCH && !sweeping->sweep->may_drop_batches)
            break;
        int error = files[i].kind == SPOOL_BATCH ? drop_batch(sweeping, i, user)
                                                 : spool_remove(&sweeping->listing, i);
        removed += error == 0;
        if (error == 0 || error == ENOENT)
            excess_bytes -= files[i].charge_bytes;
    }
    struct failure note;
    failure_set(&note, "user %s is past the cap of spool %s: removed %zu of that user's files",
                user, sweeping->sweep->directory, removed);
    if (removed > 0 && sweeping->sweep->on_note)
        sweeping->sweep->on_note(note.message);
}

/* By owner and kind. Batches go newest first, as a writer would have dropped them. */
static int compare_worth(const void *left_file, const void *right_file)
{
    const struct spool_file *left = left_file, *right = right_file;
    if (left->owner != right->owner)
        return left->owner < right->owner ? -1 : 1;
    if (left->kind != right->kind)
        return left->kind < right->kind ? -1 : 1;
    return left->kind == SPOOL_BATCH ? spool_compare_ages(right, left)
                                     : spool_compare_ages(left, right);
}

/* A user may go somewhat past the cap, for tallies and for jobs that write at the same moment. So a
 * user whose jobs keep to the cap loses nothing here. */
static void enforce_cap(struct sweeping *sweeping)
{
    struct spool_listing *listing = &sweeping->listing;
    int64_t cap_bytes = spool_cap_bytes(sweeping->spool_fd);
    spool_sort(listing, compare_worth);
    for (size_t first = 0, end = 0; first < listing->count; first = end) {
        int64_t excess_bytes = -(cap_bytes + cap_bytes / 4);
        for (; end < listing->count && listing->files[end].owner == listing->files[first].owner;
             end++)
            excess_bytes += listing->files[end].charge_bytes;
        if (excess_bytes > 0)
            trim_user(sweeping, first, end, excess_bytes);
    }
}

void spool_sweep(const struct spool_sweep *sweep)
{
    struct sweeping sweeping = {.sweep = sweep};
    struct spool_listing *listing = &sweeping.listing;
    struct failure ignored; /* the shipper meets the same failure, and reports it */
    if (spool_list_all(sweep->directory, listing, &ignored) &&
        fstat(dirfd(listing->directory), &sweeping.spool) == 0) {
        sweeping.spool_fd = dirfd(listing->directory);
        for (size_t i = 0; i < listing->count; i++)
            if (tidy(&sweeping, i))
                listing->files[i].charge_bytes = 0;
        if (spool_is_shared(sweeping.spool.st_mode))
            enforce_cap(&sweeping);
    }
    spool_listing_free(listing);
}
