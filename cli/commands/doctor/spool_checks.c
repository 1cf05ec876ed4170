/* The node's spool, and the sampler that may listen in it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "checks.h"
#include "protocol.h"
#include "spool_cap.h"
#include "spool_files.h"
#include "times.h"

#define LEAST_FREE_MIB 64
#define STALE_MINUTES 10

/* Only the spool's owner and root can usually list it. */
static void check_backlog(struct checklist *checklist, const char *spool)
{
    struct spool_listing listing;
    struct failure ignored;
    size_t stale = 0;
    int64_t stale_before = (time_now_ns() - STALE_MINUTES * MINUTE_NS) / SECOND_NS;
    if (spool_list(spool, &listing, &ignored))
        for (size_t i = 0; i < listing.count; i++)
            stale += listing.files[i].modified.tv_sec < stale_before;
    spool_listing_free(&listing);
    if (stale > 0)
        checklist_note(checklist, CHECK_SPOOL, WARNING,
                       "start the shipper, or read its log: journalctl -u bankwatch-ship",
                       "batches have waited in %s for over %d minutes: %zu", spool, STALE_MINUTES,
                       stale);
}

void check_spool(struct checklist *checklist, const struct settings *settings)
{
    static const char create[] = "install -d -m 1733 -o bankwatch FOLDER, or set --spool";
    const char *spool = settings_text(settings, SETTING_SPOOL);
    struct stat status;
    struct statvfs space;
    if (stat(spool, &status) != 0 || statvfs(spool, &space) != 0) {
        bool is_unused = errno == ENOENT && !settings->given[SETTING_SPOOL];
        checklist_note(checklist, CHECK_SPOOL, is_unused ? WARNING : FAILED, create, "%s: %s%s",
                       spool, strerror(errno), is_unused ? "; only bankwatch run needs none" : "");
        return;
    }
    long long free_mib = (long long)(space.f_bavail * space.f_frsize / SPOOL_MEBIBYTE);
    unsigned mode = status.st_mode & ALLPERMS;
    if (!S_ISDIR(status.st_mode)) {
        checklist_note(checklist, CHECK_SPOOL, FAILED, create, "%s is not a folder", spool);
    } else if (access(spool, W_OK | X_OK) != 0) {
        checklist_note(checklist, CHECK_SPOOL, FAILED, "chmod 1733 it, on a writable file system",
                       "%s is not writable: %s", spool, strerror(errno));
    } else if (free_mib < LEAST_FREE_MIB) {
        checklist_note(checklist, CHECK_SPOOL, free_mib ? WARNING : FAILED,
                       "make room, or move the spool", "%s has only %lld MiB free", spool,
                       free_mib);
    } else if (!(mode & (S_IWGRP | S_IWOTH)) || !(mode & S_ISVTX)) {
        checklist_note(checklist, CHECK_SPOOL, WARNING, "chmod 1733 it",
                       "%s has mode %o, so other users %s", spool, mode,
                       mode & (S_IWGRP | S_IWOTH) ? "can remove batches" : "cannot write there");
    } else {
        checklist_note(checklist, CHECK_SPOOL, FINE, NULL, "%s, with %lld MiB free", spool,
                       free_mib);
    }
    if (checklist->of[CHECK_SPOOL].health != FAILED)
        check_backlog(checklist, spool);
}

/* Returns 0 or an errno value. */
static int knock(const char *spool)
{
    int folder = open(spool, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return ENOENT;
    struct sockaddr_un address = protocol_address(folder, PROTOCOL_SOCKET_NAME);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int error = fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    close(folder);
    return error;
}

bool check_sampler(struct checklist *checklist, const struct settings *settings)
{
    const char *spool = settings_text(settings, SETTING_SPOOL);
    int error = knock(spool);
    if (error == ENOENT)
        checklist_note(checklist, CHECK_SAMPLER, SKIPPED, NULL,
                       "there is none, so each job reads the counters itself");
    else if (error)
        checklist_note(checklist, CHECK_SAMPLER, WARNING,
                       "restart it, or read its log: journalctl -u bankwatch-sample",
                       "%s/" PROTOCOL_SOCKET_NAME " does not answer: %s", spool, strerror(error));
    else
        checklist_note(checklist, CHECK_SAMPLER, FINE, NULL, "listens on %s/" PROTOCOL_SOCKET_NAME,
                       spool);
    return error == 0;
}
