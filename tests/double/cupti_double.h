/* What the parts of the stand-in libcupti share. */
#ifndef BANKWATCH_TESTS_CUPTI_DOUBLE_H
#define BANKWATCH_TESTS_CUPTI_DOUBLE_H

#include <stdbool.h>

#include <cupti_callbacks.h>

#include "double.h"

/* `function` is NULL to unsubscribe. */
void double_calls_subscribe(CUpti_CallbackFunc function, void *data);

/* Whether cuptiFinalize has been called, and nothing has attached since. */
bool double_is_detached(void);

/* Each is told of a call as it takes effect. */
void double_ranges_note(const struct double_call *call);
void double_sass_note(const struct double_call *call);

/* Whether the image is the range profiler's and, if so, a metric's value in it. */
bool double_ranges_evaluate(const void *image, size_t index, const char *name, double *value);

#endif
