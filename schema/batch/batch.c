#include "batch.h"

#include <string.h>

const char *const batch_method_names[METHOD_COUNT] = {
    [METHOD_SAMPLED] = "sampled",
    [METHOD_EXACT] = "exact",
    [METHOD_IMPORTED] = "imported",
};

const char *const batch_access_names[ACCESS_COUNT] = {
    [ACCESS_OTHER] = "other",   [ACCESS_LOAD] = "load",     [ACCESS_STORE] = "store",
    [ACCESS_ATOMIC] = "atomic", [ACCESS_MATRIX] = "matrix", [ACCESS_COPY] = "copy",
};

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

bool batch_id_is_valid(const char *id)
{
    size_t length = strspn(id, LETTERS_AND_DIGITS "_.:+-");
    return strspn(id, LETTERS_AND_DIGITS) > 0 && id[length] == '\0' && length <= BATCH_MAX_ID_BYTES;
}

struct map_key batch_kernel_key(const struct batch_kernel *kernel)
{
    size_t from = offsetof(struct batch_kernel, grid),
           to = offsetof(struct batch_kernel, represents);
    return (struct map_key){(const char *)kernel + from, to - from, kernel->symbol};
}

struct batch_launch batch_launch_unmeasured(void)
{
    struct batch_launch launch;
    for (int column = 0; column < COLUMN_COUNT; column++)
        launch.cells[column] = NOT_MEASURED;
    return launch;
}
