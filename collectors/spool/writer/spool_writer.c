#include "spool_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "spool_cap.h"
#include "spool_output.h"
#include "spool_tally.h"

#define FULL_CAUSE                                                                                 \
    "the user's share of the spool was full; see that bankwatch ship is running and reaches the "  \
    "daemon"

static bool explain(const char *directory, int error, struct failure *failure)
{
    switch (error) {
    case ENOENT:
        return FAIL(failure, "spool %s does not exist; create it or set BANKWATCH_SPOOL",
                    directory);
    case ENOTDIR:
        return FAIL(failure, "spool %s is not a directory; set BANKWATCH_SPOOL", directory);
    case EACCES:
    case EPERM:
    case EROFS:
        return FAIL(failure, "spool %s is not writable; set BANKWATCH_SPOOL", directory);
    case ENOSPC:
    case EDQUOT:
        return FAIL(
            failure,
            "spool %s is full, or this user's share of it; see that bankwatch ship is running",
            directory);
    case EFBIG:
        return FAIL(failure, "a batch for spool %s is over the file size limit; raise ulimit -f",
                    directory);
    default: {
        char words[128];
        return FAIL(failure, "cannot write to spool %s: %s", directory,
                    strerror_r(error, words, sizeof words));
    }
    }
}

/* Tallies may take an eighth beyond the cap. After that, all further runs share one tally. */
static void count_drop(int spool_fd, const struct spool_share *share, const struct batch *batch)
{
    char name[SPOOL_NAME_BYTES];
    bool has_room = share->used_bytes < share->allowed_bytes + share->allowed_bytes / 8;
    spool_tally_name(name, geteuid(), &batch->run);
    if (spool_tally_add(spool_fd, name, has_room ? batch : NULL, FULL_CAUSE) != 0) {
        spool_tally_name(name, geteuid(), NULL);
        spool_tally_add(spool_fd, name, batch, FULL_CAUSE " (other runs' drops may be included)");
    }
    spool_share_add(share, name);
}

/* Returns 0 or an errno value. */
static int write_text(int spool_fd, const struct batch *batch, const struct buffer *text,
                      mode_t mode)
{
    char name[SPOOL_NAME_BYTES];
    struct spool_share share;
    snprintf(name, sizeof name, "%s" SPOOL_SUFFIX, batch->id);
    spool_share_open(&share, spool_fd);
    bool fits = share.used_bytes + spool_charge_bytes((int64_t)text->length) <= share.allowed_bytes;
    int error = fits ? spool_publish(spool_fd, name, text, mode) : EDQUOT;
    if (!error)
        spool_share_add(&share, name);
    else if (error == EDQUOT || error == ENOSPC)
        count_drop(spool_fd, &share, batch);
    spool_share_close(&share);
    return error;
}

static bool write_batch(const char *directory, const struct batch *batch, mode_t mode,
                        struct failure *failure)
{
    if (!batch->id || !batch_id_is_valid(batch->id))
        return FAIL(failure, "a batch for spool %s has no valid id", directory);
    int spool_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (spool_fd < 0)
        return explain(directory, errno, failure);
    struct buffer text = {0};
    batch_write(&text, batch);
    int error = text.failed ? ENOMEM : write_text(spool_fd, batch, &text, mode);
    buffer_free(&text);
    close(spool_fd);
    return error == 0 || explain(directory, error, failure);
}

bool spool_write(const char *directory, const struct batch *batch, struct failure *failure)
{
    return write_batch(directory, batch, SPOOL_FILE_MODE, failure);
}

bool spool_write_private(const char *directory, const struct batch *batch, struct failure *failure)
{
    return write_batch(directory, batch, 0600, failure);
}
