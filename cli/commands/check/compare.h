/* Getting a comparison's JSON, within the limits that the settings give. */
#ifndef BANKWATCH_COMPARE_H
#define BANKWATCH_COMPARE_H

#include "api.h"
#include "detect/comparison.h"

/* From the daemon. `workload` and `base` may be NULL. */
bool compare_on_daemon(struct buffer *json, const struct settings *settings,
                       struct http_client *client, const char *run, const char *workload,
                       const char *base, struct failure *failure);

/* Makes the saved run in this file the comparison's base. */
bool compare_read_base(struct comparison *comparison, const char *path, struct failure *failure);

/* With no daemon, once the head and any base are filled in. */
void compare_locally(struct buffer *json, const struct settings *settings,
                     struct comparison *comparison);

/* Whether a --base can be nothing but a file. */
bool compare_names_file(const char *base);

#endif
