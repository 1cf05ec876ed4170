#include "scope.h"

#include <stdio.h>
#include <string.h>

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

bool team_name_is_valid(const char *name)
{
    size_t length = strspn(name, LETTERS_AND_DIGITS "_.-");
    return strspn(name, LETTERS_AND_DIGITS) > 0 && !name[length] && length < TEAM_NAME_BYTES;
}

bool scope_take(struct scope *scope, char team[TEAM_NAME_BYTES])
{
    const char *end = *scope->teams ? strchr(scope->teams + 1, ',') : NULL;
    if (!end)
        return false;
    snprintf(team, TEAM_NAME_BYTES, "%.*s", (int)(end - scope->teams - 1), scope->teams + 1);
    scope->teams = end;
    return true;
}

bool scope_has(struct scope scope, const char *team)
{
    char each[TEAM_NAME_BYTES];
    while (scope.teams && scope_take(&scope, each))
        if (strcmp(each, team ? team : "") == 0)
            return true;
    return !scope.teams;
}

void scope_add(struct buffer *teams, const char *team)
{
    if (!scope_has((struct scope){buffer_text(teams)}, team))
        buffer_format(teams, "%s%s,", teams->length > 0 ? "" : ",", team);
}
