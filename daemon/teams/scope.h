/* Whose runs, and all that follows from them, a client may see or change. */
#ifndef BANKWATCH_SCOPE_H
#define BANKWATCH_SCOPE_H

#include "buffer.h"

#define TEAM_NAME_BYTES 64 /* with the terminator */
#define TEAM_NAME_FORM "a letter or digit, then up to 62 letters, digits or _.-"

bool team_name_is_valid(const char *name);

struct scope {
    /* Their names, each between commas: ",speech,vision,". The empty name stands for the runs
     * without a team. NULL for all. */
    const char *teams;
};

/* SQL for a row with a `team`, given the numbered parameter that holds the scope's `teams`. */
#define IN_SCOPE(parameter) IS_AMONG(parameter, "team")
#define IS_AMONG(parameter, team)                                                                  \
    "(coalesce(replace(" parameter ", ',' || " team " || ',', '') <> " parameter ", TRUE))"

/* `team` is NULL or empty for none. */
bool scope_has(struct scope scope, const char *team);

/* Takes the scope's first team off it. False once there is none. It must not be for all. */
bool scope_take(struct scope *scope, char team[TEAM_NAME_BYTES]);

/* Adds a team to the text of a scope's `teams`, unless it is there. */
void scope_add(struct buffer *teams, const char *team);

#endif
