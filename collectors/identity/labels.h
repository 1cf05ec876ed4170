/* Parses BANKWATCH_LABELS: name=value pairs with commas between them, and optional quotes. */
#ifndef BANKWATCH_LABELS_H
#define BANKWATCH_LABELS_H

#include <stdbool.h>
#include <stddef.h>

#include "field.h"

/* Zero-initialised is empty. */
struct labels {
    struct batch_label items[BATCH_MAX_LABELS];
    size_t count;
    char *text; /* owned; `items` point into it */
};

/* Keeps the valid pairs, and describes the others in `complaint`. False if out of memory. */
bool labels_parse(struct labels *labels, const char *text, char complaint[FIELD_BYTES]);
void labels_free(struct labels *labels);

#endif
