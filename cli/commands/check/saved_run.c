#include "saved_run.h"

#include "batch_file.h"

static bool add_batch(void *profile, const struct batch *batch, const struct buffer *text,
                      struct failure *failure)
{
    (void)text;
    return profile_add_batch(profile, batch) || FAIL(failure, "out of memory");
}

bool saved_run_read(const char *path, struct profile *profile, struct failure *failure)
{
    struct text_file *file = text_file_open(
        path, (struct text_file_options){.max_line_bytes = BATCH_MAX_BYTES}, failure);
    bool is_read = file && batch_file_read(file, add_batch, profile, failure);
    text_file_close(file);
    return is_read || FAIL(failure, "cannot read %s: %s", path, failure->message);
}
