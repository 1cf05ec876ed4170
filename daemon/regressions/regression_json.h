/* A regression as JSON: the same in the API's replies and in alerts. */
#ifndef BANKWATCH_REGRESSION_JSON_H
#define BANKWATCH_REGRESSION_JSON_H

#include "regressions.h"

void regression_write(struct buffer *json, const struct regression *regression);

#endif
