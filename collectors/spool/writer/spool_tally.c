#include "spool_tally.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "hash.h"
#include "spool_output.h"

/* A drop takes one byte, so this holds a million: about a year of one GPU's batches. */
#define TALLY_MAX_BYTES ((size_t)1024 * 1024)

void spool_tally_name(char name[SPOOL_NAME_BYTES], uid_t owner, const struct batch_run *run)
{
    const uid_t users[] = {geteuid(), owner};
    uint64_t key = hash_bytes(HASH_START, users, sizeof users);
    if (run)
        key = hash_text(hash_text(key, run->id), run->workload);
    spool_name_hidden(name, key, SPOOL_TALLY_SUFFIX);
}

static int start_tally(int spool_fd, const char *name, const struct batch *dropped,
                       const char *cause)
{
    char id[BATCH_MAX_ID_BYTES];
    snprintf(id, sizeof id, "%016" PRIx64 "%016" PRIx64 "-dropped", hash_random(), hash_random());
    struct batch tally = {
        .id = id,
        .time_ns = dropped->time_ns,
        .method = dropped->method,
        .run = dropped->run,
        .source = dropped->source,
        .columns = COLUMN_BIT(COLUMN_KERNEL),
        .problems = &(struct batch_problem){SPOOL_PROBLEM_CODE, cause},
        .problem_count = 1,
    };
    struct buffer text = {0};
    batch_write(&text, &tally);
    buffer_append_text(&text, "\n");
    int error = spool_create(spool_fd, name, &text);
    buffer_free(&text);
    return error;
}

int spool_tally_add(int spool_fd, const char *name, const struct batch *dropped, const char *cause)
{
    const struct buffer mark = {.data = (char[]){"\n"}, .length = 1};
    int error = spool_append(spool_fd, name, &mark, TALLY_MAX_BYTES);
    if (error != ENOENT || !dropped)
        return error;
    error = start_tally(spool_fd, name, dropped, cause);
    return error == EEXIST ? spool_append(spool_fd, name, &mark, TALLY_MAX_BYTES) : error;
}

size_t spool_tally_count(const struct buffer *text)
{
    size_t lines = 0;
    for (size_t i = 0; i < text->length; i++)
        lines += text->data[i] == '\n';
    return lines > 0 ? lines - 1 : 0;
}
