/* bankwatch backup: fetches a copy of the live database. The copy is written under a temporary name
 * and renamed once it is verified and on disk, so a failed backup leaves an earlier one as it was.
 */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api.h"
#include "command.h"
#include "recovery.h"

#define SQLITE_MAGIC "SQLite format 3"

/* If an old write-ahead log lay beside the file, SQLite would apply it to the copy and corrupt
 * it. */
static bool may_replace(const char *path, struct failure *failure)
{
    struct stat file;
    char log[PATH_MAX + sizeof "-wal"];
    if (stat(path, &file) == 0 && !S_ISREG(file.st_mode))
        return FAIL(failure, "%s is not a regular file; name a file for the backup", path);
    snprintf(log, sizeof log, "%s-wal", path);
    return access(log, F_OK) != 0 ||
           FAIL(failure, "%s exists, so %s is in use as a database; name another file", log, path);
}

static bool fetch(const struct settings *given, int fd, struct failure *failure)
{
    struct settings settings = *given;
    settings.given[SETTING_TIMEOUT] = settings_text(given, SETTING_BACKUP_TIMEOUT);
    struct http_client *client = api_connect(&settings, &command_must_stop, failure);
    char magic[sizeof SQLITE_MAGIC] = "";
    bool is_fetched = client && api_download(client, "/api/v1/backup", fd, failure);
    if (is_fetched &&
        (pread(fd, magic, sizeof magic, 0) < 0 || memcmp(magic, SQLITE_MAGIC, sizeof magic) != 0))
        is_fetched = FAIL(failure, "%s sent no database; check that --server is a Bankwatch daemon",
                          http_client_server(client));
    http_client_destroy(client);
    return is_fetched;
}

static bool explain(const char *path, struct failure *failure)
{
    return FAIL(failure, "cannot write %s: %s", path, strerror(errno));
}

static bool save(const struct settings *settings, const char *path, struct failure *failure)
{
    char temporary[PATH_MAX + sizeof ".partial-XXXXXX"];
    snprintf(temporary, sizeof temporary, "%.*s.partial-XXXXXX", PATH_MAX, path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return explain(path, failure);
    bool is_saved =
        fetch(settings, fd, failure) &&
        (recovery_verify(temporary, failure) ||
         FAIL(failure, "the copy is of no use, and was not saved: %s", failure->message)) &&
        ((fsync(fd) == 0 && rename(temporary, path) == 0) || explain(path, failure));
    close(fd);
    if (!is_saved) {
        unlink(temporary);
        return false;
    }
    int folder_fd = open(dirname(temporary), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd >= 0) {
        fsync(folder_fd);
        close(folder_fd);
    }
    return true;
}

int backup_command(const struct settings *settings)
{
    const char *path = settings->operands[0];
    struct failure failure;
    command_catch_signals();
    if (!may_replace(path, &failure) || !save(settings, path, &failure))
        return command_fail(&failure);
    command_say("saved a copy of the database as %s", path);
    return STATUS_OK;
}
