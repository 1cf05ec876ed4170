/* What a teams file says. docs/teams.md has its form. */
#ifndef BANKWATCH_TEAMS_FILE_H
#define BANKWATCH_TEAMS_FILE_H

#include "failure.h"
#include "map.h"
#include "scope.h"

enum team_list {
    TEAM_USERS,
    TEAM_GROUPS,
    TEAM_ACCOUNTS,
    TEAM_NAMESPACES,
    TEAM_FORMER_NAMES,
    TEAM_WEBHOOK,
    TEAM_SLACK,
    TEAM_LIST_COUNT
};

/* What a team's members may do beyond it. Each includes those before. */
enum site_role {
    SITE_NONE,
    SITE_READ,
    SITE_ADMIN
};

struct team {
    const char *name;
    size_t place; /* in the file */
    enum site_role role;
};

/* The teams that list one name or URL. */
struct team_listing {
    const struct team *first;
    struct buffer teams; /* as in struct scope */
};

/* Zero-initialised has no teams. */
struct teams_file {
    struct map teams;                  /* a struct team for each name */
    struct map lists[TEAM_LIST_COUNT]; /* a struct team_listing for each text */
};

/* The failure never quotes a URL. The caller frees `file`, also after one. */
bool teams_file_read(struct teams_file *file, const char *path, struct failure *failure);
void teams_file_free(struct teams_file *file);

#endif
