/* Imports saved batches. They are sent byte for byte, unless a flag changes them. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "batch_file.h"
#include "hash.h"
#include "sources.h"

struct replay {
    struct destination *destination;
    const struct import_options *options;
    int64_t earliest_ns;
};

static bool check_batch(void *context, const struct batch *batch, const struct buffer *text,
                        struct failure *failure)
{
    (void)text, (void)failure;
    struct replay *replay = context;
    if (batch->time_ns < replay->earliest_ns)
        replay->earliest_ns = batch->time_ns;
    destination_show_progress(replay->destination, "checking", batch->launch_count);
    return true;
}

static bool replace(const char **text, const char *wanted)
{
    if (!wanted || (*text && strcmp(*text, wanted) == 0))
        return false;
    *text = wanted;
    return true;
}

static bool send_batch(void *context, const struct batch *saved, const struct buffer *text,
                       struct failure *failure)
{
    const struct replay *replay = context;
    const struct import_options *options = replay->options;
    struct batch batch = *saved;
    bool is_other_run = replace(&batch.run.workload, options->run.workload);
    is_other_run |= replace(&batch.run.id, options->run.id);
    bool is_changed = replace(&batch.run.commit, options->run.commit);
    if (is_changed)
        batch.run.commit_time_ns = options->run.commit_time_ns;
    is_changed |= replace(&batch.run.branch, options->run.branch);
    if (options->time_ns != NOT_MEASURED) {
        if (__builtin_add_overflow(options->time_ns, saved->time_ns - replay->earliest_ns,
                                   &batch.time_ns))
            return FAIL(failure, "--time moves its batches past the year 2262");
        is_changed = true;
    }
    char id[BATCH_MAX_ID_BYTES + 1];
    if (is_other_run) {
        uint64_t hash = hash_text(hash_text(HASH_START, saved->id), batch.run.workload);
        snprintf(id, sizeof id, "%.100s-%016" PRIx64, saved->id, hash_text(hash, batch.run.id));
        batch.id = id;
    }
    destination_show_progress(replay->destination, "importing", batch.launch_count);
    return destination_send(replay->destination, &batch, is_other_run || is_changed ? NULL : text,
                            failure);
}

bool import_from_batches(struct destination *destination, const struct import_options *options,
                         struct failure *failure)
{
    struct replay replay = {destination, options, INT64_MAX};
    text_file_rewind(destination->file);
    if (!batch_file_read(destination->file, check_batch, &replay, failure))
        return false;
    text_file_rewind(destination->file);
    destination->launches_read = 0;
    return batch_file_read(destination->file, send_batch, &replay, failure);
}
