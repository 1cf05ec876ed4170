/* The values in the API's JSON, which is what tables are made from. */
#ifndef BANKWATCH_JSON_VALUES_H
#define BANKWATCH_JSON_VALUES_H

#include <cJSON.h>

#include "verdict.h"

/* Appends JSON as it came, so counts keep every digit, and ends the line. Characters that a
 * terminal might act on are escaped. */
void api_append_json(struct buffer *output, const char *json);

/* Members of an object, which may be NULL. What is absent, null or of another type gives NULL,
 * `fallback` or NAN. */
cJSON *api_member(const cJSON *object, const char *name);
const char *api_text(const cJSON *object, const char *name, const char *fallback);
double api_number(const cJSON *object, const char *name);
struct verdict_figures api_figures(const cJSON *object);

#endif
