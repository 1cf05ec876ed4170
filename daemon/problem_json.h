/* A problem as JSON: the same in the API's replies and in a check of saved files. */
#ifndef BANKWATCH_PROBLEM_JSON_H
#define BANKWATCH_PROBLEM_JSON_H

#include "batch.h"

void problem_json_write(struct buffer *json, const char *key, const struct batch_problem *problem);

#endif
