/* What is known, and not merely claimed, of whose run a batch is from. */
#ifndef BANKWATCH_RUN_OWNER_H
#define BANKWATCH_RUN_OWNER_H

#include "scope.h"

/* Any text may be NULL. */
struct run_owner {
    const char *user, *account, *namespace;
    char team[TEAM_NAME_BYTES]; /* empty for none */
    bool has_fixed_team;        /* by its ingest token, not by the teams file */
};

#endif
