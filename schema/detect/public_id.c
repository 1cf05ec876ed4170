#include "public_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json_writer.h"

#define DIGITS 16

void public_id_write(struct buffer *json, const char *key, int64_t id)
{
    char text[DIGITS + 1];
    snprintf(text, sizeof text, "%016" PRIx64, (uint64_t)id);
    json_text(json, key, id < 0 ? NULL : text);
}

bool public_id_parse(const char *text, int64_t *id)
{
    if (strspn(text, "0123456789abcdef") != DIGITS || text[DIGITS] != '\0' || text[0] > '7')
        return false;
    *id = (int64_t)strtoull(text, NULL, 16);
    return true;
}
