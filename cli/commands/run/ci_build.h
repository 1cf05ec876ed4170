/* What a CI service's variables say that it is building. */
#ifndef BANKWATCH_CI_BUILD_H
#define BANKWATCH_CI_BUILD_H

#include <stdbool.h>

/* The texts belong to the environment, and are empty if the service does not give them. */
struct ci_build {
    const char *commit;
    const char *name;          /* of the branch, of a pull request's source branch, or of the tag */
    const char *target_branch; /* of a pull request */
    const char *default_branch; /* of the repository */
    bool is_pull_request;
    bool is_tag;
    bool is_indirect; /* the variables describe the default branch, whatever the job builds */
};

/* False outside CI, and where the service names neither a commit nor a branch. */
bool ci_build_find(struct ci_build *build);

#endif
