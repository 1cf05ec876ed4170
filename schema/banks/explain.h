/* From a launch's addresses to its source lines' wavefronts, the layouts that would remove its
 * conflicts, and its races. */
#ifndef BANKWATCH_EXPLAIN_H
#define BANKWATCH_EXPLAIN_H

#include "address_sample.h"
#include "line_set.h"
#include "occupancy.h"

/* `kernel` has the launch's shape. The explanation's places stay the sample's, and `lines` is the
 * caller's to free. False without memory. */
bool explain_launch(const struct address_sample *sample, const struct batch_kernel *kernel,
                    const struct sm_limits *limits, struct line_set *lines,
                    struct batch_explanation *explanation);

#endif
