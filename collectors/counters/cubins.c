#include "cubins.h"

#include <stdlib.h>
#include <string.h>

#include "batch.h"
#include "cubin_callers.h"
#include "text.h"

#define MOST_BYTES ((size_t)1 << 30)

struct kept_cubin {
    struct cubin cubin;
    bool has_checksum;
    uint32_t checksum; /* SASS metrics give only these bits of it */
};

void cubins_add(struct cubins *cubins, const void *bytes, size_t length)
{
    pthread_mutex_lock(&cubins->mutex);
    bool fits = length > 0 && cubins->bytes + length <= MOST_BYTES &&
                ARRAY_RESERVE(cubins->items, cubins->capacity, cubins->count + 1);
    void *copy = fits ? malloc(length) : NULL;
    if (copy) {
        cubins->items[cubins->count++] =
            (struct kept_cubin){{memcpy(copy, bytes, length), length}, false, 0};
        cubins->bytes += length;
    }
    pthread_mutex_unlock(&cubins->mutex);
}

static struct cubin find(struct cubins *cubins, uint32_t checksum)
{
    struct cubin found = {0};
    pthread_mutex_lock(&cubins->mutex);
    for (size_t i = cubins->count; i-- > 0 && !found.bytes;) {
        struct kept_cubin *kept = &cubins->items[i];
        CUpti_GetCubinCrcParams crc = {.size = CUpti_GetCubinCrcParamsSize,
                                       .cubinSize = kept->cubin.length,
                                       .cubin = kept->cubin.bytes};
        if (!kept->has_checksum && cubins->vendor->cuptiGetCubinCrc(&crc) == CUPTI_SUCCESS) {
            kept->has_checksum = true;
            kept->checksum = (uint32_t)crc.cubinCrc;
        }
        if (kept->has_checksum && kept->checksum == checksum)
            found = kept->cubin;
    }
    pthread_mutex_unlock(&cubins->mutex);
    return found;
}

static char *join_path(const char *folder, const char *name)
{
    struct buffer path = {0};
    char kept[BATCH_MAX_TEXT_BYTES + 1];
    bool needs_folder = folder && *folder && name[0] != '/';
    buffer_format(&path, "%s%s%s", needs_folder ? folder : "", needs_folder ? "/" : "", name);
    text_copy(kept, sizeof kept, !path.failed && path.length < sizeof kept ? path.data : name);
    buffer_free(&path);
    return strdup(kept);
}

char *cubin_locate(const struct vendor *vendor, struct cubin cubin, const char *function,
                   uint32_t offset, int64_t *line)
{
    CUpti_GetSassToSourceCorrelationParams source = {
        .size = CUpti_GetSassToSourceCorrelationParamsSize,
        .cubin = cubin.bytes,
        .functionName = function,
        .cubinSize = cubin.length,
        .pcOffset = offset,
    };
    if (!cubin.bytes || !vendor->cuptiGetSassToSourceCorrelation ||
        vendor->cuptiGetSassToSourceCorrelation(&source) != CUPTI_SUCCESS)
        return NULL;
    /* Without a line table it succeeds all the same. */
    char *file = source.fileName && *source.fileName && source.lineNumber > 0
                     ? join_path(source.dirName, source.fileName)
                     : NULL;
    if (file)
        *line = source.lineNumber;
    free(source.fileName);
    free(source.dirName);
    struct cubin_line caller = file && cubin_is_library_path(file)
                                   ? cubin_caller_of(cubin, function, offset)
                                   : (struct cubin_line){0};
    if (caller.line == 0 || !*caller.file)
        return file;
    free(file);
    *line = caller.line;
    return join_path(caller.folder, caller.file);
}

char *cubins_locate(struct cubins *cubins, uint32_t checksum, const char *function, uint32_t offset,
                    int64_t *line)
{
    return cubin_locate(cubins->vendor, find(cubins, checksum), function, offset, line);
}

void cubins_free(struct cubins *cubins)
{
    pthread_mutex_lock(&cubins->mutex);
    while (cubins->count > 0)
        free(cubins->items[--cubins->count].cubin.bytes);
    free(cubins->items);
    cubins->items = NULL;
    cubins->capacity = 0;
    cubins->bytes = MOST_BYTES; /* no more are taken */
    pthread_mutex_unlock(&cubins->mutex);
}
