#include "closed_kernels.h"

#include <ctype.h>
#include <string.h>

#include "buffer.h"
#include "text.h"

/* These mark a closed kernel only together with a tile's size, such as 128x64, as people use them
 * in their own kernels' names too. */
static const char *const chip_prefixes[] = {"ampere_", "turing_", "volta_", "maxwell_"};

/* These mark a closed kernel only at the start of a name or namespace. CUTLASS itself is open; only
 * the closed libraries' builds of it have such names. */
static const char *const vendor_names[] = {
    "cublas",     "cudnn",       "cusparse",    "cusolver",      "nvjet_",  "cutlass3x_sm",
    "cutlass_75", "cutlass_80_", "cutlass_70_", "gemv2T_kernel", "gemmSN_",
};
static const char *const vendor_marks[] = {"_xmma_", "_5x_cudnn", "_5x_cublas"};

static bool has_tile_size(const char *name)
{
    for (const char *at = name + 1; (at = strchr(at, 'x')); at++)
        if (isdigit((unsigned char)at[-1]) && isdigit((unsigned char)at[1]))
            return true;
    return false;
}

/* In a mangled symbol, a name follows its length. */
static bool has_name_starting(const char *name, const char *start)
{
    for (const char *at = name; (at = strstr(at, start)); at++)
        if (at == name || (at[-1] != '_' && !isalpha((unsigned char)at[-1])))
            return true;
    return false;
}

bool kernel_is_closed(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(chip_prefixes); i++)
        if (text_starts_with(name, chip_prefixes[i]) && has_tile_size(name))
            return true;
    for (size_t i = 0; i < COUNT_OF(vendor_names); i++)
        if (has_name_starting(name, vendor_names[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(vendor_marks); i++)
        if (strstr(name, vendor_marks[i]))
            return true;
    return false;
}
