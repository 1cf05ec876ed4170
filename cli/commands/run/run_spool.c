#include "run_spool.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "batch_reader.h"
#include "command.h"
#include "spool_files.h"

#define OPEN_FOLDERS 4

static bool make_spool(struct run_spool *run_spool, struct failure *failure)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    char absolute[PATH_MAX];
    if (realpath(parent, absolute)) {
        int length =
            snprintf(run_spool->folder, sizeof run_spool->folder, "%s/bankwatch-XXXXXX", absolute);
        errno = ENAMETOOLONG;
        if ((size_t)length < sizeof run_spool->folder && mkdtemp(run_spool->folder))
            return true;
    }
    run_spool->folder[0] = '\0';
    return FAIL(failure, "cannot make a spool in %s: %s; set TMPDIR", parent, strerror(errno));
}

bool run_spool_open(struct run_spool *run_spool, struct failure *failure)
{
    *run_spool = (struct run_spool){.outgoing_fd = -1, .save_fd = -1, .summary = summary_create()};
    if (!run_spool->summary)
        return FAIL(failure, "out of memory");
    if (!make_spool(run_spool, failure))
        return false;
    snprintf(run_spool->outgoing, sizeof run_spool->outgoing, "%s/outgoing", run_spool->folder);
    if (mkdir(run_spool->outgoing, S_IRWXU) == 0)
        run_spool->outgoing_fd = open(run_spool->outgoing, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return run_spool->outgoing_fd >= 0 || FAIL(failure, "cannot make %.300s: %s; set TMPDIR",
                                               run_spool->outgoing, strerror(errno));
}

bool run_spool_save_to(struct run_spool *run_spool, const char *path, struct failure *failure)
{
    run_spool->save_path = path;
    run_spool->save_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return run_spool->save_fd >= 0 || FAIL(failure, "cannot save to %s: %s", path, strerror(errno));
}

static void note_failure(struct run_spool *run_spool, const char *action, const char *thing,
                         int error)
{
    if (!run_spool->failed)
        failure_set(&run_spool->failure, "cannot %s %s: %s", action, thing, strerror(error));
    run_spool->failed = true;
}

/* Closes the file of --save. `error` is the errno value that ended the saving, or 0 if the file is
 * complete. */
static void stop_saving(struct run_spool *run_spool, int error)
{
    if (close(run_spool->save_fd) != 0 && !error)
        error = errno;
    run_spool->save_fd = -1;
    if (error)
        note_failure(run_spool, "save to", run_spool->save_path, error);
}

static void save(struct run_spool *run_spool, struct buffer *text)
{
    if (text->data[text->length - 1] != '\n')
        buffer_append_text(text, "\n");
    int error = buffer_write_fd(text, run_spool->save_fd);
    if (error)
        stop_saving(run_spool, error);
}

static bool count_unreadable(struct run_spool *run_spool, const char *name, const char *cause)
{
    struct failure message;
    run_spool->unreadable++;
    failure_set(&message, "%s is left out: %s", name, cause);
    return summary_add_problem(run_spool->summary,
                               &(struct batch_problem){"unreadable_batch", message.message});
}

/* Warn of a stuck launch at once, and not in the report, because the program may never end. */
static void warn_if_stuck(const struct batch *batch)
{
    for (size_t i = 0; i < batch->problem_count; i++)
        if (strcmp(batch->problems[i].code, "launch_stuck") == 0 && batch->problems[i].message)
            command_say("%s", batch->problems[i].message);
}

/* `read_error` is what reading the file gave. False without memory. */
static bool digest(struct run_spool *run_spool, const char *name, struct buffer *text,
                   int read_error)
{
    if (read_error)
        return count_unreadable(run_spool, name, strerror(read_error));
    struct batch *batch = NULL;
    struct failure cause;
    if (batch_read(buffer_text(text), text->length, &batch, &cause) != BATCH_READ_OK)
        return count_unreadable(run_spool, name, cause.message);
    warn_if_stuck(batch);
    if (run_spool->save_fd >= 0)
        save(run_spool, text);
    bool added = summary_add(run_spool->summary, batch) &&
                 (!run_spool->watch || run_spool->watch(run_spool->watcher, batch));
    batch_read_free(batch);
    return added;
}

/* A file that cannot be moved waits for the next time, so that none is counted twice. */
static void take_in(struct run_spool *run_spool, const struct spool_listing *listing, size_t index,
                    bool last)
{
    const char *name = listing->files[index].name;
    struct buffer text = {0};
    int read_error = spool_read(listing, index, &text);
    int move_error = spool_move(listing, index, run_spool->outgoing_fd);
    if (move_error && last)
        note_failure(run_spool, "queue", name, move_error);
    if ((!move_error || last) && !digest(run_spool, name, &text, read_error))
        note_failure(run_spool, "summarise", name, ENOMEM);
    buffer_free(&text);
}

void run_spool_collect(struct run_spool *run_spool, bool last)
{
    struct spool_listing listing;
    struct failure cause;
    if (spool_list(run_spool->folder, &listing, &cause)) {
        for (size_t i = 0; i < listing.count; i++)
            take_in(run_spool, &listing, i, last);
    } else if (last) {
        run_spool->failed = true;
        failure_set(&run_spool->failure,
                    "the run's spool %.300s can no longer be read; set TMPDIR to a folder that "
                    "nothing clears",
                    run_spool->folder);
    }
    spool_listing_free(&listing);
    if (last && run_spool->save_fd >= 0)
        stop_saving(run_spool, 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void run_spool_close(struct run_spool *run_spool, bool keep_files)
{
    if (run_spool->save_fd >= 0)
        close(run_spool->save_fd);
    if (run_spool->outgoing_fd >= 0)
        close(run_spool->outgoing_fd);
    if (run_spool->folder[0] && !keep_files)
        nftw(run_spool->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    summary_destroy(run_spool->summary);
}
