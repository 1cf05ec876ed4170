/* How busy a launch kept each unit of the GPU, and what follows from that. docs/figures.md has the
 * definitions. */
#ifndef BANKWATCH_UNITS_H
#define BANKWATCH_UNITS_H

#include "figures.h"

/* No real kernel keeps a unit much busier than this. */
#define UNITS_ATTAINABLE_SHARE 0.85

/* Sets the estimates from ESTIMATE_HIDDEN on, in the figures of a launch that have the others. */
void units_estimate(struct figures *figures, const struct batch *batch,
                    const struct batch_launch *launch, const struct figure_scale *scale);

/* These are NAN where they are not known. */
double units_shared_share(const struct figures *figures);
double units_dram_share(const struct figures *figures);
double units_tensor_share(const struct figures *figures);
double units_l2_bytes(const struct figures *figures);
double units_likely_gain(const struct figures *figures);

/* "dram", "tensor", "shared" or "other"; NULL if it is not known. */
const char *units_bound(const struct figures *figures);

#endif
