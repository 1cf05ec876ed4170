/* A kernel's or regression's id as the API shows it: 16 hex digits. */
#ifndef BANKWATCH_PUBLIC_ID_H
#define BANKWATCH_PUBLIC_ID_H

#include <stdint.h>

#include "buffer.h"

/* A negative one gives null. */
void public_id_write(struct buffer *json, const char *key, int64_t id);
bool public_id_parse(const char *text, int64_t *id);

#endif
