#include "compression.h"

#include <stdlib.h>
#include <zstd.h>

#define MAX_BYTES (1ULL << 30)

struct buffer compression_apply(const struct buffer *bytes)
{
    size_t room = ZSTD_compressBound(bytes->length);
    struct buffer blob = {.data = malloc(room)};
    if (blob.data)
        blob.length = ZSTD_compress(blob.data, room, bytes->data, bytes->length, 1);
    blob.failed = bytes->failed || !blob.data || ZSTD_isError(blob.length);
    return blob;
}

void *compression_undo(struct database *database, struct unpacking blob, size_t *length)
{
    unsigned long long room = ZSTD_getFrameContentSize(blob.at, blob.left);
    if (room > MAX_BYTES)
        return NULL;
    void *bytes = malloc(room + 1);
    if (database_require_memory(database, bytes) &&
        !ZSTD_isError(*length = ZSTD_decompress(bytes, room, blob.at, blob.left)))
        return bytes;
    free(bytes);
    return NULL;
}
