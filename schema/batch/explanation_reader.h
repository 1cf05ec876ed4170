/* Reads the `fixes` and `races` of one of a batch's kernels. */
#ifndef BANKWATCH_EXPLANATION_READER_H
#define BANKWATCH_EXPLANATION_READER_H

#include "explanation.h"
#include "header_fields.h"

/* For the caller to free; its texts stay `kernel`'s. NULL if the kernel has neither. */
struct batch_explanation *explanation_read(struct reading *reading, const cJSON *kernel,
                                           size_t kernel_index);

#endif
