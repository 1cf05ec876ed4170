#include "spool_owners.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "batch_header_json.h"
#include "batch_reader.h"
#include "text.h"
#include "times.h"

#define SEPARATORS ", \t\r\n"
#define ENTRY_BYTES 16384
#define NOTE_LIFE_NS (30 * DAY_NS)

static bool find_user(const char *name, uid_t *user)
{
    int64_t number;
    if (text_parse_count(name, &number)) {
        *user = (uid_t)number;
        return number < UINT32_MAX;
    }
    char storage[ENTRY_BYTES];
    struct passwd entry, *found = NULL;
    if (getpwnam_r(name, &entry, storage, sizeof storage, &found) != 0 || !found)
        return false;
    *user = entry.pw_uid;
    return true;
}

bool spool_owners_trust(struct spool_owners *owners, const char *users, struct failure *failure)
{
    for (users += strspn(users, SEPARATORS); *users; users += strspn(users, SEPARATORS)) {
        char name[SPOOL_USER_BYTES];
        size_t length = strcspn(users, SEPARATORS);
        snprintf(name, sizeof name, "%.*s", (int)length, users);
        if (owners->trusted_count == SPOOL_MAX_TRUSTED)
            return FAIL(failure, "--trusted-users takes at most %d users", SPOOL_MAX_TRUSTED);
        if (!find_user(name, &owners->trusted[owners->trusted_count]))
            return FAIL(failure,
                        "--trusted-users: there is no user \"%s\"; give a name or a number", name);
        owners->trusted_count++;
        users += length;
    }
    return true;
}

bool spool_owners_is_trusted(const struct spool_owners *owners, uid_t user)
{
    for (size_t i = 0; i < owners->trusted_count; i++)
        if (owners->trusted[i] == user)
            return true;
    return user == 0;
}

/* A note is an empty file called USER:ACCOUNT. Only one of root's counts. */
static bool has_note(const char *directory, const char *user, const char *account)
{
    char path[PATH_MAX];
    struct stat note;
    return user && account && !strpbrk(user, "/:") && !strchr(account, '/') &&
           snprintf(path, sizeof path, "%s/%s:%s", directory, user, account) < (int)sizeof path &&
           lstat(path, &note) == 0 && note.st_uid == 0 &&
           time_now_ns() - note.st_mtime * SECOND_NS < NOTE_LIFE_NS;
}

bool spool_owners_verify_account(const struct spool_owners *owners, const struct buffer *batch,
                                 char account[SPOOL_USER_BYTES])
{
    struct stat folder;
    struct failure ignored; /* the daemon will say what is wrong with such a batch */
    size_t bytes, line_number;
    *account = '\0';
    if (!owners || !owners->accounts_directory || stat(owners->accounts_directory, &folder) != 0)
        return true;
    const char *header =
        batch_find_header(buffer_text(batch), batch->length, &bytes, &line_number, &ignored);
    cJSON *json = NULL;
    if (header && batch_header_json_parse(header, bytes, &json, &ignored) == BATCH_READ_NO_MEMORY)
        return false;
    const cJSON *run = cJSON_GetObjectItemCaseSensitive(json, "run");
    const char *claimed = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(run, "account"));
    if (has_note(owners->accounts_directory,
                 cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(run, "user")), claimed))
        text_copy(account, SPOOL_USER_BYTES, claimed);
    cJSON_Delete(json);
    return true;
}

/* With a umask of 002, a user's own folders are open to a group too. */
bool spool_is_shared(mode_t mode)
{
    return (mode & S_IWOTH) || ((mode & S_IWGRP) && (mode & S_ISVTX));
}

bool spool_owner_name(uid_t user, char name[SPOOL_USER_BYTES])
{
    char storage[ENTRY_BYTES];
    struct passwd entry, *found = NULL;
    int error = getpwuid_r(user, &entry, storage, sizeof storage, &found);
    if (found)
        text_copy(name, SPOOL_USER_BYTES, entry.pw_name);
    else
        snprintf(name, SPOOL_USER_BYTES, "%lu", (unsigned long)user);
    /* These errors mean that the lookup itself failed. Any other is one of the many ways to say "no
     * such user". */
    return error != EAGAIN && error != EINTR && error != EIO && error != EMFILE &&
           error != ENFILE && error != ENOMEM;
}
