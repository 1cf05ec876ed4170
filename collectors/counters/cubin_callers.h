/* Which of the author's lines called the library function that an instruction was inlined from.
 *
 * CUPTI gives only the innermost line. The calls are in NVIDIA's extension to DWARF's line table.
 */
#ifndef BANKWATCH_CUBIN_CALLERS_H
#define BANKWATCH_CUBIN_CALLERS_H

#include "cubin_file.h"

/* The texts point into the cubin, or are "". */
struct cubin_line {
    const char *folder, *file;
    int64_t line; /* 0 if there is none */
};

/* The innermost of the instruction's lines that is not in a folder of headers or of a Python
 * package; or else the outermost. */
struct cubin_line cubin_caller_of(struct cubin cubin, const char *function, uint32_t offset);

bool cubin_is_library_path(const char *path);

#endif
