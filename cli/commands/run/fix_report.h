/* What --explain found, as text: races, layouts, and each array's worst request drawn. */
#ifndef BANKWATCH_FIX_REPORT_H
#define BANKWATCH_FIX_REPORT_H

#include <cJSON.h>

#include "buffer.h"

void fix_report_append(struct buffer *text, const cJSON *shapes);

#endif
