/* How many of a kernel's blocks fit on a multiprocessor at once. */
#ifndef BANKWATCH_OCCUPANCY_H
#define BANKWATCH_OCCUPANCY_H

#include "explanation.h"

/* With so many bytes more of shared memory. NOT_MEASURED if a size or a limit is unknown. */
int64_t occupancy_blocks(const struct sm_limits *limits, const struct batch_kernel *kernel,
                         int64_t added_bytes);

/* The share of a multiprocessor's threads that those blocks fill. NAN if unknown. */
double occupancy_of(const struct sm_limits *limits, const struct batch_kernel *kernel);

#endif
