/* How many of a kernel's blocks fit on a multiprocessor at once. */
#ifndef BANKWATCH_OCCUPANCY_H
#define BANKWATCH_OCCUPANCY_H

#include "explanation.h"

/* Of one multiprocessor. 0 where unknown. */
struct sm_limits {
    int64_t threads, blocks, registers, shared_bytes;
    int64_t reserved_bytes; /* of shared memory, for each block */
};

/* With so many bytes more of shared memory. NOT_MEASURED if a size or a limit is unknown. */
int64_t occupancy_blocks(const struct sm_limits *limits, const struct batch_kernel *kernel,
                         int64_t added_bytes);

#endif
