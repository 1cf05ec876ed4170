/* A window's raw input as text, for studying attribution and testing it without a GPU.
 * tests/data/README.md has the format. */
#ifndef BANKWATCH_RECORDING_H
#define BANKWATCH_RECORDING_H

#include "buffer.h"
#include "sample.h"
#include "trace.h"

void recording_write(struct buffer *text, unsigned number, const struct samples *samples,
                     const struct trace *trace);

#endif
