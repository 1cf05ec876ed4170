#ifndef BANKWATCH_CLOSED_KERNELS_H
#define BANKWATCH_CLOSED_KERNELS_H

#include <stdbool.h>

/* Whether the name or symbol is that of a closed kernel of NVIDIA's, as in cuBLAS or cuDNN. */
bool kernel_is_closed(const char *name);

#endif
