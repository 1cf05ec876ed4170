/* Gets a comparison of runs, from the daemon or from files, and prints it. */
#ifndef BANKWATCH_COMPARE_H
#define BANKWATCH_COMPARE_H

#include "api.h"
#include "comparison.h"

/* What the settings and the repository ask of a check. */
struct check {
    const struct settings *settings;
    struct compared_runs runs;  /* has the policy, and a saved base */
    struct buffer policy, base; /* as the daemon takes them; empty for none */
};

/* With `is_local`, any --base is a file. Either way the caller calls check_close. */
bool check_open(struct check *check, const struct settings *settings, bool is_local,
                struct failure *failure);
void check_close(struct check *check);

/* These two append the comparison in the form that the settings ask for, and give the exit status
 * that it means. */

/* Asks the daemon. `workload` may be NULL. */
bool compare_on_daemon(struct buffer *output, int *status, const struct check *check,
                       struct http_client *client, const char *run, const char *workload,
                       struct failure *failure);

/* Needs no daemon. The head is filled in. */
int compare_locally(struct buffer *output, struct check *check);

/* Adds every batch in a file, such as `run --save` writes, to the profile. */
bool compare_read_file(struct profile *profile, const char *path, struct failure *failure);

/* Whether a --base must be a file's name: it ends in .jsonl, or starts as no branch's can. */
bool compare_names_file(const char *base);

#endif
