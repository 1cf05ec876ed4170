#include "stored_batch.h"

#include <stdlib.h>

#include "launch_log.h"
#include "launch_packing.h"

#define DAMAGED "stored launches are damaged, or do not fit in memory"

bool stored_batch_read(struct database *reader, struct stored_batch *batch, int64_t position,
                       int64_t length)
{
    launch_log_read(reader, position, length, &batch->bytes);
    if (database_has_failed(reader))
        return false;
    batch->rows = unpacking_of(&batch->bytes);
    batch->entry_count = unpack_varint(&batch->rows);
    if (batch->entry_count > BATCH_MAX_KERNELS ||
        !ARRAY_RESERVE(batch->entries, batch->entry_capacity, batch->entry_count)) {
        database_fail(reader, DAMAGED);
        return false;
    }
    for (size_t i = 0; i < batch->entry_count; i++) {
        batch->entries[i].kernel_number = (int64_t)unpack_varint(&batch->rows);
        batch->entries[i].shape_id = (int64_t)unpack_varint(&batch->rows);
    }
    return true;
}

struct batch_launch *stored_batch_launches(struct database *reader,
                                           const struct stored_batch *batch, size_t *count)
{
    struct batch_launch *launches =
        unpack_launches(batch->rows.at, batch->rows.left, batch->entry_count, count);
    if (!launches)
        database_fail(reader, DAMAGED);
    return launches;
}

void stored_batch_free(struct stored_batch *batch)
{
    buffer_free(&batch->bytes);
    free(batch->entries);
    *batch = (struct stored_batch){0};
}
