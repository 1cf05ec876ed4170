/* The middle of a run's report: the verdict, the worst kernels or source lines, and advice. */
#ifndef BANKWATCH_DIAGNOSIS_H
#define BANKWATCH_DIAGNOSIS_H

#include <cJSON.h>

#include "settings.h"

/* `report` has summary_write's members. */
void diagnosis_append_verdict(struct buffer *text, const struct settings *settings,
                              const cJSON *report);
void diagnosis_append_details(struct buffer *text, const struct settings *settings,
                              const cJSON *report);

#endif
