/* Gets a comparison of runs, from the daemon or from files, and prints it. */
#ifndef BANKWATCH_COMPARE_H
#define BANKWATCH_COMPARE_H

#include "api.h"
#include "comparison.h"

/* These two append the comparison in the form that the settings ask for, and give the exit status
 * that it means. */

/* Asks the daemon. `workload` and `base` may be NULL. */
bool compare_on_daemon(struct buffer *output, int *status, const struct settings *settings,
                       struct http_client *client, const char *run, const char *workload,
                       const char *base, struct failure *failure);

/* Needs no daemon. The head and any base are filled in. */
int compare_locally(struct buffer *output, const struct settings *settings,
                    struct compared_runs *runs);

/* Adds every batch in a file, such as `run --save` writes, to the profile. */
bool compare_read_file(struct profile *profile, const char *path, struct failure *failure);

/* Makes the run in this file the base. */
bool compare_read_base(struct compared_runs *runs, const char *path, struct failure *failure);

/* Whether a --base must be a file's name, because it ends in .jsonl or is not a valid run id. */
bool compare_names_file(const char *base);

#endif
