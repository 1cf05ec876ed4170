/* What a module's file says of a kernel's needs. */
#ifndef BANKWATCH_CUBIN_SIZES_H
#define BANKWATCH_CUBIN_SIZES_H

#include "cubins.h"

struct cubin_sizes {
    int64_t registers;      /* 0 if unknown */
    int64_t shared_bytes;   /* static, with the next */
    int64_t reserved_bytes; /* that come before a kernel's own addresses */
};

struct cubin_sizes cubin_sizes_of(struct cubin cubin, const char *function);

#endif
