#include "spool_outgoing.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "batch_user.h"
#include "spool_tally.h"
#include "times.h"

static enum outgoing_status status_of(enum batch_read_status status)
{
    if (status == BATCH_READ_NO_MEMORY || status == BATCH_READ_NEWER_FORMAT)
        return OUTGOING_FAILED;
    return status == BATCH_READ_OK ? OUTGOING_READY : OUTGOING_REFUSED;
}

/* Turns a count of drops into a batch that reports them. The daemon stores equal messages of a run
 * only once, so the message includes the host and the time. */
static enum outgoing_status word_tally(struct spool_outgoing *outgoing, struct failure *failure)
{
    struct batch *tally;
    enum batch_read_status status =
        batch_read(buffer_text(&outgoing->text), outgoing->text.length, &tally, failure);
    if (status != BATCH_READ_OK)
        return status_of(status);
    char since[TIME_TEXT_BYTES];
    struct failure message;
    const char *cause = tally->problem_count > 0 ? tally->problems[0].message : NULL;
    outgoing->drops = spool_tally_count(&outgoing->text);
    time_format(tally->time_ns, since);
    failure_set(&message, "%zu %s dropped on %.100s from %s on: %s", outgoing->drops,
                outgoing->drops == 1 ? "batch was" : "batches were",
                tally->source.host ? tally->source.host : "a node", since,
                cause ? cause : "the spool was full");
    struct batch worded = *tally;
    worded.problems = &(struct batch_problem){SPOOL_PROBLEM_CODE, message.message};
    worded.problem_count = 1;
    buffer_clear(&outgoing->text);
    batch_write(&outgoing->text, &worded);
    batch_read_free(tally);
    failure_set(failure, "out of memory");
    return outgoing->text.failed ? OUTGOING_FAILED : OUTGOING_READY;
}

static enum outgoing_status name_owner(struct spool_outgoing *outgoing, uid_t owner,
                                       struct failure *failure)
{
    char user[SPOOL_USER_BYTES];
    if (!spool_owner_name(owner, user)) {
        failure_set(failure, "the name of user %s cannot be looked up", user);
        return OUTGOING_FAILED;
    }
    struct buffer named = {0};
    enum batch_read_status status = batch_set_user(&outgoing->text, user, &named, failure);
    buffer_free(&outgoing->text);
    outgoing->text = named;
    return status_of(status);
}

/* The owner of a shared spool is trusted, as jobs accept that user as the node's sampler. */
static bool owns_shared_spool(const struct spool_listing *listing, uid_t user)
{
    struct stat spool;
    return fstat(dirfd(listing->directory), &spool) == 0 && spool.st_uid == user &&
           spool_is_shared(spool.st_mode);
}

enum outgoing_status spool_outgoing_read(struct spool_outgoing *outgoing,
                                         struct spool_listing *listing, size_t index,
                                         const struct spool_owners *owners, struct failure *failure)
{
    const struct spool_file *file = &listing->files[index];
    outgoing->drops = 0;
    int error = file->kind == SPOOL_TALLY ? spool_close_tally(listing, index) : 0;
    if (!error)
        error = spool_read(listing, index, &outgoing->text);
    if (error == EFBIG) {
        failure_set(failure, "a batch may have at most %d bytes", BATCH_MAX_BYTES);
        return OUTGOING_REFUSED;
    }
    if (error) {
        failure_set(failure, "%s", strerror(error));
        return error == ENOENT ? OUTGOING_GONE : OUTGOING_FAILED;
    }

    bool is_tally = file->kind == SPOOL_CLOSED_TALLY;
    enum outgoing_status status = is_tally ? word_tally(outgoing, failure) : OUTGOING_READY;
    /* A shipper's own tallies count what it dropped for other users, and name those users. */
    bool is_trusted = !owners || spool_owners_is_trusted(owners, file->owner) ||
                      owns_shared_spool(listing, file->owner) ||
                      (is_tally && file->owner == geteuid());
    if (status == OUTGOING_READY && !is_trusted)
        status = name_owner(outgoing, file->owner, failure);
    if (status != OUTGOING_READY ||
        spool_owners_verify_account(owners, &outgoing->text, outgoing->account))
        return status;
    failure_set(failure, "out of memory");
    return OUTGOING_FAILED;
}
