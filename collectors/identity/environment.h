/* Reading variables from a list of NAME=value texts that ends with NULL. */
#ifndef BANKWATCH_ENVIRONMENT_H
#define BANKWATCH_ENVIRONMENT_H

#include <stdbool.h>
#include <stdint.h>

/* `names` holds one or more names with spaces between them, or is NULL. Returns the value of the
 * first that is set and not blank, which points into `environment`, or NULL. */
const char *environment_text(const char *const *environment, const char *names);

/* The same value as a whole number. NOT_MEASURED if it is missing, negative or no number. */
int64_t environment_count(const char *const *environment, const char *names);

bool environment_equals(const char *const *environment, const char *names, const char *wanted);

#endif
