/* The small JSON bodies of requests that change something. */
#ifndef BANKWATCH_CHANGE_BODY_H
#define BANKWATCH_CHANGE_BODY_H

#include <cJSON.h>

#include "parameters.h"

/* The body's object, for the caller to delete, less its member "reason". That is copied to
 * `reason`, which is otherwise left empty. NULL on failure. No body is an empty object. */
cJSON *change_body_read(const struct request *request, char reason[MAX_REASON_BYTES + 1],
                        struct failure *failure);

#endif
