/* What a module's file says of its kernels. */
#ifndef BANKWATCH_CUBIN_FACTS_H
#define BANKWATCH_CUBIN_FACTS_H

#include "address_sample.h"
#include "cubin_file.h"

struct cubin_sizes {
    int64_t registers;      /* 0 if unknown */
    int64_t shared_bytes;   /* static, with the next */
    int64_t reserved_bytes; /* that come before a kernel's own addresses */
};

struct cubin_sizes cubin_sizes_of(struct cubin cubin, const char *function);

/* The function's shared arrays, which only a build with -G lists. Their names point into the cubin.
 * Returns how many it has filled in. */
size_t cubin_arrays_of(struct cubin cubin, const char *function, struct named_array *arrays,
                       size_t most);

/* Of the instruction at `offset` of a function's code, where that accesses shared memory. */
enum bank_form cubin_form_at(struct cubin code, uint64_t offset);

/* Adds the symbols of the functions whose code has shared atomics or cp.async. */
void cubin_list_other_traffic(struct cubin cubin, struct map *symbols);

#endif
