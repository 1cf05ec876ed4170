/* Tells a kernel's shared arrays apart. An optimised binary keeps no table of them. There, an array
 * is what instructions with overlapping ranges of addresses reach between them. */
#ifndef BANKWATCH_SHARED_ARRAYS_H
#define BANKWATCH_SHARED_ARRAYS_H

#include "address_sample.h"

struct shared_array {
    uint32_t start, bytes;      /* the first is aligned for its widest access */
    uint32_t narrowest, widest; /* of its accesses, in bytes a lane */
    bool has_matrices;
    const char *name; /* the sample's, or NULL */
};

/* Returns the arrays by address, for the caller to free. NULL without memory. */
struct shared_array *shared_arrays_find(const struct address_sample *sample, size_t *count);

/* The index of the one that a request of the sample goes to. */
size_t shared_array_of(const struct shared_array *arrays, size_t count,
                       const struct bank_request *request);

#endif
