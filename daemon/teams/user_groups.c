#include "user_groups.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "times.h"

#define LIFE_NS MINUTE_NS
#define USER_ENTRY_BYTES 16384
#define GROUP_ENTRY_BYTES ((size_t)4 * 1024 * 1024) /* it lists every member */
#define MAX_GROUPS 65536

static void look_up(const char *name, struct buffer *names)
{
    char storage[USER_ENTRY_BYTES];
    struct passwd entry, *user = NULL;
    if (getpwnam_r(name, &entry, storage, sizeof storage, &user) != 0 || !user)
        return;
    int count = MAX_GROUPS;
    gid_t *ids = malloc(MAX_GROUPS * sizeof *ids);
    char *members = malloc(GROUP_ENTRY_BYTES);
    names->failed |= !ids || !members;
    if (names->failed || getgrouplist(user->pw_name, user->pw_gid, ids, &count) < 0)
        count = 0;
    for (int i = 0; i < count; i++) {
        struct group group, *found = NULL;
        if (getgrgid_r(ids[i], &group, members, GROUP_ENTRY_BYTES, &found) == 0 && found &&
            !strchr(found->gr_name, ','))
            buffer_format(names, "%s,", found->gr_name);
    }
    free(members);
    free(ids);
}

void user_groups_append(struct user_groups *groups, const char *user, struct buffer *names)
{
    pthread_mutex_lock(&groups->mutex);
    if (time_monotonic_ns() - groups->since_ns > LIFE_NS) {
        map_free(&groups->known);
        groups->since_ns = time_monotonic_ns();
    }
    const char *known = map_find(&groups->known, MAP_TEXT(user));
    if (known)
        buffer_append_text(names, known);
    pthread_mutex_unlock(&groups->mutex);
    if (known)
        return;

    struct buffer found = {0};
    bool is_new = false;
    look_up(user, &found);
    pthread_mutex_lock(&groups->mutex);
    char *copy =
        found.failed ? NULL : map_add(&groups->known, MAP_TEXT(user), found.length + 1, &is_new);
    if (copy && is_new)
        memcpy(copy, buffer_text(&found), found.length);
    pthread_mutex_unlock(&groups->mutex);
    buffer_append_text(names, buffer_text(&found));
    buffer_free(&found);
}
