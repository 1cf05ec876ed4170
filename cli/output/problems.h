/* A run's `problems`, as the API and `bankwatch run` give them. NULL is none. */
#ifndef BANKWATCH_PROBLEMS_H
#define BANKWATCH_PROBLEMS_H

#include "json_values.h"

/* A line for each. */
void problems_append(struct buffer *text, const cJSON *problems);

/* Whether they say that some kernel's atomics or cp.async went uncounted. */
bool problems_lack_traffic(const cJSON *problems);

#endif
