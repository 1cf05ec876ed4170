/* Adds a batch's rows up into what the rollups and the detector keep. */
#ifndef BANKWATCH_TALLY_H
#define BANKWATCH_TALLY_H

#include "evidence.h"
#include "figures.h"

#define NO_SIZE_CLASS (-1)

/* The rows of one of the batch's `kernels` that are like for like. */
struct tally_line {
    size_t entry;   /* an index into batch->kernels */
    int size_class; /* quarter doublings of a whole launch's wavefronts - conflicts */
    struct figures figures;
    struct evidence evidence; /* several lines may have one key */
};

struct tally {
    struct tally_line *lines; /* owned; by rising entry */
    size_t line_count;
    struct figures total;
};

/* False without memory. Either way the caller calls tally_free. */
bool tally_batch(struct tally *tally, const struct batch *batch);
void tally_free(struct tally *tally);

/* Whether the kernel's duration can be compared, whatever its counters turn out to be. */
bool tally_may_be_timed(const struct batch *batch, const struct batch_kernel *kernel);

/* See VARIANT_FIELD_BITS. */
int64_t tally_variant_of(const struct batch_kernel *kernel);

#endif
