/* Parses a header's JSON, first refusing what cJSON would misread or be exhausted by. */
#ifndef BANKWATCH_BATCH_HEADER_JSON_H
#define BANKWATCH_BATCH_HEADER_JSON_H

#include <cJSON.h>

#include "batch.h"
#include "batch_read_status.h"
#include "failure.h"

/* On success the caller owns `*json`, an object. `line` need not be terminated. */
enum batch_read_status batch_header_json_parse(const char *line, size_t length, cJSON **json,
                                               struct failure *failure);

#endif
