#include "teams.h"

#include <string.h>

#include "text.h"

static bool load(struct teams *teams, struct failure *failure)
{
    struct teams_file file = {0}, unused = teams->file;
    teams->is_broken = !teams_file_read(&file, teams->path, failure);
    if (teams->is_broken) {
        unused = file;
    } else {
        teams->file = file;
        teams->version++;
    }
    teams_file_free(&unused);
    return !teams->is_broken;
}

bool teams_open(struct teams *teams, const char *path, worker_log *log, struct failure *failure)
{
    *teams = (struct teams){path, log, .groups.mutex = PTHREAD_MUTEX_INITIALIZER,
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (path)
        file_watch_has_changed(&teams->watch, path);
    return !path || load(teams, failure);
}

void teams_close(struct teams *teams)
{
    teams_file_free(&teams->file);
    map_free(&teams->groups.known);
}

/* Locks, with the latest file in force. */
static void enter(struct teams *teams)
{
    struct failure note;
    pthread_mutex_lock(&teams->mutex);
    if (!teams->path || !file_watch_has_changed(&teams->watch, teams->path))
        return;
    if (load(teams, &note))
        failure_set(&note, "read %s again: %zu team(s)", teams->path, teams->file.teams.count);
    else
        failure_set(&note, "%s; the teams stay as they were", note.message);
    teams->log(note.message);
}

static void leave(struct teams *teams)
{
    pthread_mutex_unlock(&teams->mutex);
}

int64_t teams_version(struct teams *teams)
{
    enter(teams);
    int64_t version = teams->version;
    leave(teams);
    return version;
}

bool teams_is_broken(struct teams *teams)
{
    enter(teams);
    bool is_broken = teams->is_broken;
    leave(teams);
    return is_broken;
}

bool teams_has(struct teams *teams, const char *team)
{
    enter(teams);
    bool has = map_find(&teams->file.teams, MAP_TEXT(team)) ||
               map_find(&teams->file.lists[TEAM_FORMER_NAMES], MAP_TEXT(team));
    leave(teams);
    return has;
}

void teams_add_former_names(struct teams *teams, struct buffer *scope)
{
    const struct team_listing *listing;
    enter(teams);
    MAP_FOR_EACH (listing, &teams->file.lists[TEAM_FORMER_NAMES])
        buffer_format(scope, "%s%s,", scope->length ? "" : ",", map_key_of(listing).text);
    leave(teams);
}

static const struct team_listing *find(const struct teams *teams, enum team_list list,
                                       const char *name)
{
    return name ? map_find(&teams->file.lists[list], MAP_TEXT(name)) : NULL;
}

/* A directory server may be slow, so the lock is given up meanwhile. */
static void append_groups(struct teams *teams, const char *user, struct buffer *names)
{
    if (!user || teams->file.lists[TEAM_GROUPS].count == 0)
        return;
    leave(teams);
    user_groups_append(&teams->groups, user, names);
    enter(teams);
}

/* The listing of the next of `*names` that has one. They are cut apart in place. */
static const struct team_listing *next_group(const struct teams *teams, char **names)
{
    for (char *name; (name = strsep(names, ","));) {
        const struct team_listing *listing = find(teams, TEAM_GROUPS, name + strspn(name, " "));
        if (listing)
            return listing;
    }
    return NULL;
}

static const struct team *team_by_groups(struct teams *teams, const char *user)
{
    const struct team *team = NULL;
    struct buffer groups = {0};
    append_groups(teams, user, &groups);
    char *names = groups.data;
    for (const struct team_listing *listing; (listing = next_group(teams, &names));)
        if (!team || listing->first->place < team->place)
            team = listing->first;
    buffer_free(&groups);
    return team;
}

/* A pod may run as any user, so where there is a namespace nothing else counts. */
static const struct team *team_of(struct teams *teams, const struct run_owner *owner)
{
    const struct team_listing *listing = owner->namespace
                                             ? find(teams, TEAM_NAMESPACES, owner->namespace)
                                             : find(teams, TEAM_ACCOUNTS, owner->account);
    if (!listing && !owner->namespace)
        listing = find(teams, TEAM_USERS, owner->user);
    return listing ? listing->first : owner->namespace ? NULL : team_by_groups(teams, owner->user);
}

void teams_place(struct teams *teams, struct run_owner *owner)
{
    enter(teams);
    if (owner->has_fixed_team) {
        const struct team_listing *heir = find(teams, TEAM_FORMER_NAMES, owner->team);
        if (heir)
            text_copy(owner->team, sizeof owner->team, heir->first->name);
    } else {
        const struct team *team = team_of(teams, owner);
        text_copy(owner->team, sizeof owner->team, team ? team->name : "");
    }
    leave(teams);
}

static void join(const struct teams *teams, const struct team_listing *listing,
                 struct buffer *scope, enum site_role *role)
{
    char name[TEAM_NAME_BYTES];
    for (struct scope rest = {buffer_text(&listing->teams)}; scope_take(&rest, name);) {
        const struct team *team = map_find(&teams->file.teams, MAP_TEXT(name));
        *role = team && team->role > *role ? team->role : *role;
        scope_add(scope, name);
    }
}

enum site_role teams_of_member(struct teams *teams, const char *user, const char *groups,
                               struct buffer *scope)
{
    enum site_role role = SITE_NONE;
    struct buffer all_groups = {0};
    enter(teams);
    append_groups(teams, user, &all_groups);
    buffer_append_text(&all_groups, groups ? groups : "");
    char *names = all_groups.data;
    const struct team_listing *listing = find(teams, TEAM_USERS, user);
    if (listing)
        join(teams, listing, scope, &role);
    while ((listing = next_group(teams, &names)))
        join(teams, listing, scope, &role);
    leave(teams);
    buffer_free(&all_groups);
    return role;
}

void teams_visit_urls(struct teams *teams, team_url_visitor *visit, void *context)
{
    char name[TEAM_NAME_BYTES];
    const struct team_listing *listing;
    enter(teams);
    for (enum team_list list = TEAM_WEBHOOK; list <= TEAM_SLACK; list++)
        MAP_FOR_EACH (listing, &teams->file.lists[list])
            for (struct scope rest = {buffer_text(&listing->teams)}; scope_take(&rest, name);)
                visit(context, name, list, map_key_of(listing).text);
    leave(teams);
}
