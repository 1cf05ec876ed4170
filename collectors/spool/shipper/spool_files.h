/* The batch files in a spool, whose writers need not be trusted: no link is followed and nothing
 * but a regular file is opened. */
#ifndef BANKWATCH_SPOOL_FILES_H
#define BANKWATCH_SPOOL_FILES_H

#include <dirent.h>
#include <stdint.h>
#include <sys/types.h>

#include "buffer.h"
#include "failure.h"
#include "spool_names.h"

#define SPOOL_NO_OWNER ((uid_t)-1)

struct spool_file {
    char *name;
    enum spool_kind kind;
    mode_t type; /* S_IFREG and so on */
    uid_t owner;
    ino_t inode;
    struct timespec modified;
    int64_t charge_bytes; /* toward its owner's cap */
    size_t turn;
};

struct spool_listing {
    DIR *directory;
    struct spool_file *files; /* oldest first */
    size_t count;
    size_t capacity;
    size_t irregular; /* links, pipes and the like that are named as batches */
};

/* Lists the spool's batches and tallies, or all that it holds. The caller frees the listing, also
 * after a failure. */
bool spool_list(const char *directory, struct spool_listing *listing, struct failure *failure);
bool spool_list_all(const char *directory, struct spool_listing *listing, struct failure *failure);

/* Lists an open folder, and takes over `fd`. Returns 0 or an errno value. */
int spool_list_folder(int fd, struct spool_listing *listing);
void spool_listing_free(struct spool_listing *listing);

/* `compare` gets two spool_files. */
void spool_sort(struct spool_listing *listing, int (*compare)(const void *, const void *));
int spool_compare_ages(const struct spool_file *left, const struct spool_file *right);

/* Orders the files so that their owners take turns, each starting with their oldest file. The files
 * of `last_owner` come after all others. */
void spool_take_turns(struct spool_listing *listing, uid_t last_owner);

/* These return 0 or an errno value: ENOENT if the listed file has since gone or been replaced. */

/* Replaces `text` with the file's contents. EFBIG if they are too long to be a batch. */
int spool_read(const struct spool_listing *listing, size_t index, struct buffer *text);
int spool_remove(const struct spool_listing *listing, size_t index);
int spool_move(const struct spool_listing *listing, size_t index, int destination_fd);
int spool_rename(const struct spool_listing *listing, size_t index, int destination_fd,
                 const char *name);

/* Renames a tally, in the listing too, so that further drops start a new one. */
int spool_close_tally(struct spool_listing *listing, size_t index);

/* Renames NAME to NAME.refused and writes `reason` to NAME.reason. */
int spool_set_aside(const struct spool_listing *listing, size_t index, const char *reason);

#endif
